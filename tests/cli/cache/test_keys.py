"""Templates, matching, and the commands that go by key."""

import platform

import pytest

from tests.support import trees
from tests.support.program import finish


def expand(cache, template, **options):
    return cache("key", template, **options).stdout[:-1]


@pytest.mark.parametrize(
    "globs, digest",
    [
        ("a", "225f1bbbc4b1a3d97c622a492d91ea8d6858d7e1164bbbb5953f74311d6d222e"),
        ("a,b", "6ec7b73f58839768f5eb006d96b02ebaa7bf3d30c5daaccc832663c8266e0931"),
        ("b, a", "5e48c52efd764422ec109a0a745c8651ff9fabb8aa4870e46ad44929a811a325"),
        ("**", "6ec7b73f58839768f5eb006d96b02ebaa7bf3d30c5daaccc832663c8266e0931"),
        ("*,!b", "225f1bbbc4b1a3d97c622a492d91ea8d6858d7e1164bbbb5953f74311d6d222e"),
    ],
)
def test_hash_equals_hashfiles(cache, globs, digest):
    trees.write(cache.cudaenv.cwd, {"a": "a\n", "b": "b\n"})
    assert expand(cache, f"{{hash:{globs}}}") == digest


def test_hash_takes_a_folder_before_a_longer_name(cache):
    trees.write(cache.cudaenv.cwd, {"s/a/z": "a\n", "s/a.x": "b\n"})
    assert expand(cache, "{hash:s}").startswith("6ec7b73f")


def test_placeholders(cache, toolkit):
    assert expand(cache, "{os}-{arch}-{cuda}") == f"linux-{platform.machine()}-12.2.2"
    assert expand(cache, "{{{env:X}}}", X="{os}") == "{{os}}"
    version = cache.cudaenv.shell("cc -dumpfullversion").strip()
    assert expand(cache, "{cc}") == f"gcc-{version}"
    script = "git init -q r; cd r; git -c user.name=n -c user.email=e commit -qm m --allow-empty"
    commit = cache.cudaenv.shell(f"{script}; git rev-parse HEAD").strip()
    assert expand(cache, "{git:r}") == commit


@pytest.mark.parametrize(
    "template, status, words",
    [
        ("{hash:none/**}", 1, "no file matches"),
        ("{cuda}", 1, "{cuda}"),
        ("{env:UNSET}", 1, "UNSET is not set"),
        ("{git:.}", 1, "not a git repository"),
        ("{cdua}", 2, "no such placeholder"),
        ("a{os", 2, "without a '}'"),
        ("", 2, "1 to 512 bytes"),
        ("x" * 513, 2, "1 to 512 bytes"),
        ("a\nb", 2, "control characters"),
    ],
)
def test_a_placeholder_is_never_empty(cache, template, status, words):
    assert words in cache.error("key", template, status=status)


def test_keys_match_exactly_and_prefixes_newest_first(cache):
    for key in ("llvm-17", "llvm-2", "llvm-15", "gcc-1"):
        cache.save(key, files={"key": key})
    assert cache.restore("llvm-1")["matched_key"] is None
    assert cache.restore("LLVM-17")["matched_key"] is None
    found = cache.restore("llvm-1", "--restore-key", "none-\r\nllvm-\n", "--restore-key", "gcc")
    assert (found["matched_key"], found["cache_hit"]) == ("llvm-15", False)
    assert cache.restore("llvm-2", "--restore-key", "llvm-")["cache_hit"]
    assert cache.keys("llvm-1") == ["llvm-15", "llvm-17"]


def test_outputs_and_exit_status(cache, tmp_path):
    cache.saved("k", {"a": "1"})
    trees.remove(cache.build)
    output = tmp_path / "output"
    hit = cache("restore", "--key", "k", "--lookup-only", GITHUB_OUTPUT=output)
    assert hit.stdout == "cache-hit=true\ncache-matched-key=k\n" and not cache.build.exists()
    assert output.read_text() == hit.stdout
    assert cache("restore", "--key", "x").stdout == "cache-hit=false\ncache-matched-key=\n"
    cache.error("restore", "--key", "x", "--fail-on-cache-miss", status=3)
    said = cache("restore", "--key", "x", "--restore-key", "k", "--fail-on-cache-miss").stderr
    assert "Restored k: 1 file, 1 B, 1 B new" in said


def test_the_first_save_wins_unless_replaced(cache):
    first = cache.saved("k", {"a": "1"})
    assert not cache.save("k", files={"a": "2"})["saved"]
    assert cache.fresh("k") == first
    assert cache.save("k", "--replace", "--level", "19", files={"a": "3"})["saved"]
    cache.fresh("k")
    assert (cache.build / "a").read_text() == "3"


def test_show_and_rm(cache):
    cache.save("k", files={"a": "123"})
    shown = cache.json("show", "k", "--files")
    assert (shown["files"], shown["bytes"], shown["paths"]) == (1, 3, ["./build"])
    assert [each["path"] for each in shown["contents"]] == ["./build", "./build/a"]
    assert "--read-only" in cache.error("rm", "k", "--read-only", status=2)
    cache("rm", "k")
    assert cache.keys() == [] and "no entry k" in cache.error("rm", "k")


RUN = ["run", "--key", "k", "--path", "build", "--", "sh", "-c"]


def test_run_saves_only_after_success(cache):
    cache(*RUN, "mkdir build; exit 7", status=7)
    assert cache.keys() == []
    script = "echo built; echo 1 >build/a"
    assert cache(*RUN, script).stdout.endswith("built\n")
    trees.remove(cache.build)
    assert "built" not in cache(*RUN, script).stdout
    assert trees.names(cache.build) == ["a"]
    cache.error("run", "--key", "new", "--path", "build", "--", "no-such-program", status=127)


def test_run_builds_once_for_many_processes(cache, tmp_path):
    folders = [tmp_path / f"job{i}" for i in range(6)]
    script = 'echo >>"$LOG"; sleep 0.3; mkdir build; echo $$ >build/a'
    for folder in folders:
        folder.mkdir()
    log = tmp_path / "log"
    for job in [cache.cudaenv.start("cache", *RUN, script, cwd=f, LOG=log) for f in folders]:
        finish(job)
    assert log.read_text() == "\n"
    assert len({(folder / "build/a").read_text() for folder in folders}) == 1
