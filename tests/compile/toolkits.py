"""Real toolkits for the compile cache's tests and benchmarks, installed once and kept."""

import functools
import os
from pathlib import Path

from tests.support.program import Cudaenv
from tests.support.real import DATA, conda_client_variables

WHEELS_ONLY = {"13.5"}


@functools.cache
def toolkit(release: str) -> Path:
    """The root of that release's compiler. A path names a toolkit as it is."""
    if "/" in release:
        return Path(release)
    source = "pypi" if release in WHEELS_ONLY else "conda"
    cudaenv = Cudaenv(DATA / "compile-toolkits", CUDAENV_SOURCES=source)
    if not any(version.startswith(f"{release}.") for version in cudaenv.installed()):
        pip = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
        cudaenv.install(release, "--profile", "compiler", **conda_client_variables() | pip)
    # This gives its stand-ins to a toolkit that an earlier version of the tests has kept.
    cudaenv("exec", release, "--compile-cache", "--", "true")
    return cudaenv.root(release)


@functools.cache
def toolkit_with_libraries(release: str) -> Path:
    """The same with the libraries that real projects need, in a home of its own."""
    if "/" in release:
        return Path(release)
    cudaenv = Cudaenv(DATA / "bench-toolkits", CUDAENV_SOURCES="conda")
    parts = ["--profile", "compiler", "--with", "cublas,cusparse,cusolver,curand"]
    cudaenv.install(release, *parts, **conda_client_variables())
    return cudaenv.root(release)
