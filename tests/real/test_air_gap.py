"""A mirror of real CUDA from each source installs with no network, conda or pip."""

import shutil
import subprocess

import pytest

from tests.support.program import PROGRAM, ROOT, Cudaenv, finish
from tests.support.real import conda_client_variables
from tests.support.server import Server
from tests.support.wheels import real_index

NO_NETWORK = ["unshare", "--user", "--net"]
SMALL = ("--profile", "compiler")

pytestmark = pytest.mark.skipif(
    subprocess.run([*NO_NETWORK, "true"], capture_output=True).returncode != 0,
    reason="this machine allows no network namespace",
)


@pytest.fixture
def site(tmp_path):
    """Its PATH has no package manager, and no compiler."""
    program = Cudaenv(tmp_path / "site", CUDAENV_MIRROR=tmp_path / "mirror", CUDAENV_SOURCES=None)
    yield program
    shutil.rmtree(tmp_path)


def install_without_network(site, *arguments, **variables):
    command = [shutil.which("unshare"), *NO_NETWORK[1:], PROGRAM, "--json", "install", *arguments]
    finish(site.spawn([*command, "--no-selftest"], PATH=site.bin, **variables))


@pytest.mark.parametrize(
    "source, release", [("nvidia", "12.2.2"), ("conda", "12.2.2"), ("pypi", "13.0.2")]
)
def test_each_source(mirror, site, tmp_path, source, release):
    # The stand-in for NVIDIA's server has NVIDIA's files in archives of our own.
    trust = {"CUDAENV_TRUST_MIRROR": "1"} if source == "nvidia" else {}
    with Server(real_index("linux-x86_64")) as index:
        online = Cudaenv(
            tmp_path / "online",
            CUDAENV_MIRROR=f"{mirror.url}/nvidia",
            CUDAENV_CONDA_CHANNEL=f"{mirror.url}/conda",
            CUDAENV_PYPI_INDEX=index.url,
        )
        online("mirror", tmp_path / "mirror", release, "--source", source, *SMALL, **trust)
    install_without_network(site, release.split(".")[0], *SMALL, **trust)
    current = site.json("current")
    assert (current["version"], current["source"]) == (release, source)
    assert "Cuda compilation tools" in site("exec", "--", "nvcc", "--version").stdout


def test_with_the_host_compiler(site, tmp_path):
    options = ("12.2", *SMALL, "--host-compiler", "install")
    online = Cudaenv(tmp_path / "online", CUDAENV_SOURCES="conda")
    online("mirror", tmp_path / "mirror", *options, **conda_client_variables())
    install_without_network(site, *options)
    (compiler,) = site.home.glob("compilers/*/bin/*-g++")
    source = ROOT / "docs/hello.cu"
    site("exec", "--", "nvcc", source, "-o", "hello", CUDAHOSTCXX=compiler)
    assert b"conda-forge gcc 12" in (site.cwd / "hello").read_bytes()
    assert b"placehold" not in (site.cwd / "hello").read_bytes()
    assert site("exec", "--", "./hello", status=None).returncode in (0, 1)
