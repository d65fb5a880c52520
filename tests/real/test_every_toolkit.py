"""Installers, host compilers, companions and architectures, with the real files."""

import os
import shutil

import pytest

from tests.support import trees
from tests.support.installer import digest_of, make_run
from tests.support.program import ROOT, Cudaenv
from tests.support.real import compiler_mirror, conda_client_variables

HELLO = f'eval "$(cudaenv env 12.2)"; nvcc "{ROOT}/docs/hello.cu"; ./a.out'
CUDNN = """#include <cudnn.h>
#include <nccl.h>
#include <cstdio>
int main() { int nccl = 0; ncclGetVersion(&nccl); printf("%zu %d", cudnnGetVersion(), nccl); }"""


def test_a_host_compiler_is_installed_where_none_is_accepted(mirror, tmp_path):
    cudaenv = Cudaenv(tmp_path, CUDAENV_SOURCES="conda", **conda_client_variables())
    for name in ("sh", "rm", "dirname", "uname", "micromamba"):
        (cudaenv.bin / name).symlink_to(shutil.which(name))
    cudaenv.env |= {"PATH": cudaenv.bin, "CUDAENV_CONDA_CHANNEL": f"{mirror.url}/conda"}
    said = cudaenv.error("install", "12.2", "--profile", "compiler", "--host-compiler", "auto")
    assert "--host-compiler install" in said
    report = cudaenv.json("install", "12.2", "--profile", "compiler")["toolkits"][0]["selftest"]
    assert "conda-linux-gnu-g++" in report["host_compiler"]
    assert all(check["built"] for check in report["checks"])
    shutil.rmtree(cudaenv.home)


def test_a_run_of_the_real_files_installs_and_compiles(tmp_path):
    cudaenv = Cudaenv(tmp_path)
    for archive in (compiler_mirror() / "nvidia/cuda/redist").glob("*/*/*.tar.xz"):
        folder = tmp_path / "payload/builds" / archive.parts[-3]
        (folder / "targets/x86_64-linux").mkdir(parents=True)
        cudaenv.shell('tar -xf "$ARCHIVE" --strip-components=1', cwd=folder, ARCHIVE=archive)
        for name, link in (("include", "include"), ("lib", "lib64")):
            if (folder / name).exists():
                (folder / name).rename(folder / "targets/x86_64-linux" / name)
                (folder / link).symlink_to(f"targets/x86_64-linux/{name}")
    # As in the real ones, much comes before the toolkit, and the offsets pass 2 GiB.
    with open(tmp_path / "payload/builds/NVIDIA-Linux.run", "wb") as driver:
        driver.truncate(2100 * trees.MIB)
    file = make_run(tmp_path / "payload", tmp_path / "cuda_12.2.2_535_linux.run", "--nocomp")
    assert os.path.getsize(file) > 1 << 31
    cudaenv("install", "--from", file, "--sha256", digest_of(file))
    assert "Compiled with CUDA 12.2" in cudaenv.shell(HELLO)
    shutil.rmtree(tmp_path)


def test_cudnn_and_nccl_link(mirror, tmp_path):
    cudaenv = Cudaenv(tmp_path, CUDAENV_SOURCES="conda", **conda_client_variables())
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cudnn@9.10,nccl@2.26")
    trees.write(cudaenv.cwd, {"a.cu": CUDNN})
    said = cudaenv("exec", "--", "sh", "-c", "nvcc a.cu -lcudnn -lnccl && ./a.out").stdout
    assert said == "91002 22605"
    shutil.rmtree(cudaenv.home)


@pytest.mark.parametrize("version", ["12.2", "12.9", "13"])
def test_the_table_of_architectures_is_nvccs(homes, version):
    cudaenv = homes["conda"]
    listed = cudaenv("exec", version, "--", "nvcc", "--list-gpu-code").stdout.split()
    ours = set()
    for target in ("linux-x86_64", "linux-sbsa", "linux-aarch64"):
        ours.update(cudaenv.json("arch", version, "--target", target)["architectures"])
    assert set(listed) == {f"sm_{sm}" for sm in ours}
    flags = cudaenv("arch", version, "--only", "80,90a").stdout.split()
    cudaenv("exec", version, "--", "nvcc", *flags, "-c", ROOT / "docs/hello.cu")


def test_math_libraries_in_a_tree_of_their_own(homes, tmp_path):
    cudaenv, sdk = Cudaenv(tmp_path), tmp_path / "sdk"
    shutil.copytree(homes["conda"].root("12.2"), sdk / "cuda/12.2", True, copy_function=os.link)
    math = {"include/cublas_v2.h": "int blas();", "blas.cpp": "int blas() { return 7; }"}
    trees.write(sdk / "math_libs/12.2", math)
    cudaenv.shell(
        "mkdir lib64; g++ -shared -fPIC blas.cpp -o lib64/libcublas.so", cwd=sdk / "math_libs/12.2"
    )
    trees.write(cudaenv.cwd, {"a.cu": "#include <cublas_v2.h>\nint main() { return blas(); }"})
    cudaenv("adopt", sdk)
    cudaenv("exec", "--", "sh", "-c", "nvcc a.cu -lcublas && ./a.out", status=7)
