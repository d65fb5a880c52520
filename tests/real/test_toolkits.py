"""NVIDIA's real compilers, without a GPU."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.program import PROGRAM, ROOT, Cudaenv
from tests.support.real import conda_client_variables

PROJECT = Path(__file__).parent / "project"
TOOLKITS = [("nvidia", "12.2"), ("conda", "12.2"), ("conda", "12.9"), ("conda", "13")]


@pytest.fixture(params=TOOLKITS, ids="-".join)
def active(request, homes, tmp_path):
    """Runs a script with the toolkit active, and checks what the program that it built prints."""
    cudaenv, version = homes[request.param[0]], request.param[1]
    minor = cudaenv.root(version).name.rsplit(".", 1)[0]

    def run(script):
        script = f'set -e; eval "$(cudaenv env {version})"; {script}'
        said = cudaenv.shell(script, cwd=tmp_path, P=PROJECT, MINOR=minor)
        assert said.splitlines()[-1] == f"{minor} cudaSuccess"
        return cudaenv.root(version)

    return run


def test_plain_nvcc(active):
    active('nvcc "$P/kernel.cu" "$P/version.cpp"; ./a.out')


def test_cmake(active, tmp_path):
    root = active('cmake -S "$P" -B . -G Ninja; ninja; ./version')
    version, folder = (tmp_path / "found").read_text().splitlines()
    assert version.startswith(root.name.rsplit(".", 1)[0]) and Path(folder) == root / "bin"


def test_pkg_config(active):
    active('eval "g++ \\"$P/version.cpp\\" $(pkg-config --cflags --libs cudart-$MINOR)"; ./a.out')


@pytest.mark.parametrize("version", ["12.9", "13"])
def test_every_kernel_of_the_compiler_profile_builds(homes, version):
    checks = homes["conda"].json("selftest", version)["checks"]
    assert sum(check["built"] for check in checks) == 10


def test_both_sources_give_the_same_tree(homes):
    def tree(cudaenv):
        root = cudaenv.root("12.2")
        files = (f for f in root.rglob("*") if ".cudaenv" not in f.parts)
        return {f.relative_to(root): f.is_symlink() and os.readlink(f) for f in files}

    assert tree(homes["nvidia"]) == tree(homes["conda"])
    assert all(homes[source].json("verify", "12.2")["files"] > 1500 for source in homes)


def test_the_default_profile_links_the_libraries(tmp_path):
    cudaenv = Cudaenv(tmp_path, CUDAENV_SOURCES="conda")
    cudaenv.install("12.2", **conda_client_variables())
    built = {check["name"]: check["built"] for check in cudaenv.json("selftest")["checks"]}
    assert built["cublas"] and all(built.values())
    script = 'eval "$(cudaenv env)"; nvcc "$K/cublas.cu" -lcublas; ldd a.out'
    assert f"{cudaenv.root()}/lib64/libcublas.so" in cudaenv.shell(
        script, K=ROOT / "selftest-kernels"
    )
    shutil.rmtree(cudaenv.home)


def test_clang_serves_where_gcc_is_refused(homes, tmp_path):
    cudaenv = Cudaenv(tmp_path, CUDAENV_HOME=homes["conda"].home)
    real = [name for name in os.listdir("/usr/bin") if not name.startswith("g++")]
    for name in real:
        (cudaenv.bin / name).symlink_to(f"/usr/bin/{name}")
    report = cudaenv.json("selftest", "12.2", "--quick", PATH=cudaenv.bin)
    assert "clang++" in report["host_compiler"] and report["checks"][0]["built"]


def test_the_main_job_as_a_plain_user(mirror):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copy(PROGRAM, folder)
        shutil.copy(ROOT / "docs/hello.cu", folder)
        env = {"HOME": name, "PATH": f"{name}:/usr/bin:/bin", "CUDAENV_SOURCES": "conda"}
        env["CUDAENV_CONDA_CHANNEL"] = f"{mirror.url}/conda"
        script = 'cudaenv install 12.2 --profile compiler; eval "$(cudaenv env 12.2)"'
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        command = ["sh", "-ec", f"{script}; nvcc hello.cu; ./a.out"]
        said = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, **user)
        assert "Compiled with CUDA 12.2" in said.stdout, said.stderr


def test_make_demo_falls_back_to_conda(tmp_path):
    variables = conda_client_variables() | {"CUDAENV_MIRROR": "http://127.0.0.1:1"}
    cudaenv = Cudaenv(tmp_path, CUDAENV_SOURCES=None, **variables)
    said = cudaenv.shell(f'make demo BUILD="{PROGRAM.parent}" -o "{PROGRAM}" 2>&1', cwd=ROOT)
    assert "notice: falling back to conda" in said and "Compiled with CUDA 12.2" in said


def test_the_client_downloads_a_package_that_comes_from_another_release(tmp_path):
    cudaenv = Cudaenv(tmp_path, CUDAENV_SOURCES="conda", **conda_client_variables())
    cudaenv.install("12.2", "--profile", "compiler", "--with", "nvtx")
    assert (cudaenv.root("12.2") / "include/nvtx3/nvToolsExt.h").exists()
