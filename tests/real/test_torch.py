"""A real PyTorch extension. PyTorch and its libraries take 6 GB, which is too much for CI.

Run it with CUDAENV_TEST_TORCH naming a Python that has a CUDA build of PyTorch and setuptools."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.program import Cudaenv
from tests.support.real import conda_client_variables

PYTHON = os.environ.get("CUDAENV_TEST_TORCH")
LOAD = (
    "import glob, torch; torch.ops.load_library(glob.glob('demo*.so')[0]); torch.ops.demo.add_one"
)


@pytest.mark.skipif(not PYTHON, reason="CUDAENV_TEST_TORCH names no Python with PyTorch")
def test_an_extension_builds_and_loads(tmp_path):
    cudaenv = Cudaenv(tmp_path, CUDAENV_SOURCES="conda", TORCH_CUDA_ARCH_LIST="8.0")
    shutil.copytree(Path(__file__).parent / "project/torch", cudaenv.cwd, dirs_exist_ok=True)
    cudaenv.install("--for-torch", PYTHON, **conda_client_variables())
    cudaenv("exec", "--", PYTHON, "setup.py", "build_ext", "--inplace")
    cudaenv("exec", "--", PYTHON, "-c", LOAD)
    shutil.rmtree(cudaenv.home)


@pytest.mark.skipif(not PYTHON, reason="CUDAENV_TEST_TORCH names no Python with PyTorch")
@pytest.mark.parametrize("release", ["13.0", "13.5"])
@pytest.mark.parametrize("on_path", [False, True])
def test_pytorch_takes_the_architectures_and_reads_its_names_alike(tmp_path, release, on_path):
    cudaenv = Cudaenv(tmp_path)
    if on_path:
        cudaenv.add_program("python", f'exec "{PYTHON}" "$@"')

    def flags(text):
        script = "import torch.utils.cpp_extension as e; print(*e._get_cuda_arch_flags())"
        return set(cudaenv.shell(f'"{PYTHON}" -c "{script}"', TORCH_CUDA_ARCH_LIST=text).split())

    assert len(flags(cudaenv("arch", release, "--format", "torch").stdout.strip())) > 8
    names = "Turing Ampere;Ada;Hopper;Blackwell"
    assert flags(names) == set(cudaenv("arch", release, "--only", names).stdout.split())
