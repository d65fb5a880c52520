"""Each lock gets a tree of its own, so that no project takes files from another."""

import shutil
from pathlib import Path

import pytest

from tests.support.release import COMPILER
from tests.support.stored import each_release, unpack_into

LINUX = ("--platform", "linux-x86_64")


@pytest.fixture
def project(cudaenv, manifest):
    """Makes a project whose lock has the compiler and these options, and installs the lock."""

    def make(name, *options):
        folder = cudaenv.folder / name
        folder.mkdir(exist_ok=True)
        cudaenv("lock", "12.2", "--profile", "compiler", *options, *LINUX, cwd=folder)
        cudaenv.install("--locked", cwd=folder)
        return folder

    return make


def has_cublas(cudaenv, folder):
    return (Path(cudaenv.json("path", cwd=folder)["path"]) / "lib64/libcublas.so").exists()


def test_projects_get_their_own_components(cudaenv, project):
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cublas")
    lean, rich = project("lean"), project("rich", "--with", "cublas")
    assert has_cublas(cudaenv, cudaenv.cwd) and not has_cublas(cudaenv, lean)
    cudaenv.install("12.2", "--without", "cublas")
    assert has_cublas(cudaenv, rich) and not has_cublas(cudaenv, cudaenv.cwd)
    assert cudaenv.json("verify", cwd=rich)["damaged"] == []

    listed = cudaenv.json("list", cwd=rich)
    assert [(each["locked"], each["current"]) for each in listed["toolkits"]] == [(True, True)]
    assert sorted(each["locked"] for each in listed["other_trees"]) == [False, True]


def test_the_tree_is_named_by_the_archives_and_not_by_the_files_bytes(cudaenv, project):
    first = project("first")
    second = shutil.copytree(first, cudaenv.folder / "second")
    lock = second / "cudaenv.lock"
    lock.write_text(lock.read_text().replace("\n", " # why\r\n"), newline="")
    assert cudaenv.root(cwd=second) == cudaenv.root(cwd=first)


def test_a_lock_changes_nothing_outside_its_project(cudaenv, project):
    folder = project("only", "--with", "cublas")
    assert "no CUDA version is chosen" in cudaenv.error("path")
    assert "not installed" in cudaenv.error("path", "12.2")
    assert len(cudaenv.json("list")["other_trees"]) == 1
    assert [each["current"] for each in cudaenv.json("list", cwd=folder)["toolkits"]] == [True]
    cudaenv.install("12.2", "--profile", "compiler")
    assert cudaenv.installed() == {"12.2.2": COMPILER}


@pytest.mark.parametrize("how", ["renamed", "moved and used", "copied and used", "gc runs in it"])
def test_gc_keeps_the_tree_of_a_checkout_that_is_elsewhere_now(cudaenv, project, how):
    first = project("first", "--with", "cublas")
    second = cudaenv.folder / ("second" if how == "renamed" else "far/away/second")
    shutil.copytree(first, second)
    if how != "copied and used":
        shutil.rmtree(first)
    if "used" in how:
        cudaenv("env", cwd=second)
    shutil.rmtree(first, ignore_errors=True)
    for _ in range(2):
        assert cudaenv.json("gc", cwd=second if how == "gc runs in it" else None)["trees"] == 0
    assert has_cublas(cudaenv, second)
    shutil.rmtree(second)
    assert cudaenv.json("gc")["trees"] == 1


@pytest.mark.parametrize("name", ["include/mine.h", "include/thrust/sort.h"])
def test_gc_keeps_a_tree_that_has_the_users_work(cudaenv, project, name):
    folder = project("project")
    work = cudaenv.root(cwd=folder) / name
    work.write_text("my work")
    shutil.rmtree(folder)
    assert work.name in cudaenv("gc").stderr and work.read_text() == "my work"


def test_an_unlocked_install_says_that_it_left_the_projects_tree(cudaenv, project):
    folder = project("project")
    assert "tree of its own" in cudaenv.install("--with", "cublas", cwd=folder).stderr
    assert not has_cublas(cudaenv, folder)
    cudaenv("lock", cwd=folder)
    cudaenv.install("--locked", cwd=folder)
    assert has_cublas(cudaenv, folder)


def test_locking_again_loses_nothing_to_the_shared_tree(cudaenv, project, toolkit):
    folder = project("project", "--with", "cublas")
    before = (folder / "cudaenv.lock").read_text()
    cudaenv("lock", cwd=folder)
    assert (folder / "cudaenv.lock").read_text() == before


def test_gc_removes_a_tree_when_its_last_lock_has_gone(cudaenv, project, toolkit):
    first, second = project("first", "--with", "cublas"), project("second", "--with", "cublas")
    shutil.rmtree(first)
    assert cudaenv.json("gc")["trees"] == 0 and has_cublas(cudaenv, second)
    project("second")
    expected = cudaenv.json("gc", "--dry-run")
    assert (expected["trees"], expected["archives"]) == (1, 1)
    assert cudaenv.json("gc") == expected
    assert cudaenv.json("verify", cwd=second)["damaged"] == []


def test_repair_and_uninstall_reach_the_locks_tree(cudaenv, project):
    folder = project("project")
    (cudaenv.root(cwd=folder) / "bin/nvcc").unlink()
    assert cudaenv.json("verify", "--repair", cwd=folder)["repaired"]
    assert "tree for a lock" in cudaenv("uninstall", "12.2").stderr
    assert not list(cudaenv.home.glob("toolkits/*/*"))


@each_release("locked")
def test_a_lock_that_a_release_installed_stays_in_use(cudaenv, stored):
    root = unpack_into(stored, cudaenv)["root"]
    said = cudaenv("path")
    assert (said.stdout, said.stderr) == (f"{root}\n", "")
    answer = cudaenv.json("install", "--locked", "--no-selftest", "--offline")["toolkits"][0]
    assert answer["locked"] and not answer["changed"]
    assert cudaenv.json("verify")["damaged"] == []


def test_a_runtime_lock_leaves_the_release_to_a_later_install(cudaenv, manifest):
    cudaenv("lock", "12.2", "--profile", "runtime", *LINUX)
    cudaenv.install("--locked")
    (cudaenv.cwd / "cudaenv.lock").unlink()
    cudaenv.install("12.2")
    assert (cudaenv.root("12.2") / "bin/nvcc").exists()


def test_a_key_says_when_another_projects_tree_is_active(cudaenv, project):
    lean, rich = project("lean"), project("rich", "--with", "cublas")
    script = f'cd {lean}; eval "$(cudaenv env)"; cd {{}}; cudaenv cache key {{{{cuda}}}} 2>&1'
    assert "rich/cudaenv.lock chooses another" in cudaenv.shell(script.format(rich), "bash")
    assert cudaenv.shell(script.format(lean), "bash") == "12.2.2\n"
