"""Toolkits made from NVIDIA's real wheels, for this machine and for Arm."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.program import Cudaenv
from tests.support.server import Server
from tests.support.wheels import RELEASE, real_index

PROJECT = Path(__file__).parent / "project"
QEMU = "qemu-aarch64 -L /usr/aarch64-linux-gnu"


def install(cudaenv, platform):
    with Server(real_index(platform)) as index:
        options = ("--source", "pypi", "--profile", "compiler", "--platform", platform)
        result = cudaenv.json("install", RELEASE, *options, CUDAENV_PYPI_INDEX=index.url)
    return Path(result["toolkits"][0]["path"])


@pytest.fixture(scope="module")
def cudaenv(tmp_path_factory):
    program = Cudaenv(tmp_path_factory.mktemp("wheels"))
    install(program, "linux-x86_64")
    yield program
    shutil.rmtree(program.folder)


@pytest.mark.parametrize(
    "script",
    [
        'nvcc "$P/kernel.cu" "$P/version.cpp" -cudart shared -o built; ./built',
        'cmake -S "$P" -B b -G Ninja; ninja -C b; b/version',
        'g++ "$P/version.cpp" $(pkg-config --cflags --libs cudart-13.0) -o built; ./built',
    ],
    ids=["nvcc", "cmake", "pkg-config"],
)
def test_builds(cudaenv, script):
    said = cudaenv.shell(f'set -e; eval "$(cudaenv env)"; {script}', P=PROJECT)
    assert said.endswith("13.0 cudaSuccess\n")


def test_the_digests_that_the_wheels_state_are_those_of_the_files(cudaenv):
    assert cudaenv.json("verify")["damaged"] == []


@pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-g++")),
    reason="qemu-user or g++-aarch64-linux-gnu is not installed",
)
def test_the_arm_compiler_makes_a_cubin(cudaenv):
    """Without binfmt_misc an Arm program cannot start another, so the shell runs nvcc's steps."""
    root = install(cudaenv, "linux-sbsa")
    options = f"-ccbin aarch64-linux-gnu-g++ -arch=sm_90 -cubin -keep {PROJECT}/kernel.cu"
    said = cudaenv.shell(f"{QEMU} {root}/bin/nvcc -dryrun {options} 2>&1")
    steps = [line[3:] for line in said.splitlines() if not re.match(r"#\$ \w+=", line)]
    script = re.sub(r'^(?="\$CICC_PATH)', f"{QEMU} ", "\n".join(steps), flags=re.M)
    script = re.sub(r"^ptxas", f"{QEMU} {root}/bin/ptxas", script, flags=re.M)
    assert script.count(QEMU) == 2 and "targets/sbsa-linux/include" in script
    cudaenv.shell(
        f"set -e\n{script}", CICC_PATH=root / "nvvm/bin", NVVMIR_LIBRARY_DIR=root / "nvvm/libdevice"
    )
    assert b".text._Z5twicePf" in (cudaenv.cwd / "kernel.cubin").read_bytes()
