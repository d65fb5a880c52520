"""The guide's .clangd, with the options that builds give to nvcc."""

import json
import shutil

import pytest

from tests.support.program import ROOT, Cudaenv
from tests.support.recipes import blocks

OPTIONS = """-forward-unknown-to-host-compiler --use_fast_math -use_fast_math -O3 -std=c++17
    --generate-code=arch=compute_80,code=[sm_80] -gencode arch=compute_90,code=sm_90 -arch=sm_80
    -code=sm_80 -rdc=true -dc -dlto -lineinfo --expt-relaxed-constexpr --extended-lambda
    -Xcompiler=-fPIC -Xcudafe --diag_suppress=177 -Xfatbin -compress-all -Xptxas=-v --threads 4 -t4
    -maxrregcount=64 --default-stream per-thread --compiler-options -fPIC -ftz=true -fmad=false
    -prec-div=false -res-usage -compress-mode=size -keep -split-compile=0 -cudart=shared
    -static-global-template-stub=false -Werror all-warnings -ccbin g++ -G -DKEPT=17"""


@pytest.mark.skipif(not shutil.which("clangd"), reason="clangd is not installed")
def test_no_option_of_nvcc_is_an_error(tmp_path):
    """Debian's clangd is too old for any toolkit's headers, so it is told to read none."""
    (recipe,) = blocks(ROOT / "docs/environment.md", "yaml")
    cudaenv = Cudaenv(tmp_path)
    (cudaenv.cwd / ".clangd").write_text(recipe.replace("Add: [", "Add: [-nocudainc, -nocudalib, "))
    (cudaenv.cwd / "k.cu").write_text("static_assert(KEPT == __cplusplus / 100 % 100);\n")
    arguments = ["nvcc", *OPTIONS.split(), "-x", "cu", "-c", "k.cu"]
    entry = {"directory": str(cudaenv.cwd), "file": "k.cu", "arguments": arguments}
    (cudaenv.cwd / "compile_commands.json").write_text(json.dumps([entry]))
    assert ", 0 errors" in cudaenv.shell("clangd --check=k.cu 2>&1")
