"""bundle, on real ELF and PE files that stand in for NVIDIA's libraries."""

import os
import shutil
import subprocess

import pytest

from tests.support import trees
from tests.support.release import COMPONENTS, Link, publish

MINGW = "x86_64-w64-mingw32-gcc"
# Each library's component, and the libraries that it is linked with.
LIBRARIES = {
    "libcudart.so.12": ("cuda_cudart", []),
    "libcublasLt.so.12": ("libcublas", []),
    "libcublas.so.12": ("libcublas", ["libcublasLt.so.12"]),
    "libcurand.so.10": ("libcurand", []),
    "libnvrtc-builtins.so.12.2": ("cuda_nvrtc", []),
    "libnvrtc-builtins.alt.so.12.2": ("cuda_nvrtc", []),
    "libnvrtc.so.12": ("cuda_nvrtc", []),
}
MAIN = "int main(void) { return 0; }"


def build(path, source, *flags, compiler="cc"):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [compiler, "-o", path, "-x", "c", "-", "-x", "none", "-Wl,--no-as-needed", *flags]
    subprocess.run(command, input=source.encode(), check=True)
    return path


def build_library(path, *flags):
    return build(path, "int unused;", "-shared", f"-Wl,-soname,{path.name}", *flags)


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    for name, (_, needs) in LIBRARIES.items():
        build_library(folder / name, *(folder / each for each in needs))
    return folder


@pytest.fixture
def toolkit(cudaenv, server, libraries):
    components = {name: dict(COMPONENTS[name]) for name in ("cuda_nvcc", "cuda_cccl")}
    for name, (component, _) in LIBRARIES.items():
        files = components.setdefault(component, {"LICENSE": f"terms of {component}"})
        files[f"lib/{name}.1"] = (libraries / name).read_bytes()
        files[f"lib/{name}"] = Link(f"{name}.1")
    publish(server.folder, components=components)
    cudaenv.install("12.2")
    return cudaenv.root()


@pytest.fixture
def program(cudaenv, libraries):
    def make(*needs, source=MAIN, flags=()):
        linked = [f"-Wl,-rpath-link,{libraries}", *(libraries / name for name in needs)]
        return build(cudaenv.cwd / "app", source, *linked, *flags)

    return make


def bundled(cudaenv, *arguments, **options):
    answer = cudaenv.json("bundle", *arguments, "-o", "out", **options)
    return sorted(library["name"] for library in answer["libraries"])


def test_a_program_runs_on_its_bundle_alone(cudaenv, toolkit, program):
    program("libcublas.so.12")
    trees.write(cudaenv.cwd / "out", {"notes.txt": "mine", "libcublas.so.12": "an old one"})
    said = cudaenv("bundle", "app", "-o", "out")
    assert "libcublasLt.so.12" in said.stdout and "libc.so.6" in said.stderr
    cudaenv("bundle", "app", "-o", "out")
    assert [path.read_text() for path in cudaenv.home.glob("saved/*/*")] == ["an old one"]
    trees.remove(cudaenv.home)
    names = ["libcublas.so.12", "libcublasLt.so.12", "licenses", "notes.txt"]
    assert sorted(os.listdir(cudaenv.cwd / "out")) == names
    assert os.listdir(cudaenv.cwd / "out/licenses") == ["cublas"]
    cudaenv.shell("LD_LIBRARY_PATH=out ./app")


def test_libraries_that_are_loaded_at_run_time_are_found(cudaenv, toolkit, program):
    program(source=f'const char *name = "/usr/local/cuda/lib64/libnvrtc.so.12"; {MAIN}')
    assert bundled(cudaenv, "app") == ["libnvrtc-builtins.so.12.2", "libnvrtc.so.12"]


def test_the_programs_own_libraries_are_followed_and_not_copied(
    cudaenv, toolkit, program, libraries
):
    own = build_library(cudaenv.cwd / "lib/libmine.so", libraries / "libcurand.so.10")
    program(flags=[own, "-Wl,-rpath,$ORIGIN/lib"])
    assert bundled(cudaenv, "app") == bundled(cudaenv, own) == ["libcurand.so.10"]


def test_the_program_is_never_run(cudaenv, toolkit, program):
    loader = cudaenv.add_program("loader", "touch ran")
    source = f'int system(const char *); int main(void) {{ return system("{loader}"); }}'
    program(source=source, flags=[f"-Wl,--dynamic-linker={loader}"])
    assert bundled(cudaenv, "app") == [] and not (cudaenv.cwd / "ran").exists()


def test_a_library_that_the_toolkit_lacks_is_an_error(cudaenv, toolkit, program):
    program("libcurand.so.10")
    cudaenv.install("12.2", "--without", "curand")
    assert "install 12.2.2 --with curand" in cudaenv.error("bundle", "app", "-o", "out")
    program(flags=[build_library(cudaenv.cwd / "libcudart.so.13")])
    assert "another version of cudart" in cudaenv.error("bundle", "app", "-o", "out")
    assert not (cudaenv.cwd / "out").exists()


def test_what_is_no_program_is_named(cudaenv, toolkit, program):
    whole = program("libcublas.so.12").read_bytes()
    arm = whole[:18] + b"\xb7" + whole[19:]
    trees.write(cudaenv.cwd, {"script": "#!/bin/sh\n", "empty": "", "cut": whole[:300], "arm": arm})
    build(cudaenv.cwd / "main.o", MAIN, "-c")
    for name, words in [
        ("script", "it is a script"),
        ("empty", "is no ELF or PE file"),
        ("cut", "cut short"),
        ("main.o", "not linked"),
        (".", "is not a file"),
        ("absent", "is not there"),
        ("arm", "different systems"),
    ]:
        assert words in cudaenv.error("bundle", "app", name, "-o", "out")
    assert "install --target" in cudaenv.error("bundle", "arm", "-o", "out")
    assert "inside the toolkit" in cudaenv.error("bundle", "app", "-o", toolkit / "lib64", status=2)
    assert not (cudaenv.cwd / "out").exists()


@pytest.mark.skipif(not shutil.which(MINGW), reason="it takes mingw-w64 to make PE files")
def test_a_windows_program(cudaenv, server, tmp_path):
    def make(name, source, *flags):
        command = [MINGW, "-o", tmp_path / name, "-x", "c", "-", "-x", "none", *flags]
        subprocess.run(command, input=source.encode(), check=True)
        return (tmp_path / name).read_bytes()

    light = make("cublasLt64_12.dll", "int light(void) { return 0; }", "-shared")
    source = "int light(void); int blas(void) { return light(); }"
    blas = make("cublas64_12.dll", source, "-shared", tmp_path / "cublasLt64_12.dll")
    make("app.exe", "int blas(void); int main() { return blas(); }", tmp_path / "cublas64_12.dll")
    files = {"LICENSE": "terms", "bin/cublas64_12.dll": blas, "bin/x64/CublasLt64_12.dll": light}
    publish(server.folder, platform="windows-x86_64", libcublas=files)
    windows = ("--platform", "windows-x86_64")
    cudaenv.install("12.2", *windows)
    names = bundled(cudaenv, tmp_path / "app.exe", "--cuda", "12.2", *windows)
    assert names == ["CublasLt64_12.dll", "cublas64_12.dll"]
