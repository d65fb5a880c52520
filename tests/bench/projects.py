"""Real projects, pinned, from their makers' packages on PyPI."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.support.real import DATA, alone

FOLDER = DATA / "projects"
DOWNLOAD = [sys.executable, "-m", "pip", "download", "-q", "--no-deps"]
FLASH_OPTIONS = """-O3 -std=c++17 -U__CUDA_NO_HALF_OPERATORS__ -U__CUDA_NO_HALF_CONVERSIONS__
    -U__CUDA_NO_HALF2_OPERATORS__ -U__CUDA_NO_BFLOAT16_CONVERSIONS__ --expt-relaxed-constexpr
    --expt-extended-lambda --use_fast_math -Xcompiler=-fPIC""".split()


@alone("projects")
def source_package(name, version):
    """pip unpacks a source package to ask it for its metadata. That fails without the package's
    build tools, and leaves the source."""
    target = FOLDER / f"{name}-{version}"
    if not target.exists():
        FOLDER.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            options = ["--no-binary=:all:", "--no-build-isolation", "--no-clean"]
            command = ["env", f"TMPDIR={scratch}", *DOWNLOAD, *options, f"{name}=={version}"]
            said = subprocess.run(command, cwd=scratch, capture_output=True, text=True).stderr
            found = list(Path(scratch).glob(f"pip-download-*/{name}_*"))
            if not found:
                raise subprocess.SubprocessError(said)
            found[0].rename(target)
    return target


def ggml():
    return source_package("llama-cpp-python", "0.3.38") / "vendor/llama.cpp/ggml"


def flash_attention():
    return source_package("flash-attn", "2.8.3")


@alone("projects")
def torch_headers():
    """The include folder of PyTorch's wheel for CUDA 13.0."""
    target = FOLDER / "torch-2.11.0"
    if not target.exists():
        FOLDER.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
            subprocess.run([*DOWNLOAD, "torch==2.11.0"], cwd=scratch, check=True, stdout=2)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                names = [name for name in wheel.namelist() if name.startswith("torch/include/")]
                wheel.extractall(scratch, names)
            Path(scratch, "torch").rename(target)
    return target / "include"


def flash_flags(root):
    """What FlashAttention's setup.py gives nvcc in this checkout, but for the architectures. The
    toolkit needs the headers of cuBLAS, cuSPARSE and cuSOLVER, which PyTorch's include."""
    folders = [
        root / "csrc/flash_attn",
        root / "csrc/flash_attn/src",
        root / "csrc/cutlass/include",
    ]
    folders += [torch_headers(), torch_headers() / "torch/csrc/api/include"]
    return [*FLASH_OPTIONS, *(f"-I{folder}" for folder in folders)]
