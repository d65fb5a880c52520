"""Where the local store is, what it shares with remotes, and how it stays within its limit."""

import fcntl
import os

import pytest

from tests.support import trees
from tests.support.entry import FOLDER, node, plant
from tests.support.trees import MIB, noise


def test_the_store_can_be_apart_from_the_home(cache, tmp_path):
    wanted = cache.saved("k", {"a": "1"}, CUDAENV_CACHE_DIR=tmp_path / "scratch")
    assert not cache.cudaenv.home.exists() and cache.keys() == []
    assert cache.fresh("k", CUDAENV_CACHE_DIR="../scratch") == wanted


def test_a_tilde_in_the_store_s_folder_is_the_user_s_home(cache, tmp_path):
    wanted = cache.saved("k", {"a": "1"}, CUDAENV_CACHE_DIR="~/scratch")
    assert cache.fresh("k", CUDAENV_CACHE_DIR=tmp_path / "user/scratch") == wanted


def test_with_a_read_only_home_the_store_is_the_users(cache, tmp_path):
    shared = cache.saved("k-shared", {"a": "1"})
    cache.cudaenv.shell('chmod -R a-w "$CUDAENV_HOME"')
    own = cache.saved("own", {"a": "2"})
    assert (tmp_path / "user/.cache/cudaenv/entries").is_dir()
    assert cache.keys() == ["own", "k-shared"] and cache.fresh("own") == own
    assert "read-only" in cache.error("rm", "k-shared")
    assert cache.json("gc", "--max-size", "0")["removed"] == ["own"]
    assert cache.fresh("none", "--restore-key", "k-") == shared


def test_a_remote_and_the_local_store_keep_their_own_entries(cache, tmp_path):
    remote = {"CUDAENV_CACHE_REMOTE": tmp_path / "share"}
    local = cache.saved("k", {"a": "local"})
    theirs = cache.saved("k", {"a": "remote"}, **remote)
    assert (cache.fresh("k", **remote), cache.fresh("k")) == (theirs, local)
    cache("rm", "k", **remote)
    assert cache.fresh("k") == local
    cache.saved("copied", {"a": "remote"}, **remote)
    assert cache.saved("copied", {"a": "local"}) == cache.fresh("copied")


def test_a_remote_needs_no_local_store(cache, tmp_path):
    (tmp_path / "locked").mkdir(mode=0o555)
    variables = {
        "CUDAENV_CACHE_REMOTE": tmp_path / "share",
        "CUDAENV_CACHE_DIR": tmp_path / "locked/store",
    }
    assert cache.saved("k", {"a": noise(MIB)}, **variables) == cache.fresh(
        "k", **variables
    )


@pytest.mark.slow
def test_entries_share_their_file_lists(cache):
    files = {
        f"{i // 100}/a-long-name-of-an-object-{i}.o": str(i) for i in range(12_000)
    }
    first = cache.save("one", files=files)["bytes_new"]
    assert cache.save("two", files={"60/new": "1"})["bytes_new"] < first / 4
    cache("rm", "one")
    cache("gc")
    assert cache.json("show", "two")["files"] == 12_001
    cache("verify")


def test_a_list_that_compresses_very_well_restores(cache):
    cache.build.mkdir()
    for i in range(400):
        os.symlink("a" * 4000, cache.build / f"{i:03}")
        os.utime(cache.build / f"{i:03}", (0, 0), follow_symlinks=False)
    cache.save("k")
    assert trees.snapshot(cache.build) == cache.fresh("k")


def test_tiny_entries_count_as_the_blocks_that_they_take(cache):
    for i in range(12):
        cache.save(f"k{i}", files={"a": str(i)}, CUDAENV_CACHE_MAX_SIZE="64KiB")
    assert 6 <= len(cache.keys()) <= 8 and cache.keys()[0] == "k11"


@pytest.mark.slow
def test_a_save_leaves_eviction_to_a_later_one_rather_than_wait(cache):
    limit = {"CUDAENV_CACHE_MAX_SIZE": "1.5MiB"}
    cache.saved("a", {"a": noise(MIB)}, **limit)
    with open(cache.store / "locks/store") as a_long_restore:
        fcntl.flock(a_long_restore, fcntl.LOCK_SH)
        cache.saved("b", {"a": noise(MIB, 1)}, **limit)
    assert cache.keys() == ["b", "a"]
    cache.saved("c", {"a": noise(MIB, 2)}, **limit)
    assert cache.keys() == ["c"]


def test_the_locks_of_keys_leave_no_files(cache):
    cache("run", "--key", "k", "--path", "build", "--", "mkdir", "build")
    assert not list(cache.store.glob("locks/key-*"))
    (cache.store / "locks/key-of-a-killed-run").touch()
    cache("gc")
    assert not list(cache.store.glob("locks/key-*"))


def test_gc_goes_on_past_an_entry_of_a_later_format(cache):
    plant(cache.store, "later", [node(FOLDER, 0, "./build")], version=2)
    cache.saved("k", {"a": "1"})
    assert cache.json("gc", "--max-size", "0")["removed"] == ["k"]
    assert cache.keys() == ["later"] and cache.packs() == []


def test_a_dry_run_tells_what_gc_does(cache):
    cache.saved("all", {name: noise(MIB, name) for name in "abc"})
    cache.saved("part", {"a": noise(MIB, "a")})
    before = trees.snapshot(cache.store / "packs")
    assert (
        "Would remove all\n"
        in cache("gc", "--max-size=2M", "--dry-run", "--read-only").stdout
    )
    foretold = cache.json("gc", "--max-size=2M", "--dry-run")
    assert trees.snapshot(cache.store / "packs") == before and cache.keys() == [
        "part",
        "all",
    ]
    done = cache.json("gc", "--max-size=2M")
    assert (foretold["removed"], foretold["packs_repacked"]) == (done["removed"], 1)
    assert foretold["bytes_freed"] == pytest.approx(done["bytes_freed"], rel=0.01)


def test_a_save_to_a_remote_goes_on_where_no_local_store_can_be(cache, tmp_path):
    remote = {"CUDAENV_CACHE_REMOTE": tmp_path / "share"}
    wanted = cache.saved("k", {"a": "1"}, CUDAENV_CACHE_DIR="/dev/null/store", **remote)
    assert cache.fresh("k", **remote) == wanted
