"""--compile-cache reaches real build tools, with no edit to the build."""

import shutil

import pytest

from tests.compile.project import KERNEL, LIGHT

OTHER_KERNEL = KERNEL.replace("VALUE;", "VALUE + 1;")
CMAKE = f"""cmake_minimum_required(VERSION 3.18)
project(example CUDA)
add_library(example STATIC src/a.cu)
target_include_directories(example PRIVATE include)
target_compile_options(example PRIVATE {" ".join(LIGHT)})
"""
MAKEFILE = f"""TOOLKIT := $(dir $(shell command -v nvcc))..
all: a.o b.o
%.o: src/%.cu
\ttest -f $(TOOLKIT)/include/cuda_runtime.h
\tnvcc {" ".join(LIGHT)} -Iinclude -c $< -o $@
"""
# PyTorch's extension builder writes its variable into a ninja file in this way.
NINJA = f"""rule cuda
  depfile = $out.d
  deps = gcc
  command = $nvcc --generate-dependencies-with-compile --dependency-output $out.d $
    {" ".join(LIGHT)} -Iinclude -c $in -o $out
build a.o: cuda src/a.cu
"""


@pytest.fixture
def cudaenv(project):
    project.cudaenv("adopt", project.nvcc.parents[1])
    project.write({"CMakeLists.txt": CMAKE, "Makefile": MAKEFILE, "src/b.cu": OTHER_KERNEL})
    return project.cudaenv


def counts(cudaenv):
    stats = cudaenv.json("cache", "stats", "--zero")
    return stats["hits"]["direct"], stats["misses"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake(cudaenv, project, generator):
    """CMake's own test of the compiler is left out, as it takes longer than the build."""
    configure = f"cmake -Bbuild -G'{generator}' -DCMAKE_CUDA_COMPILER_FORCED=1"
    cudaenv("exec", "--compile-cache", "--", "sh", "-c", configure)
    cudaenv("cache", "stats", "--zero")
    build = ["exec", "--compile-cache", "--", "cmake", "--build", "build"]
    cudaenv(*build)
    cudaenv(*build, "--clean-first")
    assert counts(cudaenv) == (1, 1)
    project.write({"include/value.h": "#define VALUE 2\n"})
    cudaenv(*build)
    assert counts(cudaenv) == (0, 1)


def test_make_in_an_activated_shell_and_its_deactivation(cudaenv):
    script = """set -e; before=$(env | sort); eval "$(cudaenv env --compile-cache)"
        make; rm *.o; make; eval "$(cudaenv env --unset)"; test "$before" = "$(env | sort)" """
    cudaenv.shell(script)
    assert counts(cudaenv) == (2, 2)


def test_the_variable_that_pytorch_reads(cudaenv, project):
    project.write({"rules.ninja": NINJA})
    script = """set -e; (echo "nvcc = $PYTORCH_NVCC"; cat rules.ninja) >build.ninja
        ninja; ninja -t clean; ninja"""
    cudaenv("exec", "--compile-cache", "--", "sh", "-c", script)
    assert counts(cudaenv) == (1, 1)


def test_a_makefile_that_honours_nvcc(cudaenv, project, stand_ins, tmp_path):
    rule = f"a.ptx:\n\t$(NVCC) {stand_ins} -Iinclude -ptx src/a.cu\n"
    project.write({"Makefile": "NVCC ?= $(CUDA_HOME)/bin/nvcc\n" + rule})
    make = ["exec", "--compile-cache", "--", "make", "-B"]
    assert "notice" not in cudaenv(*make).stderr + cudaenv(*make).stderr
    assert counts(cudaenv) == (1, 1)
    cudaenv(*make, NVCC=project.nvcc)
    project.outcome()
    assert "without the launcher" in project.logged["reason"]
    (tmp_path / "other/bin").mkdir(parents=True)
    shutil.copy("/bin/true", tmp_path / "other/bin/nvcc")
    assert "unset NVCC" in cudaenv(*make, f"CUDA_HOME={tmp_path}/other").stderr


def test_nvcc_is_set_only_to_the_toolkit_that_a_build_would_find(cudaenv, project, tmp_path):
    (tmp_path / "other/bin").mkdir(parents=True)
    shutil.copy("/bin/true", tmp_path / "other/bin/nvcc")
    run = ["cache", "run", "--compile-cache", "--key=k", "--path=none", "--", "sh", "-c"]
    other = {"PATH": f"{tmp_path}/other/bin:{cudaenv.env['PATH']}"}
    homes = {"CUDA_HOME": project.nvcc.parents[1]}
    assert "[]" in cudaenv(*run, 'echo "[$NVCC]"; false', status=1, **other | homes).stdout
    script = 'echo "$NVCC"; cudaenv exec -- printenv NVCC; false'
    outer, inner = cudaenv(*run, script, status=1, **other).stdout.split()[-2:]
    assert outer != inner and "/launchers/" in outer and "/launchers/" in inner


def test_cmakes_old_findcuda(cudaenv, project, stand_ins):
    lists = f"""cmake_minimum_required(VERSION 3.10)
        project(example NONE)
        set(CMAKE_SIZEOF_VOID_P 8)
        set(CUDA_USE_STATIC_CUDA_RUNTIME OFF CACHE BOOL "")
        set(CUDA_HOST_COMPILER /usr/bin/g++ CACHE FILEPATH "")
        find_package(CUDA REQUIRED)
        cuda_include_directories({stand_ins[2:]} {project.folder}/include)
        cuda_compile_ptx(made src/a.cu)
        add_custom_target(example ALL DEPENDS ${{made}})"""
    project.write({"CMakeLists.txt": lists})
    script = "for folder in one two; do cmake -B$folder -GNinja && ninja -C$folder || exit; done"
    cudaenv("exec", "--compile-cache", "--", "sh", "-c", script)
    assert counts(cudaenv) == (1, 1)


def test_a_failed_cache_run_keeps_what_it_compiled_on_its_remote(cudaenv, project, tmp_path):
    (served := tmp_path / "served").mkdir()
    project.write({"src/b.cu": "broken"})
    run = ["exec", "--", "cudaenv", "cache", "run", "--compile-cache", f"--remote=file://{served}"]
    run += ["--key", "objects", "--path", "*.o", "--", "make"]
    cudaenv(*run, status=2)
    shutil.rmtree(cudaenv.home / "cache")
    project.write({"src/b.cu": KERNEL, "a.o": None})
    cudaenv(*run)
    assert counts(cudaenv) == (1, 1)
