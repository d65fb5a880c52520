"""The recipes for Linux, with real CUDA 12.2 and small projects in place of the large ones."""

import json
import os
import shutil
from xml.etree import ElementTree

from tests.support import trees
from tests.support.program import ROOT, Cudaenv
from tests.support.recipes import recipe

PROJECT = ROOT / "tests/real/project"
LLVM = {
    "llvm/CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(l C)\nadd_library(l a.c)",
    "llvm/a.c": "int a;",
}
COMMIT = "git init -q; git add .; git -c user.name=n -c user.email=e commit -qm all"


def test_catalyst(tmp_path):
    build, use = recipe("catalyst", "sh")
    trees.write(tmp_path / "llvm", LLVM)
    first, second = (Cudaenv(tmp_path / name) for name in ("first", "second"))
    commit = first.shell(f"{COMMIT}; git rev-parse HEAD", cwd=tmp_path / "llvm").strip()
    job = {"LLVM_URL": tmp_path / "llvm", "LLVM_COMMIT": commit, "cwd": first.cwd}
    job["CUDAENV_CACHE_REMOTE"] = f"file://{tmp_path}/share"
    second.shell(f"set -e; {use}", status=3, **job)
    assert "Building C object" in first.shell(f"set -e; {build}", **job)
    for script in (build, use):
        trees.remove(first.cwd)
        first.cwd.mkdir()
        said = second.shell(f"set -e; {script}\nninja -C llvm-build", **job)
        assert "Building" not in said and "no work to do" in said


def test_catalyst_in_a_workspace_that_is_used_again(tmp_path):
    build, _ = recipe("catalyst", "sh")
    machine, upstream = Cudaenv(tmp_path / "machine"), tmp_path / "llvm"
    trees.write(upstream, LLVM | {"llvm/gone.c": ""})
    old = machine.shell(f"{COMMIT}; git rev-parse HEAD", cwd=upstream).strip()
    new = machine.shell(f"rm llvm/gone.c; {COMMIT}; git rev-parse HEAD", cwd=upstream).strip()
    for commit in (old, new, old, new):
        machine.shell(f"set -e; {build}", LLVM_URL=upstream, LLVM_COMMIT=commit)
        assert (machine.cwd / "llvm/llvm/gone.c").exists() == (commit == old)


def test_micm(homes, tmp_path):
    cudaenv, sdk = Cudaenv(tmp_path), tmp_path / "hpc_sdk/Linux_x86_64/23.9"
    shutil.copytree(homes["conda"].root("12.2"), sdk / "cuda/12.2", True, copy_function=os.link)
    shutil.copytree(PROJECT, cudaenv.cwd, dirs_exist_ok=True)
    build, prove = recipe("micm", "sh")
    cudaenv.shell(f"set -e; {build}", NVHPC_ROOT=sdk)
    assert cudaenv.shell("build/version").startswith("12.2")
    # Without a GPU, this is as far as it goes.
    assert "a GPU is required" in cudaenv.shell(f"exec 2>&1; set -e; {prove}", status=1)
    assert ElementTree.parse(cudaenv.cwd / "selftest.xml").find("testsuite").get("failures") == "0"
    assert json.loads((cudaenv.cwd / "selftest.json").read_text())[0]["unit"] == "ms"


def test_tiny_cuda_nn(homes, tmp_path):
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    (script,) = recipe("tiny-cuda-nn", "sh")
    cudaenv = Cudaenv(
        tmp_path / "machine", **{k: v for k, v in homes["nvidia"].env.items() if "CUDAENV" in k}
    )
    cudaenv.env |= {"CUDAENV_HOME": tmp_path / "home", "CUDAENV_TRUST_MIRROR": "1", "CUDA": "12.2"}
    script = f"exec 2>&1; set -e; {script.replace('--with cublas,curand,nvrtc', '')}"
    assert "CUDA 11.8 or older" in cudaenv.shell(script, "bash", 1, cwd=tmp_path, ARCH="37")
    cudaenv.shell(script, "bash", cwd=tmp_path, ARCH="89")
    assert (tmp_path / "build/version").exists()
