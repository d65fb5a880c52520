"""The gcc that an install gets by itself. tests/runner/test_debian_root.py has the real one."""

import pytest

from tests.support.release import COMPONENTS, publish

GCC = 'echo "gcc version {}.1.0" >&2'
CLIENT = f"""while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && cd "$2/bin" && echo '#!/bin/sh\n{GCC.format(9)}' >x86_64-conda-linux-gnu-g++
chmod +x ./*"""


@pytest.fixture(autouse=True)
def too_new(cudaenv, server):
    """A toolkit that accepts none of this machine's compilers."""
    limits = "#if __GNUC__ > 9\n#if (__clang_major__ >= 4) || (__clang_major__ < 3)\n"
    publish(
        server.folder, cuda_nvcc=COMPONENTS["cuda_nvcc"] | {"include/crt/host_config.h": limits}
    )


def test_it_is_installed_once_and_used(cudaenv):
    cudaenv.add_program("micromamba", CLIENT)
    assert "so cudaenv gets a gcc" in cudaenv("install", "12.2").stderr
    assert cudaenv.json("env")["variables"]["CUDAHOSTCXX"].startswith(str(cudaenv.home))
    assert "gets a gcc" not in cudaenv.install("12.2").stderr


@pytest.mark.parametrize(
    "options, variables", [(("--host-compiler", "auto"), {}), ((), {"CUDAHOSTCXX": "g++"})]
)
def test_the_users_choice_stands(cudaenv, options, variables):
    cudaenv.add_program("micromamba", CLIENT)
    cudaenv.install("12.2", *options, **variables)
    assert not (cudaenv.home / "compilers").exists()


def test_the_toolkit_stays_when_no_gcc_can_be_had(cudaenv):
    assert "there is no micromamba" in cudaenv.install("12.2").stderr
    assert list(cudaenv.installed()) == ["12.2.2"]
