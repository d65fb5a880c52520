"""Real toolkits for the compile cache's tests and benchmarks, installed once and kept."""

import functools
from pathlib import Path

from tests.support.program import Cudaenv
from tests.support.real import DATA, conda_client_variables


@functools.cache
def toolkit(release: str) -> Path:
    """The root of that release's compiler, from conda-forge. A path names a toolkit as it is."""
    if "/" in release:
        return Path(release)
    cudaenv = Cudaenv(DATA / "compile-toolkits", CUDAENV_SOURCES="conda")
    if not any(version.startswith(f"{release}.") for version in cudaenv.installed()):
        cudaenv.install(release, "--profile", "compiler", **conda_client_variables())
    return cudaenv.root(release)
