"""Eviction, repacking and damage."""

import os

import pytest

from tests.support import trees
from tests.support.program import finish
from tests.support.trees import MIB, noise


def size_of(cache):
    return sum(pack.stat().st_size for pack in cache.packs())


def test_a_save_evicts_the_least_recently_used(cache):
    limit = {"CUDAENV_CACHE_MAX_SIZE": "3.5MiB"}
    wanted = {key: cache.saved(key, {"a": noise(MIB, key)}, **limit) for key in "abc"}
    cache.restore("a")
    wanted["d"] = cache.saved("d", {"a": noise(MIB, "d")}, **limit)
    assert cache.keys() == ["d", "c", "a"] and size_of(cache) < 3.5 * MIB
    assert all(cache.fresh(key) == wanted[key] for key in "acd")


def test_gc_by_age(cache):
    cache.saved("old", {"a": "1"})
    os.utime(next((cache.store / "entries").iterdir()), (1000, 1000))
    cache.saved("new", {"a": "2"})
    assert cache.json("gc", "--max-age", "30d")["entries_removed"] == 1
    assert cache.keys() == ["new"] and len(cache.packs()) == 1
    assert "such as 30d" in cache.error("gc", "--max-age", "30", status=2)
    cache("gc", "--max-size", "0")
    assert cache.keys() == cache.packs() == []


def make_mostly_dead_pack(cache):
    cache.saved("all", {name: noise(4 * MIB, name) for name in "abc"})
    wanted = cache.saved("part", {"a": noise(4 * MIB, "a")})
    cache("rm", "all")
    return wanted


def test_gc_repacks_a_mostly_dead_pack(cache):
    wanted = make_mostly_dead_pack(cache)
    before = size_of(cache)
    assert cache.json("gc")["bytes_freed"] == before - size_of(cache) > 7 * MIB
    assert cache.fresh("part") == wanted
    assert cache.save("again")["bytes_new"] < 10_000


DAMAGE = {
    "flipped frame": lambda pack, entry: trees.flip_bit(pack, 5000),
    "short pack": lambda pack, entry: os.truncate(pack, 5000),
    "missing pack": lambda pack, entry: pack.unlink(),
    "flipped header": lambda pack, entry: trees.flip_bit(entry, 12),
    "flipped entry": lambda pack, entry: trees.flip_bit(entry, -50),
    "empty entry": lambda pack, entry: os.truncate(entry, 0),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("noticed", [False, True])
def test_damage_is_never_restored_and_the_next_save_repairs_it(cache, damage, noticed):
    files = {"a": noise(MIB)}
    cache.saved("k-new", files)
    victims = cache.packs()[0], next((cache.store / "entries").iterdir())
    other = cache.saved("k-other", {"b": "2"})
    DAMAGE[damage](*victims)
    if noticed:
        said = cache("restore", "--key", "k-new")
        assert "damaged" in said.stderr and "cache-hit=false" in said.stdout
        assert trees.snapshot(cache.build) == other
        assert cache.fresh("k-new", "--restore-key", "k-") == other
        assert "damaged: k-new" in cache("verify", status=1).stdout
    wanted = cache.saved("k-new", files)
    assert (cache.fresh("k-new"), cache.fresh("k-other")) == (wanted, other)
    cache("gc")
    assert cache("verify").stdout == "2 of 2 entries are whole\n"


@pytest.mark.parametrize("content", [None, b"", b"no database" * 999])
def test_the_index_is_rebuilt(cache, content):
    wanted = cache.saved("one", {"a": noise(MIB)})
    (cache.store / "index.db").unlink()
    if content is not None:
        (cache.store / "index.db").write_bytes(content)
    assert cache.save("two")["bytes_new"] < 10_000
    assert cache.save("three")["bytes_read"] == 0
    assert cache.fresh("one") == wanted


def test_a_store_that_cannot_be_written_still_restores(cache):
    wanted = cache.saved("k", {"a": "1"})
    cache.cudaenv.shell('chmod -R a-w "$CUDAENV_HOME"')
    assert cache.fresh("k") == wanted


def test_eight_saves_of_one_key_leave_one_whole_entry(cache, tmp_path):
    for i in range(8):
        trees.write(tmp_path / f"job{i}/build", {"a": noise(MIB, i), "b": str(i)})
    command = "cache save --key k --path build --json".split()
    jobs = [cache.cudaenv.start(*command, cwd=tmp_path / f"job{i}") for i in range(8)]
    winners = [i for i, job in enumerate(jobs) if '"saved": true' in finish(job).stdout]
    assert [cache.fresh("k")] == [
        trees.snapshot(tmp_path / f"job{i}/build") for i in winners
    ]
