import pytest

from tests.support.release import publish


@pytest.fixture
def manifest(server):
    return publish(server.folder)


@pytest.fixture
def toolkit(cudaenv, manifest):
    """The root of an installed stand-in 12.2.2 with the compiler profile."""
    cudaenv.install("12.2", "--profile", "compiler")
    return cudaenv.root()
