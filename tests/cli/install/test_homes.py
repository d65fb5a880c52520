"""Homes that the user cannot write to: read-only ones, and those of CUDAENV_SHARED_HOMES."""

import shutil

import pytest

from tests.support import trees
from tests.support.release import COMPILER, publish

ADD = ("install", "12.2", "--with", "cublas", "--no-selftest")


@pytest.fixture
def shared(cudaenv, server, manifest):
    """An administrator's read-only home with the compiler of 12.2.2, which the user shares."""
    home = cudaenv.folder / "site"
    cudaenv.install("12.2", "--profile", "compiler", CUDAENV_HOME=home)
    (home / "toolkits/linux-x86_64/12.2.2/site.txt").write_text("added by the site")
    cudaenv.shell("chmod -R a-w ../site")
    cudaenv.env["CUDAENV_SHARED_HOMES"] = f"{home}:"
    server.requests.clear()
    return home


def test_a_read_only_home_serves_all_that_needs_no_change(cudaenv, toolkit):
    cudaenv("lock", "--platform", "linux-x86_64")
    cudaenv.shell('chmod -R a-w "$CUDAENV_HOME"')
    assert str(toolkit) in cudaenv("env").stdout
    for command in ("verify", "verify --repair", "gc --dry-run", "lock", "list --components 12.2"):
        cudaenv(*command.split())
    for options in ("--profile compiler", "--locked", "--dry-run --with cublas", "--prefix copy"):
        cudaenv.install("12.2", *options.split())
    assert (cudaenv.cwd / "copy/bin/nvcc").exists()
    for command in (ADD, ("uninstall", "12.2"), ("gc",)):
        assert "CUDAENV_HOME" in cudaenv.error(*command)
    cudaenv.shell('chmod -R u+w "$CUDAENV_HOME"')


def test_shared_toolkits_count_as_installed(cudaenv, server, shared):
    assert cudaenv.root().is_relative_to(shared)
    assert "(shared)" in cudaenv("list").stdout
    assert not cudaenv.json("install", "12.2", "--no-selftest")["toolkits"][0]["changed"]
    assert not server.asked(".tar.xz") and not list(cudaenv.home.glob("toolkits/*/*"))
    assert f"in the shared home {shared}" in cudaenv.error("uninstall", "12.2")
    assert cudaenv.json("gc")["archives"] == 0


def test_users_keep_their_own_default(cudaenv, server, shared):
    assert cudaenv.json("current")["version"] == "12.2.2"
    publish(server.folder, "12.4.1")
    cudaenv.install("12.4", "--profile", "compiler")
    cudaenv("default", "12.4")
    assert cudaenv.json("current")["version"] == "12.4.1"
    assert not server.asked(".tar.xz")


def test_a_component_is_added_at_home_and_outlives_the_shared_one(cudaenv, server, shared):
    before = trees.snapshot(shared)
    cudaenv(*ADD)
    assert len(server.asked(".tar.xz")) == 1 and trees.snapshot(shared) == before
    root = cudaenv.root()
    assert root.is_relative_to(cudaenv.home) and (root / "site.txt").exists()
    assert (root / "bin/nvcc").stat().st_nlink == 1

    copied = (root / "bin/nvcc").stat().st_ino
    cudaenv.install("12.2", "--with", "cusolver")
    assert (root / "bin/nvcc").stat().st_ino == copied

    trees.remove(shared)
    assert cudaenv.json("verify", "12.2")["damaged"] == []


def test_uninstalling_the_copy_brings_the_shared_toolkit_back(cudaenv, shared):
    cudaenv(*ADD)
    assert "takes its place" in cudaenv("uninstall", "12.2").stderr
    assert cudaenv.installed() == {"12.2.2": COMPILER}


def test_an_edit_in_the_shared_home_is_not_copied(cudaenv, server, shared):
    header = shared / "toolkits/linux-x86_64/12.2.2/include/thrust/sort.h"
    header.chmod(0o644)
    header.write_text("tros")
    assert "its owner can repair it" in cudaenv.error("verify", "12.2", "--repair")
    cudaenv(*ADD)
    assert (cudaenv.root() / "include/thrust/sort.h").read_text() == "sort"


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda home: shutil.move(home, home.with_name("moved")), "is not there"),
        (lambda home: home.chmod(0), "cannot be read"),
    ],
)
def test_a_shared_home_that_is_out_of_reach_is_named(cudaenv, shared, spoil, words):
    shared.chmod(0o755)
    spoil(shared)
    assert f"the shared home {shared} {words}" in cudaenv.error("env", "12.2")
    assert words in cudaenv("list").stderr
    assert words in cudaenv.install("12.2", "--profile", "compiler").stderr
