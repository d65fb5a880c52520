"""The nvcc that --compile-cache puts on PATH is as good as the toolkit's, beside other caches."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.compile import peers
from tests.compile.project import LIGHT, moved_toolkit
from tests.compile.toolkits import toolkit
from tests.support.program import PROGRAM, Cudaenv, finish

VERSIONS = ["12.2.1", "12.2.2"]
SOURCE = """#include <toolkit_name.h>
const char *origin() { return TOOLKIT; }
__global__ void kernel(int *x) { *x = 1; }
"""
COMPILE = f"{LIGHT[0]} -c a.cu -o a.o"
CMAKE = f"""cmake_minimum_required(VERSION 3.18)
project(example CUDA)
set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "${{BEFORE}}")
add_library(example STATIC a.cu)
target_compile_options(example PRIVATE {LIGHT[0]})
"""
CONFIGURE = "cmake -Bbuild -GNinja -DCMAKE_CUDA_COMPILER_FORCED=1"


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two toolkits whose nvcc has the same bytes and time. Each has a header that names it."""
    folder = tmp_path_factory.mktemp("twins")
    for version in VERSIONS:
        root = moved_toolkit(toolkit("12.2"), folder / version)
        shutil.rmtree(root / ".cudaenv")
        (root / "version.json").unlink()
        (header := root / "include/toolkit_name.h").write_text(f'#define TOOLKIT "by-{version}"\n')
        os.utime(header, (1e9, 1e9))
    return folder


@pytest.fixture
def cudaenv(tmp_path, twins):
    program = Cudaenv(tmp_path)
    for version in VERSIONS:
        program("adopt", twins / version, "--as", version)
    (program.cwd / "a.cu").write_text(SOURCE)
    (program.cwd / "CMakeLists.txt").write_text(CMAKE)
    # ccache takes no direct hit on a file that is younger than the compile.
    os.utime(program.cwd / "a.cu", (1e9, 1e9))
    return program


@pytest.fixture(params=["Debian's ccache", "ccache", "sccache"])
def cache(request, cudaenv):
    """The name of another compiler cache on PATH. The folder "links" has an nvcc that is it."""
    name = request.param.split()[-1]
    with peers.sccache_on_path(cudaenv) if name == "sccache" else contextlib.nullcontext():
        if request.param == "ccache":
            (cudaenv.bin / name).symlink_to(peers.program(name))
        (cudaenv.cwd / "links").mkdir()
        (cudaenv.cwd / "links/nvcc").symlink_to(shutil.which(name, path=cudaenv.env["PATH"]))
        yield name


def cached(cudaenv, script, version="12.2.2"):
    return cudaenv("exec", version, "--compile-cache", "--", "sh", "-ec", script).stdout


def makers(cudaenv, name="a.o"):
    content = (cudaenv.cwd / name).read_bytes()
    return [version for version in VERSIONS if f"by-{version}".encode() in content]


def compiles(cudaenv):
    stats = cudaenv.json("cache", "stats", "--zero")
    return sum(stats["hits"].values()) + stats["misses"]


def test_a_recorded_path_keeps_its_toolkit_in_any_shell_or_none(cudaenv):
    nvcc = cached(cudaenv, "command -v nvcc").strip()
    cached(cudaenv, f"{nvcc} {COMPILE}", version="12.2.1")
    assert (makers(cudaenv), compiles(cudaenv)) == (["12.2.2"], 1)
    cudaenv.shell(f"rm -r a.o {cudaenv.home}/cache; {nvcc} {COMPILE}")
    assert (makers(cudaenv), compiles(cudaenv)) == (["12.2.2"], 1)
    bare = f"rm a.o; env -i PATH=/usr/bin:/bin TMPDIR=$TMPDIR {nvcc} {COMPILE} 2>&1"
    assert "there is no home folder" in cudaenv.shell(bare)
    assert (makers(cudaenv), cudaenv.shell(bare)) == (["12.2.2"], "")


def test_a_recorded_path_outlives_the_cudaenv_that_made_it(cudaenv, tmp_path):
    copy = Path(shutil.copy(PROGRAM, tmp_path / "it's gone"))
    command = [copy, "exec", "12.2.2", "--compile-cache", "--", "sh", "-c", "command -v nvcc"]
    nvcc = finish(cudaenv.spawn(command)).stdout.strip()
    cudaenv.shell(f"{nvcc} {COMPILE}")
    copy.unlink()
    cudaenv.shell(f"rm a.o; {nvcc} {COMPILE}")
    assert (makers(cudaenv), compiles(cudaenv)) == (["12.2.2"], 1)


def test_the_toolkit_is_found_from_nvcc_with_links_resolved_or_not(cudaenv, twins):
    nvcc = Path(cached(cudaenv, "command -v nvcc").strip())
    assert nvcc.resolve().parts[-2:] == ("bin", "nvcc")
    for root in (nvcc.parents[1], nvcc.resolve().parents[1]):
        for name in ("bin/ptxas", "bin/crt/link.stub", "include/toolkit_name.h", "nvvm", "lib64"):
            assert (root / name).samefile(twins / "12.2.2" / name)
    assert "ok       path " in cached(cudaenv, "cudaenv doctor")
    said = cudaenv.shell(f'eval "$(cudaenv env 12.2.1)"; PATH={nvcc.parent}:$PATH cudaenv doctor')
    assert f"{twins}/12.2.2/bin/nvcc comes before" in said


def test_another_cache_in_front_never_confuses_two_toolkits(cudaenv, cache):
    for version in VERSIONS:
        for way in (f"{cache} nvcc", "PATH=$PWD/links:$PATH nvcc"):
            cached(cudaenv, f"rm -f a.o; {way} {COMPILE}", version)
            assert makers(cudaenv) == [version]


def test_another_cache_works_behind(cudaenv, cache):
    for way in (f"{cache} nvcc", "links/nvcc", "nvcc"):
        cached(cudaenv, f"rm -f a.o; PATH=$PWD/links:$PATH cudaenv compile {way} {COMPILE}")
        assert makers(cudaenv) == ["12.2.2"]


def test_cmake_can_put_another_cache_before_the_launcher(cudaenv, cache):
    for version in VERSIONS:
        cached(cudaenv, f"rm -rf build; {CONFIGURE} -DBEFORE={cache}; ninja -C build", version)
        assert (makers(cudaenv, "build/libexample.a"), compiles(cudaenv)) == ([version], 1)


def test_cmake_may_have_both_the_launcher_and_its_nvcc(cudaenv):
    cached(cudaenv, f"{CONFIGURE} -DCMAKE_CUDA_COMPILER=$(command -v nvcc)")
    compiles(cudaenv)
    cudaenv.shell("ninja -C build; ninja -C build -t clean")
    cached(cudaenv, "ninja -C build", version="12.2.1")
    stats = cudaenv.json("cache", "stats")
    assert (stats["misses"], stats["hits"]["direct"], stats["passed_through"]) == (1, 1, 0)
    assert makers(cudaenv, "build/libexample.a") == ["12.2.2"]


def test_the_launcher_can_be_handed_to_an_external_project(cudaenv):
    (cudaenv.cwd / "outer").mkdir()
    (cudaenv.cwd / "outer/CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.18)
        project(outer NONE)
        include(ExternalProject)
        ExternalProject_Add(inner SOURCE_DIR ${CMAKE_SOURCE_DIR}/.. INSTALL_COMMAND ""
            CMAKE_ARGS -DCMAKE_CUDA_COMPILER_FORCED=1 -DCMAKE_CUDA_COMPILER_LAUNCHER=${GIVEN})"""
    )
    script = """cmake -Souter -Bbuild -GNinja -DGIVEN="$CMAKE_CUDA_COMPILER_LAUNCHER"
        env -u CMAKE_CUDA_COMPILER_LAUNCHER ninja -C build"""
    cached(cudaenv, script)
    assert compiles(cudaenv) == 1


def test_a_wrapper_that_runs_the_next_nvcc_does_not_come_back(cudaenv, twins):
    script = """IFS=:; for folder in $PATH; do
        [ "$folder" = "${0%/*}" ] || [ ! -x "$folder/nvcc" ] || exec "$folder/nvcc" "$@"; done"""
    cudaenv.add_program("nvcc", script)
    run = ["run", "--compile-cache", "--key=k", "--path=a.o", "--", "timeout", "120", "nvcc"]
    cudaenv("cache", *run, *COMPILE.split(), PATH=f"{cudaenv.env['PATH']}:{twins}/12.2.1/bin")
    assert (makers(cudaenv), compiles(cudaenv)) == (["12.2.1"], 1)


def test_a_wrapper_that_calls_cudaenv_does_not_come_back(cudaenv):
    cudaenv.add_program("nvcc", 'exec cudaenv compile nvcc "$@"')
    cached(cudaenv, f"PATH={cudaenv.bin}:$PATH timeout 120 nvcc {COMPILE}")
    assert (makers(cudaenv), compiles(cudaenv)) == (["12.2.2"], 1)


def test_a_link_to_cudaenv_runs_the_next_real_nvcc(cudaenv):
    (cudaenv.cwd / "nvcc").symlink_to(PROGRAM)
    (cudaenv.bin / "nvcc").symlink_to(shutil.which("ccache"))
    cached(cudaenv, f"PATH=$PWD:{cudaenv.bin}:$PATH nvcc {COMPILE}")
    assert (makers(cudaenv), compiles(cudaenv)) == (["12.2.2"], 1)


def test_meson_which_adds_ccache_by_itself(cudaenv):
    (cudaenv.cwd / "meson.build").write_text(
        f"""project('example', 'cuda')
        static_library('example', 'a.cu', cuda_args: '{LIGHT[0]}',
            dependencies: dependency('cuda', version: '>=12'))"""
    )
    meson = (
        f"PYTHONPATH='{peers.installed(peers.PACKAGES['meson'])}' python3 -m mesonbuild.mesonmain"
    )
    for version in VERSIONS:
        cached(cudaenv, f"rm -rf build; {meson} setup build; ninja -C build", version)
        assert "ccache" in (cudaenv.cwd / "build/build.ninja").read_text()
        assert makers(cudaenv, "build/libexample.a.p/a.cu.o") == [version]
        assert compiles(cudaenv)


def test_cargo_finds_the_runtime_from_nvcc(cudaenv):
    """Cargo keeps this user's own settings, with which it reaches its registry."""
    files = {
        "Cargo.toml": """[package]\nname = "example"\nversion = "0.1.0"\nedition = "2021"
            [[bin]]\nname = "example"\npath = "main.rs"\n[build-dependencies]\ncc = "=1.0.106" """,
        "build.rs": f"""fn main() {{ cc::Build::new().cuda(true).cudart("static")
            .flag("{LIGHT[0]}").file("a.cu").compile("kernels"); }}""",
        "main.rs": """extern "C" { fn _Z6originv() -> *const std::os::raw::c_char; }
            fn main() { print!("{:?}", unsafe { std::ffi::CStr::from_ptr(_Z6originv()) }); }""",
    }
    for name, text in files.items():
        (cudaenv.cwd / name).write_text(text)
    subprocess.run(["cargo", "vendor", "-q"], cwd=cudaenv.cwd, check=True)
    sysroot = subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip()
    (cudaenv.cwd / ".cargo").mkdir()
    (cudaenv.cwd / ".cargo/config.toml").write_text(
        '[source.crates-io]\nreplace-with = "here"\n[source.here]\ndirectory = "vendor"\n'
    )
    said = cached(cudaenv, f"PATH=$PATH:{sysroot}/bin cargo run -q --offline")
    assert (said, compiles(cudaenv)) == ('"by-12.2.2"', 1)
