"""Entries cross between the Linux program and the Windows one."""

import os

import pytest

from tests.support import daemons, trees
from tests.support.cache import Cache
from tests.support.trees import MIB, noise
from tests.windows.conftest import on_windows


@pytest.fixture
def other(windows, cache, tmp_path):
    """The Windows machine, which shares a folder with `cache`."""
    cache.cudaenv.env["CUDAENV_CACHE_REMOTE"] = f"file://{tmp_path}/share"
    windows.env["CUDAENV_CACHE_REMOTE"] = f"file:///Z:{tmp_path}/share"
    return Cache(windows)


def without_times(root):
    return {
        name: (mode, content, first)
        for name, (mode, _, content, first) in trees.snapshot(root).items()
    }


def test_there_and_back(cache, other):
    files = {
        "bin/tool": "#!/bin/sh",
        "é/日本.a": noise(6 * MIB),
        "fixed": "",
        f"{'long/' * 70}x": "1",
    }
    trees.write(cache.build, files)
    (cache.build / "bin/tool").chmod(0o755)
    (cache.build / "fixed").chmod(0o444)
    (cache.build / "link").symlink_to("bin/tool")
    os.link(cache.build / "é/日本.a", cache.build / "twin")
    os.utime(cache.build / "fixed", ns=(0, 1_600_000_000_123_456_789))
    cache.save("from-linux")
    wanted = without_times(cache.build)
    assert "1 symbolic link became a file" in other("restore", "--key", "from-linux").stderr
    assert (other.build / "link").read_text() == "bin/tool"
    assert (other.build / "fixed").stat().st_mtime_ns == 1_600_000_000_123_456_700
    assert other.restore("from-linux")["bytes_written"] == 0
    assert other.save("from-windows", files={"new.exe": "MZ"})["bytes_new"] < 5000
    cache.fresh("from-windows")
    assert os.access(cache.build / "new.exe", os.X_OK)
    (cache.build / "new.exe").unlink()
    assert without_times(cache.build) == wanted


@pytest.mark.parametrize(
    "name, words, pattern",
    [
        ("a:b", "forbids", "a?b"),
        ("..\\..\\escaped", "forbids", "*escaped"),
        ("aux.c", "device", "aux.c"),
        ("dot.", "ends in a dot", "dot?"),
        ("readme", "one name on Windows", "readme"),
        ("x\udcff", "not UTF-8", "x?"),
    ],
)
def test_names_that_windows_cannot_hold_are_refused(cache, other, name, words, pattern):
    cache.save("k", files={"README": "1", name: "2"})
    assert words in other.error("restore", "--key", "k") and os.listdir(other.cudaenv.cwd) == []
    other.restore("k", "--path", f"!build\\{pattern}")
    assert trees.names(other.build) == ["README"]


def test_clean_keeps_a_file_whose_name_differs_in_case(cache, other):
    cache.save("k", files={"name": "same"})
    trees.write(other.build, {"NAME": "same", "extra": ""})
    other.restore("k", "--clean")
    assert [name.lower() for name in trees.names(other.build)] == ["name"]


def test_windows_paths_run_gc_and_export(cache, other, stand_in):
    trees.write(other.cudaenv.cwd, {"build/sub/é.o": "1", "build/sub/b.tmp": "", "src/a.c": "a\n"})
    paths = [
        "--path",
        on_windows(other.build).lower()[0] + on_windows(other.build)[1:],
        "--path",
        "!build\\**\\*.tmp",
    ]
    other("run", "--key", "{hash:src\\*.c}", *paths, "--inputs", "src", "--", "cmd", "/c", "exit 0")
    (key,) = cache.keys()
    assert key.startswith("225f1bbb") and sorted(cache.fresh(key)) == [".", "sub", "sub/é.o"]
    other("export", "--key", key, "-o", "out\\magma.7z")
    assert "build/sub/é.o" in other.cudaenv.shell("bsdtar -tf out/magma.7z")
    assert other.json("gc", "--remote", "local", "--max-size", "0")["entries_removed"] == 1


def test_http_remotes(cache, other, tmp_path):
    (tmp_path / "nginx").mkdir()
    with daemons.nginx(tmp_path / "nginx") as (plain, _):
        remote = {
            "CUDAENV_CACHE_REMOTE": plain.replace("//", "//builder:web-secret%40%2F@") + "/dav/c"
        }
        other.save("k-1", files={"a": noise(3 * MIB)}, **remote)
        cache.fresh("k-2", "--restore-key", "k-", **remote)
        assert (cache.build / "a").read_bytes() == noise(3 * MIB)
        cache.save("k-2", files={"b": "2"}, **remote)
        assert other.restore("k-3", "--restore-key", "k-", **remote)["files_written"] == 1
