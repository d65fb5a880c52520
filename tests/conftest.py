import ctypes
import os
import signal
import subprocess

import pytest

from tests.support.cache import Cache
from tests.support.program import ROOT, Cudaenv
from tests.support.server import Server


def pytest_configure():
    """A shell starts background jobs with these ignored, and the programs would inherit that."""
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup():
    """Root hides permission faults, so the programs that tests start get none of its powers."""
    set_securebits, no_root = 28, 1
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(set_securebits, no_root, 0, 0, 0) != 0:
        print("note: running with root's powers, which could not be dropped")


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "served") as running:
        yield running


@pytest.fixture
def cudaenv(tmp_path, server):
    """The program with an empty home, aimed at the test's own server and nothing else."""
    return Cudaenv(tmp_path, CUDAENV_MIRROR=server.url, CUDAENV_TRUST_MIRROR="1")


@pytest.fixture
def cache(cudaenv):
    return Cache(cudaenv)


def shared_library(factory, source, name):
    library = factory.mktemp("library") / name
    command = ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library]
    subprocess.run([*command, ROOT / "tests/support" / source, "-ldl"], check=True)
    return library


@pytest.fixture(scope="session")
def fault_library(tmp_path_factory):
    return shared_library(tmp_path_factory, "faults.c", "faults.so")


@pytest.fixture(scope="session")
def driver_library(tmp_path_factory):
    return shared_library(tmp_path_factory, "driver.c", "libcuda.so.1")
