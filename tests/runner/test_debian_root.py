"""Each way of getting the program works on a machine that has next to nothing."""

import os
import shutil
import ssl

import pytest

from tests.runner.debian import ACTION, WAYS, new_root
from tests.support.job import VERSION
from tests.support.program import PROGRAM, ROOT
from tests.support.real import compiler_mirror
from tests.support.server import Server

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root")

MAIN_JOB = """cudaenv install 12.2 --profile compiler --no-selftest; eval "$(cudaenv env 12.2)"
build() { cudaenv cache run --key 'v-{cuda}' --path out -- sh -c 'nvcc --version >out'; }
build; rm out; build | grep cache-hit=true; cat out"""


@pytest.fixture
def inside(tmp_path):
    with new_root(tmp_path) as run:
        yield run


@pytest.mark.parametrize("way", WAYS)
def test_the_release_does_the_main_job(way, inside, published):
    with Server(compiler_mirror()) as mirror:
        said = inside(
            f"if command -v cc || command -v make; then exit 1; fi\n{WAYS[way]}\n{MAIN_JOB}",
            CUDAENV_RELEASE_URL=published.url,
            CUDAENV_SOURCES="conda",
            CUDAENV_CONDA_CHANNEL=f"{mirror.url}/conda",
        )
    assert "release 12.2" in said and "from source" not in said


def test_the_action_builds_with_only_the_build_packages_whatever_the_job_has_set(inside):
    job = {"CC": "aarch64-linux-gnu-gcc", "CFLAGS": "--wrong", "PKG_CONFIG_LIBDIR": "/none"}
    said = inside(f"{ACTION}\ncudaenv --version; ls /usr/bin", **job).splitlines()
    assert f"cudaenv {VERSION}" in said and "gcc" in said
    assert not {"cmake", "ninja", "git", "pytest", "g++"} & set(said)


TRIXIE = "g++,libarchive13t64,libcurl4t64,libdeflate0,libjansson4,libsqlite3-0"


@pytest.mark.skipif(
    not os.environ.get("CUDAENV_TEST_DEBIAN_13"),
    reason="it takes minutes; CUDAENV_TEST_DEBIAN_13=1 runs it",
)
def test_cuda_12_8_builds_with_the_glibc_of_debian_13(tmp_path):
    with new_root(tmp_path, "debian-13", "trixie", TRIXIE) as inside:
        for file in (PROGRAM, shutil.which("micromamba"), ROOT / "docs/hello.cu"):
            shutil.copy(file, tmp_path / "root/usr/local/bin")
        shutil.copy(ssl.get_default_verify_paths().cafile, tmp_path / "root/site.pem")
        site = {"CUDAENV_SOURCES": "conda", "MAMBA_SSL_VERIFY": "/site.pem", "CI": "true"}
        said = inside("cudaenv install 12.8 --profile compiler", **site)
        assert "glibc 2.41 break CUDA before 13.0, so cudaenv gets a gcc" in said
        assert " 0 failed" in said
        inside('eval "$(cudaenv env)"; nvcc /usr/local/bin/hello.cu; cudaenv doctor', **site)
        assert "gets a gcc" not in inside("cudaenv install 12.8 --no-selftest", **site)
