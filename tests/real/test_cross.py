"""env --target with the wheels for Arm and a real cross compiler. qemu runs the host part."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.program import Cudaenv
from tests.support.real import conda_client_variables

PROJECT = Path(__file__).parent / "project"
RUN = "qemu-aarch64 -L /usr/aarch64-linux-gnu"

pytestmark = pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-g++")),
    reason="qemu-user or g++-aarch64-linux-gnu is not installed",
)


@pytest.fixture(scope="module")
def cudaenv(tmp_path_factory):
    program = Cudaenv(tmp_path_factory.mktemp("cross"), CUDAENV_SOURCES="pypi")
    pip = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "UV_"))}
    request = ("13.0.2", "--profile", "compiler", "--target", "linux-sbsa")
    program.install(*request, **conda_client_variables() | pip)
    yield program
    shutil.rmtree(program.folder)


def build(cudaenv, script):
    start = 'set -e; eval "$(cudaenv env --target linux-sbsa)"'
    return cudaenv.shell(f"{start}; {script}", P=PROJECT, CUDAHOSTCXX="g++")


def test_nvcc_builds_for_arm(cudaenv):
    script = f'cudaenv exec -- nvcc "$P/kernel.cu" "$P/version.cpp"; {RUN} a.out'
    assert build(cudaenv, script) == "13.0 cudaSuccess\n"


def test_cmake_takes_the_targets_headers_and_libraries(cudaenv):
    said = build(cudaenv, f'cmake -S "$P" -B b -G Ninja 2>&1; ninja -C b; {RUN} b/version')
    assert said.endswith("13.0 cudaSuccess\n") and "Warning" not in said
    assert "x86_64-linux" not in (cudaenv.cwd / "b/build.ninja").read_text()


def test_a_cache_key_tells_the_cross_compiler_from_the_native_one(cudaenv):
    assert build(cudaenv, "cudaenv cache key {cc}").endswith("-aarch64\n")


def test_what_is_missing_is_named(cudaenv):
    said = cudaenv.error("env", "--target", "linux-aarch64")
    assert "cudaenv install 13.0.2 --target linux-aarch64" in said
    assert "-aarch64-linux-gnu" in cudaenv.error("env", "--target", "linux-sbsa", PATH=cudaenv.bin)
