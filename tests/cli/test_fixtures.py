"""What each release stored opens whole in this one."""

import os

import pytest

from tests.support import trees
from tests.support.program import PROGRAM
from tests.support.stored import RELEASES, each_release, read_json, unpack_into

PLACES = pytest.mark.parametrize("place", ["local", "share"])


def use(cudaenv, place):
    """Leaves the program only the scene's local cache, or only its remote."""
    if place == "share":
        trees.remove(cudaenv.home)
        cudaenv.env["CUDAENV_CACHE_REMOTE"] = f"file://{cudaenv.folder}/share"
    cudaenv.env["CUDAENV_CACHE_GRACE"] = "0"
    return cudaenv.folder / ("share" if place == "share" else "home/cache")


def test_this_release_has_its_fixtures(cudaenv):
    assert cudaenv.json("--version")["version"] in RELEASES


@each_release("main")
def test_everything_opens(cudaenv, cache, stored):
    unpack_into(stored, cudaenv)
    assert cudaenv.installed() == {"12.2.2": ["cccl", "cublas", "cudart", "nvcc"]}
    assert cudaenv.json("verify")["damaged"] == [] and cudaenv.json("gc")["archives"] == 0
    assert cudaenv("exec", "--", "nvcc", cwd=cudaenv.bin).stdout == "kept\n"
    cudaenv("uninstall", "12.2")
    assert cudaenv.json("install", "--locked", "--no-selftest")["toolkits"][0]["downloaded"] == 0

    wanted = read_json((cudaenv.cwd / "tree.json").read_text())
    assert cache.json("gc")["entries_removed"] == 0
    assert cache.fresh("none", "--restore-key", "Local") == wanted
    assert cache.restore("Local key", "--inputs", "src")["inputs_changed"] == 0
    assert cache.save("again")["bytes_new"] < 1000
    trees.remove(cache.store)
    assert cache.fresh("shared", "--remote", f"file://{cudaenv.folder}/share") == wanted


@each_release("signed")
def test_a_signature_still_holds(cudaenv, cache, stored):
    notes = unpack_into(stored, cudaenv)
    use(cudaenv, "share")
    stranger = cache.json("keygen", "other.key")["public_key"]
    assert cache.fresh("k", CUDAENV_CACHE_TRUSTED_KEYS=stranger) is None
    assert cache.fresh("k", CUDAENV_CACHE_TRUSTED_KEYS=notes["public_key"]) == notes["k"]
    assert cache.json("show", "k")["signer"] == notes["public_key"]


@PLACES
@each_release("repacked")
def test_a_repacked_entry_is_found_at_its_new_locations(cudaenv, cache, stored, place):
    notes = unpack_into(stored, cudaenv)
    folder = use(cudaenv, place)
    assert os.listdir(folder / "locations") and cache.fresh("part") == notes[place]
    assert cache.json("gc")["entries_removed"] == 0
    cache("verify")
    cache("gc", "--max-size", "0")
    assert trees.names(folder / "locations") == trees.names(folder / "packs") == []


@PLACES
@each_release("compile_results")
def test_gc_frees_compile_results(cudaenv, cache, stored, place):
    unpack_into(stored, cudaenv)
    results = use(cudaenv, place) / "results"
    count = len(trees.names(results))
    assert cache.json("gc", "--max-size", "0")["results_removed"] == count > 0
    assert trees.names(results) == []


@each_release("borrowed")
def test_a_tool_that_was_added_to_a_locks_tree_stays(cudaenv, stored):
    unpack_into(stored, cudaenv)
    answer = cudaenv.json("install", "--locked", "--no-selftest", "--offline")["toolkits"][0]
    assert not answer["changed"] and cudaenv.json("gc")["archives"] == 0
    (cudaenv.root("13.0") / "bin/cuda-gdb").unlink()
    trees.remove(cudaenv.folder / "mirror")
    cudaenv("verify", "--repair")
    assert cudaenv("exec", "--", "cuda-gdb").stdout == "cuda-gdb\n"


@each_release("stand_ins")
def test_a_toolkits_scripts_still_reach_their_tools(cudaenv, stored):
    unpack_into(stored, cudaenv)
    script = cudaenv.root() / "nvvm/bin-cached/ptxas"
    assert cudaenv.shell(f"'{script}' 'a b'", CUDAENV_NVCC_STEPS_PROGRAM=PROGRAM) == "a b\n"
    assert cudaenv("exec", "--compile-cache", "--", "nvcc").stdout == "kept\n"
    assert cudaenv.json("verify")["damaged"] == []


@each_release("runs")
def test_each_command_finds_its_own_result(cudaenv, cache, stored):
    for word, command in unpack_into(stored, cudaenv).items():
        trees.remove(cache.build)
        said = cache("run", "--key", "k-{hash:source}", "--path", "build", "--", *command).stdout
        assert "cache-hit=true" in said and (cache.build / "a").read_text() == f"{word}\n"
