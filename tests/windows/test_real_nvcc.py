"""NVIDIA's own nvcc.exe and its tools, from its wheels. Only cl.exe is a stand-in."""

import json
import re
import subprocess

import pytest

from tests.compile.headers import HEADERS, RUNTIME
from tests.support import trees
from tests.support.program import ROOT
from tests.support.server import Server
from tests.support.wheels import RELEASE, real_index
from tests.windows.conftest import UnderWine, on_windows

TOOLSET = "VC/Tools/MSVC/14.44.35207/bin/Hostx64/x64"
KERNEL = "__declspec(__global__) void twice(int *value) { *value *= 2; }\n"
SOURCE = """#include "value.h"
namespace { __global__ void hidden(int *x) { __shared__ int s; s = *x; *x = s + VALUE; } }
__global__ void tell(int *x) { *x = sizeof TEXT; }
const char *launch(int *x) {
    hidden<<<1, 1>>>(x);
    tell<<<1, 1>>>(x);
    return __FILE__;
}
"""
INSTANCES = """template <int N> __global__ void fill(int *x) { *x = N; }
template __global__ void fill<1>(int *);
"""
FATBIN_MAGIC = b"\x50\xed\x55\xba"


@pytest.fixture(scope="module")
def installed(wine, tmp_path_factory, stand_in):
    """nvcc.exe runs its tools through cmd, which would expand the %PATH% of the usual test home."""
    windows = UnderWine(tmp_path_factory.mktemp("nvcc"), wine[1], WINEPREFIX=wine[0])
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


class Checkout:
    """A folder that is compiled as MSBuild does it, with clang-cl behind the stand-in cl.exe."""

    def __init__(self, windows, name):
        self.windows = windows
        self.folder = windows.cwd / name
        runtime = RUNTIME.replace("long size_t", "long long size_t").replace("__assume", "assume")
        headers = HEADERS | {"include/cuda_runtime.h": runtime, "include/ctype.h": ""}
        trees.write(self.folder, headers | {"include/value.h": "#define VALUE 1\n", "a.cu": SOURCE})
        (self.folder / "Z:").symlink_to("/")
        (self.folder / "C:").symlink_to(windows.env["WINEPREFIX"] / "drive_c")

    def nvcc(self, *options, status=0, **variables):
        """Returns the object and the messages, with the process id in nvcc's names blanked."""
        (made := self.folder / "a.obj").unlink(missing_ok=True)
        command = ["exec", RELEASE, "--", "nvcc", "--use-local-env", "-x", "cu", "-no-compress"]
        command += [f"-I{on_windows(self.folder)}\\include", "--keep-dir", "x64\\Release"]
        command += ["-maxrregcount=0", "--machine", "64", "--compile", "-cudart", "static"]
        command += ['-DTEXT=\\"a&b\\"', "-Xcompiler", "/EHsc /nologo /FS /MD", *options]
        command += ["-o", "a.obj", on_windows(self.folder / "a.cu")]
        clang = on_windows(ROOT / "tests/windows/clang_cl.py")
        variables.setdefault("CUDAENV_COMPILE_CACHE", "1")
        ran = self.windows(*command, cwd=self.folder, status=status, CLANG_CL=clang, **variables)
        content = made.read_bytes() if status == 0 else b""
        return re.sub(rb"tmpxft_[0-9a-f]{8}", b"", content), ran.stdout, ran.stderr

    def logged(self):
        [logged] = self.windows.json("cache", "stats", "--files", "--zero")["files"]
        self.ran = {step["name"] for step in logged["steps"] if not step["reused"]}
        self.reused = {step["name"] for step in logged["steps"] if step["reused"]}
        return logged["layer"]

    def check(self, *options, status=0):
        """Asserts that plain nvcc.exe gives the same. Returns the layer."""
        ours, layer = self.nvcc(*options, status=status), self.logged()
        theirs = self.nvcc(*options, status=status, CUDAENV_COMPILE_CACHE="0")
        assert ours == theirs
        assert status != 0 or (FATBIN_MAGIC in ours[0] and b".entry _Z4tellPi" in ours[0])
        return layer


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


def test_objects_are_nvccs_after_an_edit_and_in_another_checkout(installed):
    one, two = Checkout(installed, "one"), Checkout(installed, "twö (2)")
    one.nvcc()
    assert one.logged() == "miss"
    for checkout in (one, two):
        trees.write(checkout.folder, {"a.cu": "// moved\n\n" + SOURCE})
    assert two.check() == "steps" and not two.ran & {"cicc", "ptxas"}
    # Debug information has checksums of nvcc's temporary files, so the cache compares the stub.
    made, *_ = one.nvcc("-Xcompiler=/Zi", "-DLONG=" + "x" * 9000, CUDAENV_COMPILE_VERIFY="1")
    assert one.logged() == "steps" and {"cicc", "ptxas"} <= one.reused
    assert b".debug$S" in made and "twö".encode() not in made
    trees.write(one.folder, {"a.cu": "void wrong();\n__global__ void k() { wrong(); }\n"})
    assert one.check(status=None) == "error"


def test_a_file_of_instances_hits(installed):
    checkout = Checkout(installed, "instances")
    trees.write(checkout.folder, {"a.cu": INSTANCES})
    first, *_ = checkout.nvcc()
    checkout.logged()
    assert checkout.nvcc()[0] == first and FATBIN_MAGIC in first
    assert checkout.logged() == "steps" and not checkout.ran
