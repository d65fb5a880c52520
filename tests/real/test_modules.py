"""env --shell modulefile, loaded by real Lmod and Environment Modules."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.program import Cudaenv
from tests.support.real import conda_package
from tests.support.release import publish

LMOD = "/usr/share/lmod/lmod/init/bash"
# Lmod itself cannot unload once LD_LIBRARY_PATH has a double quote, so no home has one.
HOMES = ["plain", "a b 'c' é", "$x [exec touch ran] {y \\n;*!#%41`touch ran`$(touch ran)]]"]
DUMP = "/usr/bin/python3 -c 'import json, os; print(json.dumps(dict(os.environ)))'"


@pytest.fixture(params=["lmod", "modules"])
def init(request):
    """The script that defines the module command in bash."""
    if request.param == "modules":
        return next(conda_package("environment-modules").rglob("init/bash"))
    if not os.path.exists(LMOD):
        pytest.skip("Lmod is not installed")
    return LMOD


@pytest.fixture
def after(init, cudaenv):
    """Runs module commands, and returns the environment that they leave."""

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
    assert loaded["NVCC_PREPEND_FLAGS"] == "-ccbin=/usr/bin/g++ -O1"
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


def test_the_users_own_ccbin_keeps_its_option(cudaenv, server, after):
    publish(server.folder)
    cudaenv.install("12.2", "--host-compiler", "g++")
    write_module(cudaenv, "12.2")
    cudaenv.env["NVCC_PREPEND_FLAGS"] = "-ccbin mine"
    assert after("load cuda/12.2")["NVCC_PREPEND_FLAGS"] == "-ccbin=/usr/bin/g++ -ccbin mine"
    assert after("load cuda/12.2", "unload cuda")["NVCC_PREPEND_FLAGS"] == "-ccbin mine"


def test_doctor_examines_the_toolkit_that_a_module_loaded(cudaenv, server, after):
    publish(server.folder)
    cudaenv.install("12.2")
    write_module(cudaenv, "12.2")
    user = after("load cuda/12.2") | {"CUDAENV_HOME": cudaenv.folder / "empty"}
    findings = cudaenv.json("doctor", **user)["findings"]
    assert findings[0]["message"] == f"CUDA 12.2.2 in {cudaenv.root()}"
    assert {each["status"] for each in findings} == {"ok", "skipped"}


def test_switching_leaves_one_toolkit_and_a_failed_file_does_not_load(cudaenv, server, after):
    for release in ("12.2.2", "11.8.0"):
        publish(server.folder, release)
        cudaenv.install(release)
    for version in ("12.2", "11.8", "13.0"):
        write_module(cudaenv, version)
    switched = after("load cuda/12.2", "switch cuda/12.2 cuda/11.8")
    assert switched["CUDAENV_VERSION"] == "11.8.0" and "12.2.2" not in switched["PATH"]
    after("load cuda/13.0", status=1)


def test_a_plain_user_loads_and_unloads_in_tcsh(server, init):
    publish(server.folder)
    with tempfile.TemporaryDirectory() as name:
        admin = Cudaenv(Path(name), CUDAENV_MIRROR=server.url, CUDAENV_TRUST_MIRROR="1")
        admin.folder.chmod(0o755)
        admin.install("12.2")
        write_module(admin, "12.2")
        admin.shell("cudaenv env 12.2 --shell tcsh >on.csh")
        steps = [f"source {Path(init).with_name('tcsh')}", "module use modules", "module load cuda"]
        steps += ["which nvcc", "module unload cuda", "echo $?CUDA_HOME"]
        (admin.cwd / "job.csh").write_text("\n".join([*steps, "source on.csh", "which nvcc", ""]))
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        said = subprocess.run(
            ["tcsh", "-f", "job.csh"],
            cwd=admin.cwd,
            env={"PATH": "/usr/bin:/bin", "HOME": name, "USER": "nobody"},
            capture_output=True,
            text=True,
            **user,
        )
        nvcc = f"{admin.root()}/bin/nvcc"
        assert said.stdout.split() == [nvcc, "0", nvcc], said.stderr
