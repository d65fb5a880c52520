"""The host compiler's way to the real nvcc: 12.2 needs cudaenv's scripts, and 13 does not."""

import shutil

import pytest

from tests.support import trees
from tests.support.program import Cudaenv

WRAPPER = '#!/bin/sh\nexec g++ -DBUILT_BY=\\"built-by-{}\\" "$@"\n'
SOURCE = """#ifndef BUILT_BY
#define BUILT_BY "built-by-nobody"
#endif
int main(int count, char **) { return BUILT_BY[count] == 0; }
"""


@pytest.fixture(params=[("nvidia", "12.2"), ("conda", "13")], ids="-".join)
def built_by(request, homes, tmp_path):
    """Runs a build with one of two wrappers of g++ chosen, and tells which of them made it."""
    cudaenv = Cudaenv(tmp_path, CUDAENV_HOME=homes[request.param[0]].home)
    trees.write(cudaenv.cwd, {"origin.cu": SOURCE})
    for name in ("first", "second"):
        trees.write(cudaenv.cwd, {f"Program Files/{name}": WRAPPER.format(name)})
        (cudaenv.cwd / "Program Files" / name).chmod(0o755)

    def run(chosen, command):
        variables = {"CUDAHOSTCXX": cudaenv.cwd / "Program Files" / chosen}
        script = f"{command} origin.cu -o made 2>&1; grep -ao 'built-by-[a-z]*' made"
        said = cudaenv("exec", request.param[1], "--", "sh", "-ec", script, **variables).stdout
        return said.strip().removeprefix("built-by-")

    return run


def test_a_path_with_a_space_reaches_nvcc_however_it_is_called(built_by):
    assert built_by("first", '"$CUDA_HOME/bin/nvcc"') == "first"


@pytest.mark.parametrize(
    "flag, made_by",
    [("-ccbin g++", "nobody"), ("--compiler-bindir='Program Files/second'", "second")],
)
def test_the_builds_own_compiler_wins_without_a_warning(built_by, flag, made_by):
    assert built_by("first", f"nvcc -c {flag}") == made_by


@pytest.mark.skipif(not shutil.which("ccache"), reason="ccache is not installed")
def test_ccache_sees_the_change_of_compiler(built_by):
    assert [built_by(name, "ccache nvcc -c") for name in ("first", "second")] == ["first", "second"]
