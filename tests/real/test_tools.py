"""The debuggers and the run-time compilers of docs/environment.md, as far as they go without a GPU.

CuPy, numba and Triton take over 1 GB, which is too much for CI. Run their tests with
CUDAENV_TEST_JIT naming a Python that has cupy-cuda12x, numba-cuda and triton, and none of NVIDIA's
wheels of CUDA."""

import os
import shutil

import pytest

from tests.support.program import ROOT, Cudaenv
from tests.support.real import conda_client_variables
from tests.support.recipes import blocks

PYTHON = os.environ.get("CUDAENV_TEST_JIT")
CUPY = """import cupy
from cuda.pathfinder import find_nvidia_header_directory
from cupy.cuda import nvrtc

source = '#include <cuda_fp16.h>\\n__global__ void fill(__half *x) { *x = 1; }'
program = nvrtc.createProgram(source, "fill.cu", (), ())
nvrtc.compileProgram(program, ["-I" + find_nvidia_header_directory("cudart")])
print(cupy.cuda.get_cuda_path(), nvrtc.getPTX(program).decode())
"""
NUMBA = """from numba import cuda

def fill(x):
    x[cuda.grid(1)] = 1

print(cuda.compile_ptx(fill, "void(float32[::1])", cc=(8, 0))[0])
"""
TRITON = """import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def fill(x):
    tl.store(x, 1.0)

source = triton.compiler.ASTSource(fill, {"x": "*fp32"})
assert triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["cubin"]
print(triton.knobs.nvidia.ptxas.path)
"""


def commands_with(word):
    """The install and the other commands of the one example that has this word."""
    (block,) = [text for text in blocks(ROOT / "docs/environment.md", "sh") if word in text]
    install, rest = block.split("\n", 1)
    return install.split()[2:], f"set -e; {rest}"


def beside(homes, folder):
    """A home that starts with the shared compilers, so that it downloads only what it adds."""
    return Cudaenv(folder, CUDAENV_SOURCES="conda", CUDAENV_SHARED_HOMES=homes["conda"].home)


def test_the_debugger_shows_the_current_lines_through_the_compile_cache(homes, tmp_path):
    cudaenv, (install, script) = beside(homes, tmp_path), commands_with("cuda-gdb")
    cudaenv.install(*install, **conda_client_variables())
    for line in (1, 2):
        (cudaenv.cwd / "hello.cu").write_text("\n" * (line - 1) + "int main() { return 0; }\n")
        said = cudaenv.shell(script, CUDAENV_COMPILE_CACHE="1")
        assert f"main () at {cudaenv.cwd}/hello.cu:{line}\n" in said
        assert "Compute Sanitizer" in said
    stats = cudaenv.json("cache", "stats")
    assert stats["misses"] + stats["hits"]["steps"] == 2
    shutil.rmtree(cudaenv.home)


@pytest.mark.skipif(not PYTHON, reason="CUDAENV_TEST_JIT names no Python with CuPy, numba, Triton")
def test_compilers_that_run_at_run_time(homes, tmp_path):
    cudaenv, (install, script) = beside(homes, tmp_path), commands_with("app.py")
    cudaenv.install(*install, **conda_client_variables())
    cudaenv.add_program("python", f'exec "{PYTHON}" "$@"')
    root = cudaenv.root("12.9")

    def run(program, **variables):
        (cudaenv.cwd / "app.py").write_text(program)
        return cudaenv.shell(script, **variables)

    said = run(CUPY)
    assert said.startswith(str(root)) and "release 12.9" in said and ".entry" in said
    said = run(NUMBA)
    assert "release 12.9" in said and ".entry" in said
    assert str(root) not in run(TRITON)
    assert run(TRITON, TRITON_PTXAS_PATH=root / "bin/ptxas") == f"{root}/bin/ptxas\n"
    shutil.rmtree(cudaenv.home)
