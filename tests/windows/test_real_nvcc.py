"""NVIDIA's own nvcc.exe, cicc.exe and ptxas.exe, from its wheels. Only cl.exe is a stand-in."""

import json
import subprocess

import pytest

from tests.support import trees
from tests.support.program import ROOT
from tests.support.server import Server
from tests.support.wheels import RELEASE, real_index
from tests.windows.conftest import on_windows

TOOLSET = "VC/Tools/MSVC/14.44.35207/bin/Hostx64/x64"
KERNEL = "__declspec(__global__) void twice(int *value) { *value *= 2; }\n"


@pytest.fixture
def installed(windows, stand_in):
    """nvcc.exe runs its tools through cmd, which would expand the %PATH% of the usual test home."""
    windows.home = windows.folder / "José's CUDA (x64) & more"
    windows.env["CUDAENV_HOME"] = on_windows(windows.home)
    with Server(real_index("windows-x86_64")) as index:
        options = ("--source", "pypi", "--profile", "compiler")
        windows.install(RELEASE, *options, CUDAENV_PYPI_INDEX=index.url)

    # nvcc.exe cannot call the scripts of a Visual Studio that has an accent in its path.
    studio = windows.folder / "Visual Studio"
    listed = json.dumps([{"installationPath": on_windows(studio), "displayName": "2022"}])
    trees.write(windows.bin, {"vswhere.exe": stand_in, "vswhere.txt": listed})
    (studio / TOOLSET).mkdir(parents=True)
    command = ["x86_64-w64-mingw32-gcc", "-municode", "-o", studio / TOOLSET / "cl.exe"]
    subprocess.run([*command, ROOT / "tests/windows/cl.c"], check=True)
    scripts = {f"vcvars{name}.bat": "@echo off\r\n" for name in ("all", "64")}
    trees.write(studio / "VC/Auxiliary/Build", scripts)
    yield windows
    trees.remove(windows.home)


def test_it_makes_ptx_and_a_cubin(installed):
    root = installed.root(RELEASE)
    assert (root / "bin/x64/cudart64_13.dll").exists() and (root / "lib/x64/cudart.lib").exists()
    assert installed.json("verify")["damaged"] == []
    (installed.cwd / "kernel.cu").write_text(KERNEL)
    for kind in ("-ptx", "-cubin"):
        installed("exec", RELEASE, "--", "nvcc", "-arch=sm_90", kind, "kernel.cu")
    ptx = (installed.cwd / "kernel.ptx").read_text()
    assert ".target sm_90" in ptx and ".entry _Z5twicePi" in ptx
    cubin = (installed.cwd / "kernel.cubin").read_bytes()
    assert cubin.startswith(b"\x7fELF") and b".text._Z5twicePi" in cubin
