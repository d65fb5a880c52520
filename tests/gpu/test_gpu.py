"""Real CUDA 12.2 on a real GPU. Set CUDAENV_TEST_MIRROR to make-mirror's nvidia/ folder where
micromamba cannot make one."""

import os
import subprocess

import pytest

from tests.support.program import ROOT, Cudaenv
from tests.support.real import compiler_mirror

KERNELS = ROOT / "selftest-kernels"
# One slip in the device code of each check.
SLIPS = {
    "single_precision double_precision": ("arithmetic.cuh", "T(3)", "T(3.0001)"),
    "shared_memory": ("warps.cuh", "block_size - 1 - threadIdx.x", "threadIdx.x"),
    "warp_shuffles": ("warps.cuh", "distance < 32", "distance < 16"),
    "atomics": ("atomics.cuh", "atomicAdd(&counts[value % bins], 1)", "counts[value % bins]++"),
    "tensor_cores": ("tensor_cores.cu", "mem_row_major", "mem_col_major"),
    "thrust": ("cccl.cu", "first + count", "first + count - 1"),
    "cub": ("cccl.cu", "threadIdx.x == 0", "threadIdx.x == 1"),
    "separate_compilation": ("separate_callee.cu", "n + 1", "n - 1"),
    "ptx_jit": ("ptx_jit.cu", "__popc", "__clz"),
}


@pytest.fixture(scope="module")
def cudaenv(tmp_path_factory):
    mirror = os.environ.get("CUDAENV_TEST_MIRROR") or compiler_mirror() / "nvidia"
    inherited = ("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")
    program = Cudaenv(
        tmp_path_factory.mktemp("gpu"),
        CUDAENV_MIRROR=os.path.abspath(mirror),
        CUDAENV_TRUST_MIRROR="1",
        **{name: os.environ.get(name) for name in inherited},
    )
    print(program("install", "12.2", "--profile", "compiler", "--require-gpu").stderr)
    return program


def test_the_host_compiler_is_one_that_the_toolkit_accepts(cudaenv):
    default = int(subprocess.check_output(["/usr/bin/gcc", "-dumpversion"]).split(b".")[0])
    exported = cudaenv.json("env")["variables"].get("CUDAHOSTCXX")
    print(f"default gcc: {default}; exported: {exported}")
    assert bool(exported) == (default > 12)


def test_plain_nvcc_builds_a_kernel_that_runs(cudaenv):
    script = 'eval "$(cudaenv env 12.2)"; nvcc "$SOURCE" && ./a.out'
    assert "GPU thread 3" in cudaenv.shell(script, SOURCE=ROOT / "docs/hello.cu")


def test_cmake_builds_with_the_exported_compiler(cudaenv):
    script = 'eval "$(cudaenv env 12.2)"; cmake -S "$P" -B b && make -C b && b/version'
    variables = {
        "P": ROOT / "tests/real/project",
        "PATH": f"{cudaenv.env['PATH']}:{os.environ['PATH']}",
    }
    assert "12.2 cudaSuccess" in cudaenv.shell(script, **variables)


def test_every_kernel_passes(cudaenv):
    said = cudaenv("selftest", "--require-gpu").stdout
    print(said)
    assert all(f"passed   {check} " in said for checks in SLIPS for check in checks.split())


def test_arch_and_doctor_agree_with_the_driver(cudaenv):
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    present = sorted(set(subprocess.check_output(query, text=True).replace(".", "").split()))
    print(cudaenv("arch", "--native").stdout)
    assert cudaenv.json("arch", "--native")["architectures"] == present
    said = cudaenv.shell('eval "$(cudaenv env)"; cudaenv doctor')
    print(said)
    assert all(f"ok       {check} " in said for check in ("driver", "gpu", "path", "files"))


@pytest.mark.skipif(not os.path.exists("/usr/local/cuda"), reason="there is no /usr/local/cuda")
def test_an_adopted_toolkit_passes_every_check(tmp_path):
    inherited = {name: os.environ.get(name) for name in ("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")}
    cudaenv = Cudaenv(tmp_path, **inherited)
    print(cudaenv("adopt", "/usr/local/cuda").stderr)
    said = cudaenv.shell(
        'set -e; eval "$(cudaenv env)"; cudaenv selftest --require-gpu; cudaenv doctor'
    )
    print(said)
    assert "0 failed, 0 skipped" in said and "passed   cusolver " in said


def test_every_wrong_kernel_fails(cudaenv, tmp_path):
    for name, right, wrong in SLIPS.values():
        text = (tmp_path / name if (tmp_path / name).exists() else KERNELS / name).read_text()
        assert text.count(right) == 1
        (tmp_path / name).write_text(text.replace(right, wrong))
    result = cudaenv("selftest", "--kernels", tmp_path, status=1)
    print(result.stdout, result.stderr)
    for check in " ".join(SLIPS).split():
        line = next(line for line in result.stdout.splitlines() if f" {check} " in line)
        assert "failed" in line and "wrong result" in line


def test_a_preset_compiler_that_is_too_new_ends_with_its_cure(cudaenv, tmp_path):
    if int(subprocess.check_output(["/usr/bin/g++", "-dumpversion"]).split(b".")[0]) <= 12:
        pytest.skip("CUDA 12.2 accepts this machine's g++")
    inherited = {name: value for name, value in cudaenv.env.items() if name != "CUDAENV_HOME"}
    preset = Cudaenv(tmp_path, **inherited, CUDAHOSTCXX="/usr/bin/g++")
    said = preset.error("install", "12.2", "--profile", "compiler", "--require-gpu")
    command = said.splitlines()[-1].split(": ")[-1]
    print(said, preset.shell(f"{command} --require-gpu 2>&1"))
    assert preset.json("selftest", "--quick")["passed"] >= 5


@pytest.mark.parametrize("flag", ["-rdc=false", "-rdc=true"])
def test_kernels_from_the_compile_cache_run_in_another_checkout(cudaenv, tmp_path, flag):
    """The second checkout reuses cicc's output, with its own module id in the kernel's name."""
    source = """#include <cstdio>
        int first() { return 0; }
        namespace { __device__ int base = 40; __global__ void k(int n) { printf("%d", base + n); } }
        int main() { k<<<1, 1>>>(2); return cudaDeviceSynchronize(); }"""
    script = f"nvcc {flag} -arch=sm_80 -c a.cu && nvcc {flag} -arch=sm_80 a.o && ./a.out"
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.cu").write_text(source)
        cudaenv("cache", "stats", "--zero")
        command = ["exec", "12.2", "--compile-cache", "--", "sh", "-c", script]
        assert cudaenv(*command, cwd=tmp_path / name).stdout == "42"
    assert cudaenv.json("cache", "stats", "--files")["files"][0]["layer"] == "steps"


@pytest.mark.parametrize("flag", ["-rdc=false", "-rdc=true"])
def test_kernels_from_behind_nvcc_run(cudaenv, tmp_path, flag):
    """Both sources have a kernel of one name, and one has no external symbol to take an id from."""
    kernel = """#include <cstdio>
        namespace {{ __device__ int base = {}; __global__ void k() {{ printf("%d", base); }} }}
        """
    launch = "k<<<1, 1>>>(); return cudaDeviceSynchronize();"
    sources = {
        "a.cu": kernel.format(4) + f"template <int> int f() {{ {launch} }} template int f<0>();",
        "b.cu": kernel.format(2) + f"template <int> int f(); int main() {{ f<0>(); {launch} }}",
    }
    script = f'"$CUDA_HOME/bin/nvcc" {flag} -arch=sm_80 a.cu b.cu && ./a.out'
    for name, start in (("one", ""), ("two", "// Every line moves.\n")):
        (tmp_path / name).mkdir()
        for file, text in sources.items():
            (tmp_path / name / file).write_text(start + text)
        cudaenv("cache", "stats", "--zero")
        command = ["exec", "12.2", "--compile-cache", "--", "sh", "-c", script]
        assert cudaenv(*command, cwd=tmp_path / name).stdout == "42"
    files = cudaenv.json("cache", "stats", "--files")["files"]
    assert [each["layer"] for each in files] == ["steps", "steps"]
