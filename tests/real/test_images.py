"""What goes into a container image, with NVIDIA's real libraries."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.program import Cudaenv
from tests.support.real import conda_client_variables

PROJECT = Path(__file__).parent / "project"
WORKS = "cuBLAS 12, NVRTC_SUCCESS\n"
COMPILE = 'nvcc "$P/libraries.cpp" -lcublas -lnvrtc -o app'


@pytest.fixture(scope="module")
def cudaenv(tmp_path_factory):
    """A home with real 12.2.2, in whose working folder `app` was built with only the headers."""
    folder = tmp_path_factory.mktemp("images")
    cudaenv = Cudaenv(folder, CUDAENV_SOURCES="conda", P=PROJECT)
    client = conda_client_variables()
    answer = cudaenv.json("install", "12.2", "--no-selftest", "--headers", "cublas,nvrtc", **client)
    assert answer["toolkits"][0]["downloaded"] < 100_000_000
    cudaenv.shell(f"cudaenv exec -- {COMPILE}")
    cudaenv.install("12.2", "--with", "cublas,nvrtc", **client)
    yield cudaenv
    shutil.rmtree(folder)


def test_a_bundle_is_all_that_a_minimal_root_needs(cudaenv, tmp_path):
    answer = cudaenv.json("bundle", "app", "-o", tmp_path / "cuda")
    names = {library["name"].split(".so")[0] for library in answer["libraries"]}
    assert names == {"libcublas", "libcublasLt", "libnvrtc", "libnvrtc-builtins"}
    assert "NVIDIA" in next(tmp_path.glob("cuda/licenses/cublas/*")).read_text(errors="replace")

    loaded = cudaenv.shell('ldd app "$LD_LIBRARY_PATH"/lib*', LD_LIBRARY_PATH=tmp_path / "cuda")
    for path in set(re.findall(r"(/\S+) \(0x", loaded)):
        if not path.startswith(str(tmp_path)):
            assert re.match(r"(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.)", Path(path).name)
            (tmp_path / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, tmp_path / path[1:])
    shutil.copy(cudaenv.cwd / "app", tmp_path)
    script = 'unshare --user --root "$ROOT" /app'
    assert cudaenv.shell(script, ROOT=tmp_path, LD_LIBRARY_PATH="/cuda") == WORKS
    shutil.rmtree(tmp_path)


def test_prefixes_work_with_cudaenv_and_its_home_gone(cudaenv, tmp_path):
    others = "cufft,curand,cusolver,cusparse,npp,nvjpeg,cufile,nvjitlink,nvtx"
    runtime = ("--profile", "runtime", "--without", others)
    cudaenv.install("12.2", "--offline", *runtime, "--prefix", tmp_path / "runtime")
    cudaenv.install("12.2", "--offline", "--prefix", tmp_path / "whole")
    hidden = cudaenv.home.rename(cudaenv.folder / "hidden")
    try:
        cudaenv.shell(COMPILE, cwd=tmp_path, PATH=f"{tmp_path}/whole/bin:/usr/bin:/bin")
        assert cudaenv.shell("./app", cwd=tmp_path, LD_LIBRARY_PATH="runtime/lib64") == WORKS
    finally:
        hidden.rename(cudaenv.home)
    shutil.rmtree(tmp_path)
