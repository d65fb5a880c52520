"""Toolkits made from NVIDIA's real wheels, for this machine and for Arm."""

import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import trees
from tests.support.program import Cudaenv
from tests.support.server import Server
from tests.support.wheels import RELEASE, index_of, make_wheel, pins, publish_locked, real_index

PROJECT = Path(__file__).parent / "project"
QEMU = "qemu-aarch64 -L /usr/aarch64-linux-gnu"


def install(cudaenv, platform):
    with Server(real_index(platform)) as index:
        options = ("--source", "pypi", "--profile", "compiler", "--platform", platform)
        result = cudaenv.json("install", RELEASE, *options, CUDAENV_PYPI_INDEX=index.url)
    return Path(result["toolkits"][0]["path"])


@pytest.fixture(scope="module")
def cudaenv(tmp_path_factory):
    program = Cudaenv(tmp_path_factory.mktemp("wheels"))
    install(program, "linux-x86_64")
    yield program
    shutil.rmtree(program.folder)


@pytest.mark.parametrize(
    "script",
    [
        'nvcc "$P/kernel.cu" "$P/version.cpp" -cudart shared -o built; ./built',
        'cmake -S "$P" -B b -G Ninja; ninja -C b; b/version',
        'g++ "$P/version.cpp" $(pkg-config --cflags --libs cudart-13.0) -o built; ./built',
    ],
    ids=["nvcc", "cmake", "pkg-config"],
)
def test_builds(cudaenv, script):
    said = cudaenv.shell(f'set -e; eval "$(cudaenv env)"; {script}', P=PROJECT)
    assert said.endswith("13.0 cudaSuccess\n")


@pytest.mark.parametrize("option", ["", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"])
def test_the_stub_has_every_function_that_gcc_finds_in_cuda_h(cudaenv, option):
    gcc = f'gcc {option} -w -I"{cudaenv.root(RELEASE)}/include" -include cuda.h -x c'
    cudaenv.shell(f"{gcc} -fsyntax-only -aux-info declared /dev/null")
    names = re.findall(r"extern CUresult (cu\w+) ", (cudaenv.cwd / "declared").read_text())
    source = f"void *all[] = {{{', '.join(names)}}}; int main() {{ return cuInit(0); }}"
    (cudaenv.cwd / "all.c").write_text(source)
    assert len(names) > 400
    script = f'{gcc} all.c -L"$STUBS" -lcuda && LD_LIBRARY_PATH=$STUBS/sonames ./a.out'
    cudaenv.shell(script, status=34, STUBS=cudaenv.root(RELEASE) / "lib64/stubs")


def test_a_program_that_cmake_links_to_the_stub_does_not_load_it(cudaenv):
    project = """cmake_minimum_required(VERSION 3.18)
        project(p C)
        find_package(CUDAToolkit REQUIRED)
        add_executable(p p.c)
        target_link_libraries(p CUDA::cuda_driver)"""
    source = "#include <cuda.h>\nint main(void) { return cuInit(0); }"
    trees.write(cudaenv.cwd / "driver", {"CMakeLists.txt": project, "p.c": source})
    script = "cmake -S driver -B driver/build && cmake --build driver/build && ldd driver/build/p"
    said = cudaenv("exec", RELEASE, "--", "sh", "-c", script).stdout
    assert "/stubs/" not in re.search("libcuda.so.1 => .*", said)[0]


CCCL = {row[2]: row for row in pins("linux-x86_64") if row[1] == "cccl"}
FINDS_CCCL = """cmake_minimum_required(VERSION 3.20)
project(app CXX)
find_package(CCCL REQUIRED CONFIG HINTS ${ROOT}/lib64/cmake NO_DEFAULT_PATH)
get_target_property(libraries CCCL::Thrust INTERFACE_LINK_LIBRARIES)
"""


@pytest.mark.parametrize("version", CCCL)
def test_cmake_finds_the_cccl_of_every_pinned_release(tmp_path, version):
    release, _, _, file, size, digest = CCCL[version]
    cudaenv = Cudaenv(tmp_path, CUDAENV_PYPI_INDEX=index_of([file]))
    lines = ["format 1", f"release {release}", "platform linux-x86_64 pypi 1"]
    lines.append(f"archive cccl {version} pypi - {size} {digest} {file}")
    (cudaenv.cwd / "cudaenv.lock").write_text("\n".join(lines))
    (cudaenv.cwd / "CMakeLists.txt").write_text(FINDS_CCCL)
    assert "no rule places" not in cudaenv.install("--locked").stderr
    cudaenv.shell('cmake -B b -G Ninja -DROOT="$(cudaenv path)" -DCMAKE_CXX_COMPILER_WORKS=1')
    shutil.rmtree(tmp_path)


GUARDS = {"require-virtualenv": "true", "require-hashes": "true", "constraint": "constraints.txt"}


@pytest.mark.parametrize("where", ["variables", "file"])
def test_the_guards_of_the_sites_pip_do_not_apply(tmp_path, where):
    """CUDAENV_TEST_PIP may name the Python of another pip, such as 20.0.2."""
    cudaenv = Cudaenv(tmp_path)
    tags = {"nvcc": "manylinux2014_x86_64", "cudart": "manylinux_2_27_x86_64"}
    wheels = {name: installable_wheel(tmp_path, name, tag) for name, tag in tags.items()}
    cudaenv.add_program(
        "pip", f'exec {os.environ.get("CUDAENV_TEST_PIP", sys.executable)} -m pip "$@"'
    )
    (cudaenv.cwd / "constraints.txt").write_text("nvidia-nvcc==1\n")
    (tmp_path / "pip.conf").write_text("[global]\n" + "\n".join(map("=".join, GUARDS.items())))
    settings = {f"PIP_{name.upper().replace('-', '_')}": value for name, value in GUARDS.items()}
    if where == "file":
        settings = {"PIP_CONFIG_FILE": tmp_path / "pip.conf"}
    with Server(tmp_path / "simple") as index:
        publish_locked(index.folder, cudaenv.cwd, wheels)
        cudaenv.install("--locked", PIP_INDEX_URL=index.url, **settings)
    assert (cudaenv.root(RELEASE) / "include/cudart.h").exists()


def installable_wheel(folder, name, tag):
    """A stand-in with the metadata that pip reads."""
    file, data = make_wheel(f"nvidia-{name}", {f"include/{name}.h": ""}, tag)
    (folder / file).write_bytes(data)
    with zipfile.ZipFile(folder / file, "a") as wheel:
        info = f"nvidia_{name}-13.0.1.dist-info"
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: nvidia-{name}\nVersion: 13.0.1\n"
        )
    return file, (folder / file).read_bytes()


def test_the_digests_that_the_wheels_state_are_those_of_the_files(cudaenv):
    assert cudaenv.json("verify")["damaged"] == []


@pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-g++")),
    reason="qemu-user or g++-aarch64-linux-gnu is not installed",
)
def test_the_arm_compiler_makes_a_cubin(cudaenv):
    """Without binfmt_misc an Arm program cannot start another, so the shell runs nvcc's steps."""
    root = install(cudaenv, "linux-sbsa")
    options = f"-ccbin aarch64-linux-gnu-g++ -arch=sm_90 -cubin -keep {PROJECT}/kernel.cu"
    said = cudaenv.shell(f"{QEMU} {root}/bin/nvcc -dryrun {options} 2>&1")
    steps = [line[3:] for line in said.splitlines() if not re.match(r"#\$ \w+=", line)]
    script = re.sub(r'^(?="\$CICC_PATH)', f"{QEMU} ", "\n".join(steps), flags=re.M)
    script = re.sub(r"^ptxas", f"{QEMU} {root}/bin/ptxas", script, flags=re.M)
    assert script.count(QEMU) == 2 and "targets/sbsa-linux/include" in script
    cudaenv.shell(
        f"set -e\n{script}", CICC_PATH=root / "nvvm/bin", NVVMIR_LIBRARY_DIR=root / "nvvm/libdevice"
    )
    assert b".text._Z5twicePf" in (cudaenv.cwd / "kernel.cubin").read_bytes()

    (cudaenv.cwd / "init.c").write_text("int cuInit(int); int main() { return cuInit(0); }")
    run = f'{QEMU} -E LD_LIBRARY_PATH="$S/sonames" a.out'
    script = f'aarch64-linux-gnu-gcc init.c -L"$S" -lcuda && {run}'
    cudaenv.shell(script, status=34, S=root / "lib64/stubs")
