"""Toolkits for container images: --profile runtime and --prefix."""

import os

import pytest

from tests.support import trees
from tests.support.release import COMPILER, publish


def files_in(root):
    paths = (path for path in root.rglob("*") if ".cudaenv" not in path.parts)
    return sorted(path.name for path in paths if not path.is_dir())


def test_the_runtime_has_shared_libraries_and_nothing_else(cudaenv, server, manifest):
    said = cudaenv("install", "12.2", "--profile", "runtime").stderr
    assert "Selftest: skipped" in said and not server.asked("cuda_nvcc")
    libraries = ["libcublas.so", "libcudart.so", "libcudart.so.12", "libcusolver.so"]
    assert files_in(cudaenv.root()) == [*libraries, "version.json"]
    assert f"{cudaenv.root()}/lib64" in cudaenv("exec", "--", "printenv", "LD_LIBRARY_PATH").stdout
    assert cudaenv.json("verify")["damaged"] == []

    cudaenv("lock", "--platform", "linux-x86_64")
    assert cudaenv.json("install", "--locked")["toolkits"][0]["runtime"]
    (cudaenv.cwd / "cudaenv.lock").unlink()

    cudaenv.install("12.2", "--profile", "compiler")
    assert cudaenv.installed() == {"12.2.2": sorted([*COMPILER, "cublas", "cusolver"])}
    assert (cudaenv.root() / "lib64/libcudart_static.a").exists()


def test_a_prefix_works_with_the_home_gone(cudaenv, manifest):
    prefix = cudaenv.cwd / "opt/my cuda"
    answer = cudaenv.json("install", "12.2", "--no-selftest", "--prefix", "opt/my cuda")
    assert answer["toolkits"][0]["path"] == str(prefix) and cudaenv.installed() == {}
    assert (prefix / "bin/nvcc").stat().st_nlink == 1
    trees.remove(cudaenv.home)
    moved = prefix.rename(cudaenv.cwd / "moved")
    assert all(path.resolve(strict=True).is_relative_to(moved) for path in moved.rglob("*"))
    assert "12.2" in cudaenv.shell("moved/bin/nvcc --version")
    for path in moved.rglob("*"):
        assert path.is_dir() or os.fsencode(cudaenv.folder) not in path.read_bytes()


def test_a_prefix_is_cut_from_the_installed_toolkit_without_a_download(cudaenv, manifest):
    cudaenv.install("12.2", "--without", "cusolver")
    cudaenv.install("12.2", "--offline", "--prefix", "whole")
    assert files_in(cudaenv.cwd / "whole") == files_in(cudaenv.root())
    runtime = ("--profile", "runtime", "--without", "cusolver")
    cudaenv.install("12.2", "--offline", *runtime, "--prefix", "small")
    assert "libcublas.so" in files_in(cudaenv.cwd / "small")
    assert not (cudaenv.cwd / "small/bin").exists()


def test_a_prefix_changes_like_any_toolkit(cudaenv, manifest):
    prefix = cudaenv.cwd / "parent/cuda"
    prefix.mkdir(parents=True)
    prefix.parent.chmod(0o555)
    cudaenv.install("12.2", "--prefix", prefix)
    (prefix / "include/mine.h").write_text("kept")
    assert "already installed" in cudaenv.install("12.2", "--prefix", prefix).stderr
    cudaenv.install("12.2", "--prefix", prefix, "--without", "cublas", "--with", "ncu")
    assert not (prefix / "lib64/libcublas.so").exists()
    assert (prefix / "bin/ncu").exists() and (prefix / "include/mine.h").exists()
    assert len(list(prefix.glob(".cudaenv/*"))) == len([*COMPILER, "ncu", "generated", "record"])


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("12.2 --prefix used", 1, "holds other files, such as notes.txt"),
        ("12.2 --prefix user", 1, "holds other files"),
        ("12.2 --prefix used/notes.txt", 1, "is not a folder"),
        ("12.4 --prefix cuda", 1, "holds CUDA 12.2.2"),
        ("12.2 --prefix ../home/cuda", 2, "inside cudaenv's home"),
        ("12.2 12.4 --prefix new", 2, "one version"),
        ("12.2 --with npp --prefix new", 1, "has no npp"),
        ("12.2 --prefix locked/new", 1, "Permission denied"),
    ],
)
def test_a_bad_prefix_loses_nothing(cudaenv, server, manifest, arguments, status, words):
    publish(server.folder, "12.4.1")
    trees.write(cudaenv.cwd, {"used/notes.txt": "mine", "user/.cudaenv/default": "12.2"})
    (cudaenv.cwd / "locked").mkdir(0o555)
    cudaenv.install("12.2", "--profile", "compiler", "--prefix", "cuda")
    before = trees.snapshot(cudaenv.cwd)
    assert words in cudaenv.error("install", *arguments.split(), status=status)
    assert trees.snapshot(cudaenv.cwd) == before


def test_a_runtime_of_an_earlier_layout_is_whole(cudaenv, manifest):
    cudaenv.install("12.2", "--profile", "runtime")
    record = cudaenv.root() / ".cudaenv/toolkit.json"
    record.write_text(record.read_text().replace('"layout": 3', '"layout": 2'))
    assert "An earlier cudaenv installed it" in cudaenv("verify").stderr
