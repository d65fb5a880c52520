"""A build folder holds the paths of its checkout and its toolkit."""

import shutil

import pytest

from tests.support import trees
from tests.support.stored import MADE_IN, each_release, unpack_into

PROJECT = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n" + (
    "add_custom_target(p ALL cp ${CMAKE_SOURCE_DIR}/source result)\n"
)
BUILD = "[ -d build ] || cmake -B build -G Ninja; cmake --build build"


def checkout(tmp_path, name):
    trees.write(tmp_path / name, {"CMakeLists.txt": PROJECT, "source": name})
    return tmp_path / name


def run(cache, folder, key="p-{hash:source}"):
    options = f"run --key {key} --restore-key p- --path build --inputs .".split()
    return cache.json(*options, "--", "sh", "-c", BUILD, cwd=folder)


def test_a_prefix_takes_only_what_was_built_at_these_paths(cache, tmp_path):
    one, two = checkout(tmp_path, "one"), checkout(tmp_path, "two")
    first = run(cache, one)["key"]
    moved = run(cache, two)
    assert (moved["matched_key"], moved["reason"]) == (None, "moved") and str(one) in moved["why"]
    assert (two / "build/result").read_text() == "two"
    trees.remove(one / "build")
    assert run(cache, one, "p-new")["matched_key"] == first


def test_an_exact_key_restores_elsewhere_only_once_the_checkout_is_gone(cache, tmp_path):
    one, two = checkout(tmp_path, "one"), checkout(tmp_path, "two")
    run(cache, one, "p-1")
    assert cache.json("restore", "--key", "p-1", cwd=two)["reason"] == "moved"
    trees.remove(one)
    assert f"built in {one}," in cache("restore", "--key", "p-1", cwd=two).stderr
    assert (two / "build/result").read_text() == "one"
    save = "save --key p-2 --path build".split()
    assert "remove that build folder" in cache.error(*save, cwd=two)
    assert cache.json("save", "--key", "out", "--path", "build/result", cwd=two)["saved"]
    trees.remove(two / "build")
    cache.cudaenv.shell(BUILD, cwd=two)
    assert cache.json(*save, cwd=two)["saved"]


@pytest.mark.parametrize("name", ["CMakeCache.txt", "build.ninja", "config.status", "obj/a.d"])
def test_another_home_is_other_paths_only_for_a_build_that_names_it(cache, tmp_path, name):
    cache.cudaenv.env["CUDAENV_CACHE_REMOTE"] = tmp_path / "share"
    cache.saved("free-1", {name: f"{cache.cudaenv.home}-not/bin/nvcc"})
    cache.saved("bound-1", {name: f"x={cache.cudaenv.home}/toolkits/bin/nvcc\n"})
    for prefix, matched in (("free-", "free-1"), ("bound-", None)):
        found = cache.restore("k", "--restore-key", prefix, CUDAENV_HOME=tmp_path / "other")
        assert found["matched_key"] == matched
    assert cache.restore("k", "--restore-key", "bound-")["matched_key"] == "bound-1"


def test_a_checkout_behind_a_link_is_one_place(cache, tmp_path):
    one, link = checkout(tmp_path, "one"), tmp_path / "link"
    link.symlink_to(one)
    cache.cudaenv.shell(f"cd {link}; {BUILD}; cudaenv cache save --key p-1 --path build")
    prefix = "restore --key p-2 --restore-key p-".split()
    assert cache.json(*prefix, cwd=one)["matched_key"] == "p-1"
    assert cache.json(*prefix)["reason"] == "moved"


@each_release("build_folder")
def test_a_build_folder_of_a_release_is_not_moved_either(cache, stored):
    unpack_into(stored, cache.cudaenv)
    prefix = "restore --key p-2 --restore-key p- --lookup-only".split()
    assert cache.json(*prefix)["reason"] == "moved"
    assert cache.json(*prefix, cwd=MADE_IN.parent)["matched_key"] == "p-1"


def test_an_imported_build_folder_keeps_its_location(cache, tmp_path):
    one = checkout(tmp_path, "one")
    cache.cudaenv.shell(BUILD, cwd=one)
    archive = shutil.make_archive(tmp_path / "build", "gztar", one, "build")
    cache("import", archive, "--key", "p-1")
    prefix = "restore --key p-2 --restore-key p-".split()
    assert cache.json(*prefix)["reason"] == "moved"
    assert cache.json(*prefix, cwd=one)["matched_key"] == "p-1"
