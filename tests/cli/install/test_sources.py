"""Manifests, mirrors, the network and falling back."""

import json
import random
import socket
import time

import pytest

from tests.support.release import COMPILER, archive_of, publish
from tests.support.server import Server, make_certificate

INSTALL = ("install", "12.2", "--profile", "compiler", "--no-selftest")


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


@pytest.mark.parametrize("form", ["{}", "{}/", "file://{}", "../served"])
def test_local_mirrors(cudaenv, server, manifest, form):
    cudaenv(*INSTALL, "--offline", CUDAENV_MIRROR=form.format(server.folder))
    assert cudaenv.installed() == {"12.2.2": COMPILER}


def test_a_mirror_cannot_change_digests(cudaenv, server, manifest):
    cudaenv(*INSTALL, "--dry-run")
    said = cudaenv.error(*INSTALL, CUDAENV_TRUST_MIRROR=None, CUDAENV_SOURCES="nvidia,conda")
    assert "does not have the SHA-256" in said and "CUDAENV_TRUST_MIRROR=1" in said
    assert "conda" not in said and not server.asked(".tar.xz")


def test_a_release_newer_than_the_catalog(cudaenv, server):
    manifest = publish(server.folder, "19.1.0", cuda_cccl=None, cccl={"include/cccl/x.h": ""})
    content = json.loads(manifest.read_text())
    file = content["cccl"]["linux-x86_64"]
    (manifest.parent / file["relative_path"]).rename(server.folder / "pool.tar.xz")
    file.update(relative_path="../../pool.tar.xz", size=int(file["size"]))
    manifest.write_text(json.dumps(content))
    assert "newer than the catalog" in cudaenv.error("install", "19.1.0", CUDAENV_TRUST_MIRROR=None)
    for spelling in ("latest", "19", "19.1"):
        cudaenv.install(spelling, "--profile", "compiler")
    assert cudaenv.installed() == {"19.1.0": COMPILER} and server.asked("/pool")


@pytest.mark.parametrize(
    "field, value",
    [
        ("size", "-1"),
        ("size", "1e99"),
        ("size", "99999999999999999999999"),
        ("size", None),
        ("sha256", "abc"),
        ("relative_path", "/etc/passwd"),
        ("relative_path", "http://127.0.0.1:1/x"),
        ("relative_path", 7),
    ],
)
def test_malformed_fields(cudaenv, manifest, field, value):
    content = json.loads(manifest.read_text())
    content["cuda_nvcc"]["linux-x86_64"][field] = value
    manifest.write_text(json.dumps(content))
    assert f"cuda_nvcc has no valid {field}" in cudaenv.error(*INSTALL)


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "not valid"),
        ("<html>", "not valid"),
        ("[]", "not a JSON object"),
        ("{}", "no cuda_nvcc"),
        ('{"release_label": "12.2.1"}', "another release"),
        pytest.param("[" * 100_000, "depth", id="deep"),
        pytest.param(" " * 5_000_000, "limit", id="large"),
    ],
)
def test_malformed_manifests(cudaenv, manifest, text, words):
    manifest.write_text(text)
    assert words in cudaenv.error(*INSTALL)


def test_a_manifest_saved_by_windows(cudaenv, manifest):
    clean = cudaenv.json(*INSTALL, "--dry-run")
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert cudaenv.json(*INSTALL, "--dry-run") == clean


def test_mangled_manifests_never_crash(cudaenv, manifest):
    rng, clean, outcomes = random.Random(7), manifest.read_bytes(), set()
    for _ in range(60):
        at = rng.randrange(len(clean))
        manifest.write_bytes(clean[:at] + clean[at + rng.randrange(1, 4) :])
        outcomes.add(cudaenv(*INSTALL, "--dry-run", status=None).returncode)
    assert outcomes == {0, 1}


def test_retries_and_resumes(cudaenv, server, manifest):
    server.faults = {"redistrib": [500], "cuda_nvcc": ["cut", 503, "cut"]}
    cudaenv(*INSTALL)
    size = archive_of(manifest, "cuda_nvcc").stat().st_size
    assert [h["Range"] for h in server.asked("cuda_nvcc")][:2] == [None, f"bytes={size // 2}-"]


def test_a_whole_file_in_answer_to_a_range(cudaenv, server, manifest):
    server.faults["cuda_nvcc"] = ["cut", "ignore-range"]
    assert "turned out wrong" not in cudaenv(*INSTALL).stderr
    assert len(server.asked("cuda_nvcc")) == 2


def test_retry_after_is_honoured(cudaenv, server, manifest):
    server.faults["redistrib"] = [(429, {"Retry_After": "1"})]
    start = time.monotonic()
    cudaenv(*INSTALL)
    assert time.monotonic() - start >= 1


def test_a_stall_times_out(cudaenv, server, manifest):
    server.faults["cuda_nvcc"] = ["stall"]
    assert "nothing arrived for 1 s" in cudaenv(*INSTALL, CUDAENV_STALL_TIMEOUT="1").stderr


@pytest.mark.parametrize("spoiled", [False, True])
def test_the_next_run_resumes(cudaenv, server, manifest, spoiled):
    server.faults["cuda_nvcc"] = ["cut"]
    cudaenv.error(*INSTALL, CUDAENV_RETRIES="0")
    part = max((cudaenv.home / "downloads").iterdir(), key=lambda file: file.stat().st_size)
    if spoiled:
        part.write_bytes(bytes(part.stat().st_size))
    server.requests.clear()
    cudaenv(*INSTALL)
    assert [bool(h["Range"]) for h in server.asked("cuda_nvcc")] == [True] + [False] * spoiled
    assert not list((cudaenv.home / "downloads").iterdir())


def test_proxy_variables(cudaenv, server, manifest, closed_port):
    cudaenv(*INSTALL, CUDAENV_MIRROR=closed_port, http_proxy=server.url)
    assert all(path.startswith(closed_port) for path, _ in server.requests)
    cudaenv(*INSTALL, "--with", "cublas", http_proxy=closed_port, no_proxy="127.0.0.1")


def test_tls_uses_the_trust_store(cudaenv, server, manifest, tmp_path):
    certificate = make_certificate(tmp_path)
    with Server(server.folder, certificate) as secure:
        assert "SSL_CERT_FILE" in cudaenv.error(*INSTALL, CUDAENV_MIRROR=secure.url)
        trusting = {"CUDAENV_MIRROR": secure.url, "SSL_CERT_FILE": certificate}
        secure.faults["redistrib"] = [(302, {"Location": f"{server.url}/plain"})]
        cudaenv.error(*INSTALL, **trusting)
        assert not server.requests
        cudaenv(*INSTALL, **trusting)


def test_credentials_are_sent_but_never_shown_or_stored(cudaenv, server, manifest):
    mirror = server.url.replace("//", "//me:hunter2@") + "?sig=hunter2"
    server.faults["cuda_nvcc"] = [503]
    runs = [cudaenv(*INSTALL, "-v", *more, CUDAENV_MIRROR=mirror) for more in (["--dry-run"], [])]
    runs.append(cudaenv("install", "12.1", "--json", status=1, CUDAENV_MIRROR=mirror))
    assert all("hunter2" not in run.stdout + run.stderr for run in runs)
    assert not any(b"hunter2" in f.read_bytes() for f in cudaenv.home.rglob("*") if f.is_file())
    assert all(headers["Authorization"] and "?sig=" in path for path, headers in server.requests)


def test_an_unreachable_source_gives_way(cudaenv, server, closed_port):
    variables = {"CUDAENV_MIRROR": closed_port, "CUDAENV_SOURCES": "nvidia,conda"}
    channel = f"{server.url}/t/hunter2/channel"
    result = cudaenv(*INSTALL, "--dry-run", "--json", CUDAENV_CONDA_CHANNEL=channel, **variables)
    assert "notice: falling back to conda" in result.stderr
    plan = json.loads(result.stdout)["toolkits"][0]
    assert (plan["source"], plan["components"]) == ("conda", COMPILER)
    assert plan["archives"][0]["url"].startswith(f"{server.url}/t/***/channel/linux-64/")


def test_a_source_that_fails_halfway_gives_way(cudaenv, server, manifest):
    cudaenv(*INSTALL, CUDAENV_SOURCES="conda,nvidia", CUDAENV_CONDA_CHANNEL=server.url)
    assert server.asked(".conda") and cudaenv.json("current")["source"] == "nvidia"


def test_a_toolkit_stays_with_its_source(cudaenv, server, toolkit):
    variables = {"CUDAENV_SOURCES": "conda,nvidia", "CUDAENV_CONDA_CHANNEL": server.url}
    cudaenv(*INSTALL, "--with", "cublas", **variables)
    assert not server.asked(".conda")
    variables["CUDAENV_SOURCES"] = "conda"
    said = cudaenv.error("install", "12.2", "--profile", "full", **variables)
    assert "--source conda would replace" in said and not server.asked(".conda")


def test_the_conda_client_gets_exact_packages_and_leaks_nothing(cudaenv):
    script = 'echo "$@" >"$HOME/asked"; echo "no route to https://me:hunter2@site/x"; exit 3'
    cudaenv.add_program("micromamba", script)
    said = cudaenv.error(*INSTALL, "--source", "conda", "--verbose")
    assert "no route to https://site/x" in said and "hunter2" not in said
    asked = (cudaenv.folder / "user/asked").read_text()
    assert "--override-channels --channel conda-forge" in asked
    assert "cuda-nvcc-tools==12.2.140=" in asked


def test_no_conda_client(cudaenv):
    said = cudaenv.error(*INSTALL, "--source", "conda", PATH=cudaenv.bin)
    assert "CUDAENV_CONDA_CHANNEL" in said


def test_every_conda_release_has_a_compiler(cudaenv):
    releases = cudaenv.json("list", "--available", "--source", "conda")["releases"]
    assert len(releases) > 8
    for version in (release["version"] for release in releases):
        plan = cudaenv.json("install", version, "--dry-run", "--source", "conda")["toolkits"][0]
        assert set(COMPILER + ["crt", "nvvm"] * (version > "13")) <= set(plan["components"])
        assert "nvjitlink" in plan["components"] or "cusparse" not in plan["components"]


@pytest.mark.parametrize("profile", ["default", "full"])
def test_the_profilers_header_before_it_had_an_archive(cudaenv, server, profile):
    publish(server.folder, "11.7.1", cuda_nvprof={"include/cuda_profiler_api.h": "api"})
    cudaenv.install("11.7", "--profile", profile)
    assert (cudaenv.root("11.7") / "include/cuda_profiler_api.h").read_text() == "api"
    assert cudaenv.json("verify")["damaged"] == []


def test_every_conda_library_comes_with_its_headers(cudaenv):
    for release in cudaenv.json("list", "--available", "--source", "conda")["releases"]:
        arguments = (release["version"], "--dry-run", "--source", "conda", "--profile", "full")
        archives = cudaenv.json("install", *arguments)["toolkits"][0]["archives"]
        libraries = {"nvtx", "nvrtc", "cupti", "opencl"} & {a["component"] for a in archives}
        libraries |= {a["component"] for a in archives if "/lib" in a["file"]}
        assert libraries <= {a["component"] for a in archives if "-dev" in a["file"]}
