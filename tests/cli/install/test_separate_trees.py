"""An edit to one tree reaches no other, and a power cut leaves none that looks whole and is not."""

import os
import shlex
import shutil
import time

import pytest

from tests.support.release import publish
from tests.support.stored import archive, unpack_into

HEADER = "include/thrust/sort.h"
LIBRARY = "lib64/libcudart_static.a"


@pytest.fixture
def install(cudaenv, server):
    """Installs one of several releases that have the same archives, and returns its root."""

    def run(version, *options, **variables):
        publish(server.folder, version)
        cudaenv.install(version, "--profile", "compiler", *options, **variables)
        return cudaenv.root(version)

    return run


def inodes(root):
    return {path.lstat().st_ino for path in root.rglob("*")}


def overwrite_in_disguise(path, content):
    """Keeps the size and the time, as "cp -p" or a power cut can."""
    before = path.stat()
    time.sleep(0.02)  # The clock of change times moves in steps.
    path.write_bytes(content * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_only_the_first_tree_is_linked_to_the_store(cudaenv, install):
    first, second = install("12.2.0"), install("12.2.1")
    for _ in range(2):
        assert (first / HEADER).stat().st_nlink == 2 and not inodes(first) & inodes(second)
        assert os.access(second / HEADER, os.W_OK)
        for version in ("12.2.1", "12.2.0"):
            install(version, "--with", "cublas")
    cudaenv("uninstall", "12.2.0")
    assert (install("12.2.2") / HEADER).stat().st_nlink == 2


def test_an_edit_that_keeps_size_and_time_reaches_no_later_tree(cudaenv, install):
    overwrite_in_disguise(install("12.2.0") / HEADER, b"x")
    assert (install("12.2.1") / HEADER).read_text() == "sort"
    overwrite_in_disguise(cudaenv.root("12.2.1") / HEADER, b"y")
    cudaenv("uninstall", "12.2.1")
    assert (install("12.2.2") / HEADER).read_text() == "sort"


def test_trees_share_files_only_on_request(cudaenv, install):
    first, second = install("12.2.0"), install("12.2.1", CUDAENV_LINK_MODE="hardlink")
    assert (first / HEADER).samefile(second / HEADER)
    install("12.2.1", "--with", "cublas")
    assert not inodes(first) & inodes(second)
    assert "'soft'" in cudaenv.error("install", "12.2", CUDAENV_LINK_MODE="soft", status=2)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_install_separates_the_trees_of_an_earlier_release(cudaenv, release):
    unpack_into(archive(release, "toolkits"), cudaenv)
    assert inodes(cudaenv.root("12.2")) & inodes(cudaenv.root("12.4"))
    cudaenv.install("12.2")
    assert not inodes(cudaenv.root("12.2")) & inodes(cudaenv.root("12.4"))
    assert all(cudaenv.json("verify", version)["damaged"] == [] for version in ("12.2", "12.4"))


def reboot(cudaenv):
    for path in [*cudaenv.home.glob("checked/*"), *cudaenv.home.rglob("unflushed")]:
        path.write_text("an earlier boot")


def test_a_toolkit_that_was_not_flushed_is_checked_after_a_boot(cudaenv, toolkit):
    overwrite_in_disguise(toolkit / LIBRARY, b"\0")
    (toolkit / HEADER).write_text("patched")
    reboot(cudaenv)
    for command in ("path", "env"):
        assert "libcudart_static.a has lost" in cudaenv.error(command)
    cudaenv.install("12.2")
    assert (toolkit / LIBRARY).read_text() == "static runtime"
    assert (toolkit / HEADER).read_text() == "patched"
    reboot(cudaenv)
    assert cudaenv.root() == toolkit and not (toolkit / ".cudaenv/unflushed").exists()


def test_a_shared_toolkit_is_checked_once_in_a_boot(cudaenv, toolkit):
    reboot(cudaenv)
    user = {"CUDAENV_HOME": cudaenv.folder / "own", "CUDAENV_SHARED_HOMES": cudaenv.home}
    assert ["Checking" in cudaenv("-v", "path", **user).stderr for _ in "12"] == [True, False]
    assert (toolkit / ".cudaenv/unflushed").exists()


def test_an_install_mends_a_home_in_which_every_file_is_empty(cudaenv, toolkit):
    for path in cudaenv.home.rglob("*"):
        if path.is_file():
            path.write_text("")
    cudaenv.install("12.2", "--profile", "compiler")
    assert cudaenv.json("verify")["damaged"] == [] and not (cudaenv.home / "saved").exists()


def test_an_install_mends_an_empty_file_of_this_boot(cudaenv, toolkit):
    (toolkit / LIBRARY).write_text("")
    assert "mending" in cudaenv.install("12.2").stderr
    assert cudaenv.json("verify")["damaged"] == []


@pytest.mark.parametrize("value", ["false", "0", "False"])
def test_a_denial_of_ci_is_no_ci(cudaenv, manifest, fault_library, value):
    cudaenv.install("12.2", "--profile", "compiler", CI=value, LD_PRELOAD=fault_library)
    assert not list(cudaenv.home.rglob("unflushed"))


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="there is no pkg-config")
@pytest.mark.parametrize("name", ["o'brien", 'a "b" #c'])
def test_pkg_config_works_in_a_home_with_a_quote(cudaenv, manifest, name):
    cudaenv.env["CUDAENV_HOME"] = cudaenv.folder / name
    cudaenv.install("12.2")
    for package in ("cudart", "cublas"):
        flags = shlex.split(cudaenv("exec", "--", "pkg-config", "--libs", f"{package}-12.2").stdout)
        assert os.path.samefile(flags[0][2:], cudaenv.root() / "lib64")
