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
