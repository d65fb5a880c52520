import shutil

import pytest

from tests.support.program import Cudaenv
from tests.support.real import compiler_mirror, conda_client_variables
from tests.support.server import Server


@pytest.fixture(scope="session")
def mirror():
    with Server(compiler_mirror()) as server:
        yield server


@pytest.fixture(scope="session")
def homes(mirror, tmp_path_factory):
    """Real 12.2.2 from each mirror. Newer releases, through micromamba, stand beside conda's."""
    folder = tmp_path_factory.mktemp("real")
    nvidia = Cudaenv(folder / "with space", CUDAENV_MIRROR=f"{mirror.url}/nvidia")
    nvidia.install("12.2", "--profile", "compiler", CUDAENV_TRUST_MIRROR="1")
    conda = Cudaenv(folder / "conda", CUDAENV_SOURCES="conda")
    conda.install("12.2", "--profile", "compiler", CUDAENV_CONDA_CHANNEL=f"{mirror.url}/conda")
    conda.install("12.9", "13", "--profile", "compiler", **conda_client_variables())
    yield {"nvidia": nvidia, "conda": conda}
    shutil.rmtree(folder)
