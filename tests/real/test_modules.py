"""env --shell modulefile, loaded by real Lmod and Environment Modules."""

import json
import os

import pytest

from tests.support.real import conda_package
from tests.support.release import publish

LMOD = "/usr/share/lmod/lmod/init/bash"
# Lmod itself cannot unload once LD_LIBRARY_PATH has a double quote, so no home has one.
HOMES = ["plain", "a b 'c' é", "$x [exec touch ran] {y \\n;*!#%41`touch ran`$(touch ran)]]"]
DUMP = "/usr/bin/python3 -c 'import json, os; print(json.dumps(dict(os.environ)))'"


@pytest.fixture(params=["lmod", "modules"])
def after(request, cudaenv):
    """Runs module commands, and returns the environment that they leave."""
    if request.param == "lmod":
        init = LMOD
    else:
        init = next(conda_package("environment-modules").rglob("init/bash"))
    if not os.path.exists(init):
        pytest.skip("Lmod is not installed")

    def run(*commands, status=0):
        steps = [f". {init}", "module use modules", *(f"module {each}" for each in commands), DUMP]
        said = cudaenv.shell(" && ".join(steps), "bash", status, LMOD_IGNORE_CACHE="1")
        return json.loads(said) if status == 0 else None

    return run


def write_module(cudaenv, version):
    (cudaenv.cwd / "modules/cuda").mkdir(parents=True, exist_ok=True)
    cudaenv.shell(f"cudaenv env {version} --shell modulefile >modules/cuda/{version}", status=None)


@pytest.mark.parametrize("name", HOMES, ids=range(len(HOMES)))
def test_load_and_unload(cudaenv, server, after, name):
    publish(server.folder)
    cudaenv.env |= {"CUDAENV_HOME": str(cudaenv.folder / name), "NVCC_PREPEND_FLAGS": "-O1"}
    cudaenv.install("12.2", "--host-compiler", "g++")
    write_module(cudaenv, "12.2")
    root, before, loaded = cudaenv.root(), after(), after("load cuda/12.2")
    assert loaded["CUDA_HOME"] == str(root) and loaded["LD_LIBRARY_PATH"] == f"{root}/lib64"
    assert loaded["PATH"] == f"{root}/bin:{before['PATH']}"
    assert loaded["NVCC_PREPEND_FLAGS"] == "-ccbin /usr/bin/g++ -O1"
    unloaded = after("load cuda/12.2", "unload cuda")
    for variable in (
        "PATH",
        "CUDA_HOME",
        "LD_LIBRARY_PATH",
        "NVCC_PREPEND_FLAGS",
        "CUDAENV_ACTIVE",
    ):
        assert unloaded.get(variable) == before.get(variable)
    assert not (cudaenv.cwd / "ran").exists()


def test_switching_leaves_one_toolkit_and_a_failed_file_does_not_load(cudaenv, server, after):
    for release in ("12.2.2", "11.8.0"):
        publish(server.folder, release)
        cudaenv.install(release)
    for version in ("12.2", "11.8", "13.0"):
        write_module(cudaenv, version)
    switched = after("load cuda/12.2", "switch cuda/12.2 cuda/11.8")
    assert switched["CUDAENV_VERSION"] == "11.8.0" and "12.2.2" not in switched["PATH"]
    after("load cuda/13.0", status=1)
