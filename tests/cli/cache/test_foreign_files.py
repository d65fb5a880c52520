"""A store or a remote may be a folder that also holds the user's files."""

import contextlib
import os
import sqlite3
import subprocess

import pytest

from tests.support import foreign, trees
from tests.support.program import ROOT
from tests.support.trees import MIB, noise

OBJECTS = ("entries", "packs", "results", "locations", "drafts", "uses")


def objects(folder):
    return {name for name in trees.names(folder) if name.split("/")[0] in OBJECTS}


@pytest.mark.parametrize("variable", ["CUDAENV_CACHE_DIR", "CUDAENV_CACHE_REMOTE"])
def test_no_command_touches_them(cache, tmp_path, variable):
    project = tmp_path / "project"
    files = foreign.FILES | {f"rosters/{name}": b"Ann\nBo\n" for name in ("packs", "uses")}
    foreign.write_old(project, files)
    before = objects(project)
    cache.cudaenv.env |= {variable: project, "CUDAENV_CACHE_GRACE": "0"}
    cache.saved("evicted", {"a": noise(MIB)})
    cache.saved("all", {name: noise(MIB, name) for name in "abc"}, CUDAENV_CACHE_MAX_SIZE="4M")
    wanted = cache.saved("part", {"a": noise(MIB, "a")})
    cache("rm", "all")
    assert cache.json("gc", "--max-age", "1d")["packs_repacked"] == 1
    assert cache.fresh("part") == wanted and cache.keys()[0] == "part"
    cache("verify")
    for options in (["--dry-run"], []):
        done = cache.json("gc", "--max-size", "0", *options)
        assert (done["results_removed"], done["bytes_kept"]) == (0, 0)
    assert foreign.found(project, files) == files and objects(project) == before


def test_a_database_with_the_name_of_the_index_stays_as_it_is(cache):
    cache.store.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(cache.store / "index.db")) as database:
        database.executescript("CREATE TABLE packs (name); INSERT INTO packs VALUES ('mine')")
    before = trees.snapshot(cache.store)["index.db"]
    cache.saved("one", {"a": noise(MIB)})
    assert cache.save("two")["bytes_new"] < 10_000
    assert trees.snapshot(cache.store)["index.db"] == before


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize("place", ["home/cache", "share"])
def test_what_earlier_releases_left_is_collected(cache, tmp_path, release, place):
    fixture = ROOT / f"tests/fixtures/{release}.tar.xz"
    subprocess.run(["tar", "--no-same-owner", "-xpf", fixture, "-C", tmp_path], check=True)
    store = tmp_path / place
    pack = next(store.glob("packs/*")).read_bytes()
    left = {f"drafts/{'1' * 64}": pack[:50], f"results/{'2' * 64}": b"cudaenvR\x01"}
    foreign.write_old(store, left | foreign.FILES)
    remote = ["--remote", store] if place == "share" else []
    done = cache.json("gc", "--max-size", "0", *remote, CUDAENV_CACHE_GRACE="0")
    assert done["entries_removed"] > 0 and done["results_removed"] == 1
    assert objects(store) == {name for name in foreign.FILES if name.split("/")[0] in OBJECTS}


def test_the_partial_copy_of_a_pack_of_version_1_is_collected(cache, tmp_path):
    fixture = ROOT / "tests/fixtures/0.1.0.tar.xz"
    subprocess.run(["tar", "--no-same-owner", "-xpf", fixture, "-C", tmp_path, "share"], check=True)
    assert cache.fresh("shared", "--remote", tmp_path / "share")
    (copy,) = cache.packs()
    assert copy.read_bytes().startswith(bytes(8)) and not copy.name.startswith("p-")
    os.utime(copy, (1000, 1000))
    cache("gc", "--max-size", "0")
    assert cache.packs() == []
