"""No secret is printed, wherever the user puts it."""

import pytest

SECRET = "Zq7hunter"
ADDRESSES = [
    "http://me:{secret}@{host}/cuda",
    "http://me:a {secret}'b@{host}/cuda",
    "http://me:{secret}" + "x" * 90 + "@{host}/cuda",
    "http://{host}/cuda?mail=me@example.org&sig={secret}",
    "http://{host}/api/t/{secret}/cuda",
    "http://{host}/cuda#key={secret}",
    "http://{host}/{secret}4kT9x/cuda",
    "http:/me:{secret}@{host}/cuda",
    "me:{secret}@{host}/cuda",
    "{host}/t/{secret}/cuda",
]
ARGUMENTS = [
    "{}",
    "cache {}",
    "cache gc {}",
    "cache gc --max-size={}",
    "cache list -v --remote {}",
    "install {}",
    "install 12.2 --profile {}",
    "list -u{}",
]
INSTALL = "install 12.2.2 --profile compiler -v --source"
SETTINGS = {
    "CUDAENV_MIRROR": f"{INSTALL} nvidia",
    "CUDAENV_CONDA_CHANNEL": f"{INSTALL} conda --dry-run",
    "CUDAENV_PYPI_INDEX": "install 13.0 --profile compiler -v --source pypi",
    "CUDAENV_CACHE_MAX_SIZE": "cache list",
}


def said(cudaenv, words, **variables):
    result = cudaenv("--json", *words, status=None, CUDAENV_RETRIES="0", **variables)
    assert result.stdout
    return (result.stdout + result.stderr).lower()


@pytest.mark.parametrize("address", ADDRESSES)
def test_an_address_in_any_place(cudaenv, server, address):
    address = address.format(secret=SECRET, host=server.url.split("/")[2])
    for line in ARGUMENTS:
        assert SECRET.lower() not in said(cudaenv, [word.format(address) for word in line.split()])
    for name, line in SETTINGS.items():
        assert SECRET.lower() not in said(cudaenv, line.split(), **{name: address})


@pytest.mark.parametrize("line", ["{}", "cache {}", "cache gc {}", "list -p{}", "list --token={}"])
def test_a_stray_token(cudaenv, line):
    assert SECRET.lower() not in said(cudaenv, line.format(SECRET).split())


def test_a_known_secret_in_the_place_of_a_value(cudaenv):
    assert "'***' is not" in said(cudaenv, ["install", SECRET], CUDAENV_CACHE_TOKEN=SECRET)
    assert "'***' is not" in said(cudaenv, ["install", "cudaenv-secret-1:" + "ab" * 32])


def test_a_harmless_stray_argument_is_named(cudaenv):
    (cudaenv.cwd / "Build_2").mkdir()
    for word in ("30d", "12.2.2", "Build_2", "https://host"):
        assert f"expect '{word}'" in cudaenv.error("cache", "gc", word, status=2)


def test_a_key_that_looks_like_a_login_is_shown(cache):
    assert "No entry for image:1@stable;" in cache("restore", "--key", "image:1@stable").stderr


def test_a_variable_in_place_of_a_command_keeps_its_value(cudaenv):
    run = ["cache", "run", "--key=k", "--path=out", "--", "TOKEN=hunter22", "make"]
    said = cudaenv.error(*run, status=127)
    assert "TOKEN=" in said and "hunter22" not in said
