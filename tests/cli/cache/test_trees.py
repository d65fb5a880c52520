"""What is saved comes back exactly."""

import os
import subprocess

import pytest

from tests.support import trees
from tests.support.trees import MIB, noise


@pytest.mark.parametrize("seed", range(25))
def test_random_trees_round_trip(cache, seed):
    wanted = []
    for number in (0, 1):
        trees.remove(cache.build)
        trees.random_tree(cache.build, seed * 2 + number)
        wanted.append(trees.snapshot(cache.build))
        cache.save(f"k{number}")
    cache.restore("k0", "--clean")
    assert trees.snapshot(cache.build) == wanted[0]
    assert cache.fresh("k1") == wanted[1]
    assert cache.restore("k1")["files_written"] == 0
    assert trees.snapshot(cache.build) == wanted[1]
    assert os.listdir(cache.build.parent) == ["build"]
    cache("verify")


def test_holes_stay_holes(cache):
    cache.build.mkdir()
    with open(cache.build / "sparse", "wb") as file:
        file.seek(1 << 33)
        file.write(b"middle")
        file.truncate(1 << 34)
    assert cache.save("k")["bytes_new"] < 10_000
    trees.remove(cache.build)
    cache.restore("k")
    status = (cache.build / "sparse").stat()
    assert status.st_size == 1 << 34 and status.st_blocks < 200
    with open(cache.build / "sparse", "rb") as file:
        file.seek((1 << 33) - 1)
        assert file.read(8) == b"\0middle\0"


def test_a_file_of_several_parts_and_packs(cache):
    wanted = cache.saved("k", {"large": noise(70 * MIB)})
    assert len(cache.packs()) == 2
    assert cache.fresh("k") == wanted


def test_an_insertion_adds_only_the_chunks_around_it(cache):
    data = noise(12 * MIB)
    cache.save("one", files={"library": data, "copy": data})
    assert sum(pack.stat().st_size for pack in cache.packs()) < 12.1 * MIB
    edited = data[: 5 * MIB] + b"inserted" * 300 + data[5 * MIB :]
    assert cache.save("two", files={"library": edited})["bytes_new"] < MIB / 2
    wanted = trees.snapshot(cache.build)
    assert cache.fresh("two") == wanted


def test_unchanged_files_are_neither_read_nor_written(cache):
    cache.save("one", files={"a": "1111", "b": "2222"})
    assert cache.save("two")["bytes_read"] == 0
    trees.write(cache.build, {"a": "33333"})
    assert cache.save("three")["bytes_read"] == 5
    inode = (cache.build / "b").stat().st_ino
    assert cache.restore("one")["files_written"] == 1
    assert (cache.build / "b").stat().st_ino == inode


def test_an_edit_that_keeps_size_and_time_is_seen(cache):
    script = """cd build; for i in 1 2 3 4 5 6 7 8 9; do
        printf $i >a; touch -d @5 a; cudaenv cache save -q --key k$i --path .
        printf x >a; touch -d @5 a; cudaenv cache restore -q --key k$i >/dev/null; cat a
        printf y >a; touch -d @5 a; cudaenv cache save -q --key y$i --path .
        rm a; cudaenv cache restore -q --key y$i >/dev/null; cat a; done"""
    cache.build.mkdir()
    assert cache.cudaenv.shell(script) == "".join(f"{i}y" for i in range(1, 10))


def test_a_changing_file_is_saved_whole_or_fails_the_save(cache):
    trees.write(cache.build, {"busy": bytes(20 * MIB)})
    script = (
        "import itertools, os\nf = os.open('busy', os.O_WRONLY)\nprint(flush=True)\n"
        "for i in itertools.count(): os.pwrite(f, bytes([i % 256]), i * 4099 % 20000000)"
    )
    command = ["python3", "-c", script]
    with subprocess.Popen(command, cwd=cache.build, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            said = cache.error("save", "--key", "k", "--path", "build")
        finally:
            writer.kill()
    assert "busy kept changing" in said and cache.keys() == []


def test_restored_files_share_nothing_with_the_store_or_outside_names(cache):
    wanted = cache.saved("k", {"a": "same", "b": "same"})
    outside = cache.build.parent / "outside"
    os.link(cache.build / "a", outside)
    outside.chmod(0o600)
    cache.restore("k")
    assert trees.snapshot(cache.build) == wanted and outside.stat().st_mode & 0o777 == 0o600
    assert [(cache.build / name).stat().st_nlink for name in "ab"] == [1, 1]


def test_an_unreadable_file_fails_the_save(cache):
    trees.write(cache.build, {"secret": "x"})
    (cache.build / "secret").chmod(0)
    assert "secret: Permission denied" in cache.error("save", "--key", "k", "--path", "build")


def test_a_pipe_is_left_out_with_a_notice(cache):
    trees.write(cache.build, {"a": "1"})
    os.mkfifo(cache.build / "pipe")
    assert "leaving out" in cache("save", "--key", "k", "--path", "build").stderr
    assert sorted(cache.fresh("k")) == [".", "a"]


@pytest.mark.parametrize("ending", ["tar.zst", "tar.gz", "zip", "7z"])
def test_export(cache, tmp_path, ending):
    trees.write(cache.build, {"lib/é.a": noise(MIB), "empty": "", "run": "#!/bin/sh"})
    (cache.build / "run").chmod(0o755)
    (cache.build / "link").symlink_to("run")
    os.link(cache.build / "run", cache.build / "twin")
    cache.save("k")
    cache("export", "--key", "k", "-o", f"out.{ending}")
    (tmp_path / "x").mkdir()
    unpack = "tar -xf" if "tar" in ending else "bsdtar -xf"
    cache.cudaenv.shell(f'{unpack} out.{ending} -C "$TO"', TO=tmp_path / "x")
    ours, theirs = trees.snapshot(cache.build), trees.snapshot(tmp_path / "x/build")
    if "tar" not in ending:
        ours, theirs = ({k: (v[0], v[2]) for k, v in each.items()} for each in (ours, theirs))
    assert ours == theirs


def test_a_failed_export_leaves_no_file(cache):
    cache.save("k", files={"a": noise(1000)})
    assert ".7z" in cache.error("export", "--key", "k", "-o", "out.rar", status=2)
    trees.flip_bit(cache.packs()[0], 100)
    assert "wrong bytes" in cache.error("export", "--key", "k", "-o", "out.zip")
    assert os.listdir(cache.build.parent) == ["build"]


def test_a_small_file_keeps_its_hole(cache):
    trees.write(cache.build, {"a": "start"})
    os.truncate(cache.build / "a", 60_000)
    blocks = (cache.build / "a").stat().st_blocks
    cache.save("k")
    assert cache.fresh("k") and (cache.build / "a").stat().st_blocks == blocks
