"""Restores beside each other, under limits, and of entries that ask for too much."""

import fcntl
import os
import struct

import pytest

from tests.support import trees
from tests.support.program import PROGRAM, finish
from tests.support.trees import noise


def test_set_id_bits_are_dropped_from_files(cache):
    trees.write(cache.build, {"program": "x"})
    (cache.build / "program").chmod(0o6755)
    cache.build.chmod(0o2755)
    cache.save("k")
    trees.remove(cache.build)
    assert "setuid" in cache("restore", "--key", "k").stderr
    modes = [
        path.stat().st_mode & 0o7777 for path in (cache.build, cache.build / "program")
    ]
    assert modes == [0o2755, 0o755]
    cache("export", "--key", "k", "-o", "out.tar.gz")
    assert "-rwxr-xr-x" in cache.cudaenv.shell("tar -tvf out.tar.gz")


@pytest.mark.parametrize("exists", [False, True])
def test_two_homes_restore_into_one_folder(cache, tmp_path, exists):
    cache.cudaenv.env["CUDAENV_CACHE_REMOTE"] = tmp_path / "share"
    for seed, key in enumerate("ab"):
        cache.saved(
            key, {f"lib/{key}{i}": noise(20_000, seed) for i in range(20)} | {key: key}
        )
    for _ in range(4):
        trees.remove(cache.build)
        if exists:
            cache.build.mkdir()
        start = cache.cudaenv.start
        jobs = [
            start("cache", "restore", "--key", k, CUDAENV_HOME=tmp_path / k)
            for k in "ab"
        ]
        list(map(finish, jobs))
        assert len(trees.names(cache.build)) == 42
        for seed, key in enumerate("ab"):
            assert {f.read_bytes() for f in cache.build.glob(f"lib/{key}*")} == {
                noise(20_000, seed)
            }


def test_a_restore_waits_for_the_lock_on_its_folder_but_not_for_flock(cache):
    cache.saved("k", {"a": "1"})
    (cache.build / "a").unlink()
    folder = os.open(cache.build, os.O_RDONLY)
    fcntl.fcntl(
        folder, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, 0, 0, 0)
    )
    job = cache.cudaenv.start("cache", "restore", "--key", "k")
    assert "Waiting for another restore" in job.stderr.readline()
    assert trees.names(cache.build) == []
    os.close(folder)
    finish(job)
    (cache.build / "a").unlink()
    cache.cudaenv.shell("flock . flock build cudaenv cache restore --key k")
    assert trees.names(cache.build) == ["a"]


def test_many_paths_need_few_open_files(cache):
    files = {f"top{i}/sub/a": str(i) for i in range(100)}
    trees.write(cache.cudaenv.cwd, files)
    paths = "--key k --path \"$(seq -f 'top%g/sub' 0 99)\""
    script = f"cudaenv cache save {paths}; rm -r top*/sub top1*; cudaenv cache restore {paths}"
    cache.cudaenv.shell(f"set -e; ulimit -n 64; {script}")
    assert trees.names(cache.cudaenv.cwd) == sorted(files)


@pytest.mark.skipif(
    b"__asan_init" in PROGRAM.read_bytes(), reason="ASan needs more addresses"
)
def test_many_sparse_files_export_in_little_memory(cache):
    cache.cudaenv.shell("mkdir build; cd build; truncate -s 8K $(seq 2000)")
    cache.save("k")
    cache.cudaenv.shell(
        "ulimit -v 400000; cudaenv cache export --key k -o out.tar.gz -j 1"
    )
    assert cache.cudaenv.shell("tar -xOf out.tar.gz | wc -c").strip() == str(
        2000 * 8192
    )
