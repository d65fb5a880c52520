"""The main commands where containers and clusters put their files."""

import errno
import os

import pytest

from tests.support import trees
from tests.support.release import COMPILER

FILES = {"a": trees.noise(200_000), "sub/b": "text"}
OTHER_FILES = {"a": trees.noise(200_000, 1), "sub": "now a file", "new/c": ""}


def populate(cudaenv, cache):
    """Stores a toolkit, a lock and two entries, and returns the entries' trees."""
    cudaenv.install("12.2", "--profile", "compiler")
    cudaenv("pin", "12.2")
    cudaenv("lock", "--platform", "linux-x86_64")
    return cache.saved("other", OTHER_FILES), cache.saved("first", FILES)


def use_without_changing_the_home(cudaenv):
    assert cudaenv.installed() == {"12.2.2": COMPILER}
    root = cudaenv.root()
    assert (root / "bin/nvcc").is_file()
    assert cudaenv("exec", "12.2", "--", "printenv", "CUDA_PATH").stdout == f"{root}\n"
    assert str(root) in cudaenv("env", "12.2").stdout
    assert cudaenv.json("current")["version"] == "12.2.2"
    assert cudaenv.json("verify", "12.2")["damaged"] == []
    cudaenv("gc", "--dry-run")
    cudaenv.install("12.2", "--profile", "compiler")


def change_everything(cudaenv, cache, other, first):
    cache.restore("other", "--clean")
    assert trees.snapshot(cache.build) == other
    assert cache.fresh("first") == first
    cache("run", "--key", "run", "--path", "out", "--", "sh", "-c", "echo built >out")
    assert cache.save("first", "--replace")["saved"]
    cache("export", "--key", "first", "-o", "first.tar.gz")
    cache("rm", "other")
    cache("gc")
    cache("verify")
    assert sorted(cache.keys()) == ["first", "run"] and cache.fresh("first") == first

    cudaenv.install("--locked")
    cudaenv("pin", "12")
    cudaenv("default", "12")
    cudaenv("lock", "--platform", "linux-x86_64")
    (cudaenv.cwd / "cudaenv.lock").unlink()
    cudaenv.install("12.2", "--with", "cublas")
    assert (cudaenv.root() / "lib64/libcublas.so").exists()
    (cudaenv.root() / "bin/nvcc").unlink()
    cudaenv("verify", "12.2", "--repair")
    assert cudaenv.json("verify", "12.2")["damaged"] == []
    cudaenv("uninstall", "12.2")
    cudaenv("gc")
    assert cudaenv.installed() == {} and not list(cudaenv.home.glob("store/*"))
    cudaenv.install("12.2", "--profile", "compiler")
    assert cudaenv.json("verify", "12.2")["damaged"] == []


def in_lower_layers(mounts, cudaenv):
    mounts.lower_layer(cudaenv.home)
    mounts.lower_layer(cudaenv.cwd)


def on_two_mounts(mounts, cudaenv):
    mounts.separate(cudaenv.home)
    mounts.separate(cudaenv.cwd)


def with_volumes_inside_the_home(mounts, cudaenv):
    """BuildKit's cache mounts are used this way."""
    for name in ("toolkits", "store", "cache"):
        mounts.separate(cudaenv.home / name)


@pytest.mark.parametrize("arrange", [in_lower_layers, on_two_mounts, with_volumes_inside_the_home])
def test_everything_works(cudaenv, cache, mounts, arrange):
    saved = populate(cudaenv, cache)
    arrange(mounts, cudaenv)
    use_without_changing_the_home(cudaenv)
    change_everything(cudaenv, cache, *saved)


def test_a_pin_that_is_mounted_into_the_container(cudaenv, cache, mounts):
    populate(cudaenv, cache)
    mounts.separate(cudaenv.cwd / ".cuda-version")
    cudaenv("pin", "12.2.2")
    assert (cudaenv.cwd / ".cuda-version").read_text() == "12.2.2\n"


def test_a_read_only_home(cudaenv, cache, mounts):
    populate(cudaenv, cache)
    mounts.read_only(cudaenv.home)
    use_without_changing_the_home(cudaenv)
    assert "CUDAENV_HOME" in cudaenv.error("install", "12.2", "--with", "cublas", "--no-selftest")
    assert "CUDAENV_HOME" in cudaenv.error("uninstall", "12.2")
    mine = cache.saved("mine", FILES)
    assert cache.fresh("mine") == mine


def fill(folder):
    """Takes all of the disk's free space, and returns the file that holds it."""
    filler = folder / "filler"
    with pytest.raises(OSError) as full, filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    assert full.value.errno == errno.ENOSPC
    return filler


def test_a_full_home(cudaenv, cache, mounts, tmp_path):
    mounts.small_disk(cudaenv.home)
    _, first = populate(cudaenv, cache)
    filler = fill(cudaenv.home)

    use_without_changing_the_home(cudaenv)
    assert "space" in cudaenv.error("install", "12.2", "--with", "cublas", "--no-selftest")
    assert cache.fresh("first") == first
    trees.write(cache.build, {"large": trees.noise(2_000_000, 2)})
    assert "cache gc" in cache.error("save", "--key", "large", "--path", "build")

    remote = ("--remote", f"file://{tmp_path}/share")
    large = trees.snapshot(cache.build)
    assert cache.save("large", *remote)["saved"] and cache.fresh("large", *remote) == large

    cache("rm", "other")
    assert cache.json("gc")["bytes_freed"] > 100_000 and cache.fresh("first") == first
    filler.unlink()
    filler = fill(cudaenv.home)
    cudaenv("uninstall", "12.2")
    cudaenv("gc")
    filler.unlink()
    cudaenv.install("12.2", "--profile", "compiler")
    assert cudaenv.json("verify", "12.2")["damaged"] == []


def test_a_full_workspace_is_left_as_it_was(cudaenv, cache, mounts):
    mounts.small_disk(cudaenv.cwd)
    _, first = populate(cudaenv, cache)
    fill(cudaenv.cwd)
    before = sorted(os.listdir(cudaenv.cwd))
    assert "space" in cache.error("restore", "--key", "other", "--path", "build", "--clean")
    assert "space" in cudaenv.error("pin", "12")
    assert trees.snapshot(cache.build) == first and sorted(os.listdir(cudaenv.cwd)) == before
    assert (cudaenv.cwd / ".cuda-version").read_text() == "12.2\n"
