"""Parts that come from another source, and the tools that a developer adds to a lock's tree."""

import json

import pytest

from tests.support import trees
from tests.support.release import COMPILER, NVCC, publish
from tests.support.wheels import make_wheel, publish_locked

TOOLS = {
    "cuda_gdb": {"bin/cuda-gdb": "#!/bin/sh\necho gdb"},
    "cuda_cuobjdump": {"bin/cuobjdump": "#!/bin/sh\necho dump"},
    "cuda_nvprof": {"bin/nvprof": "#!/bin/sh"},
    "cuda_cupti": {"include/cupti.h": ""},
}


def planned(cudaenv, *arguments, sources):
    """The release, and the file of each component."""
    plan = cudaenv.json("install", *arguments, "--dry-run", CUDAENV_SOURCES=sources)["toolkits"][0]
    return plan["version"], {each["component"]: each["file"] for each in plan["archives"]}


@pytest.mark.parametrize(
    "release, part, sources, file",
    [
        ("13.0.3", "cuobjdump", "pypi,conda", "cuda-cuobjdump-13.0.85"),
        ("13.0.3", "cuobjdump", "pypi", "nvidia_cuda_cuobjdump-13.2."),
        ("13.0.3", "gdb", "pypi,conda", "cuda-gdb-13.1."),
        ("13.2.1", "cuxxfilt", "pypi,conda", "cuda-cuxxfilt-13.2."),
        ("13.0.3", "sanitizer", "pypi", "nvidia_cuda_sanitizer_api-13.4.92"),
        ("13.0.2", "cupti", "conda,pypi", "nvidia_cuda_cupti-13.0."),
        ("12.8.1", "gdb", "conda", "cuda-gdb-12.9."),
    ],
)
def test_a_part_comes_from_the_nearest_release_that_suits(cudaenv, release, part, sources, file):
    version, files = planned(
        cudaenv, release, "--profile", "compiler", "--with", part, sources=sources
    )
    assert version == release and file in files[part]
    assert part != "gdb" or {"cuobjdump", "nvdisasm"} <= files.keys()


def test_a_profile_is_completed_but_a_lock_gets_only_what_is_named(cudaenv):
    _, files = planned(cudaenv, "13.0.3", sources="pypi,conda")
    assert files["cuobjdump"].endswith(".conda") and "tileiras" not in files
    arguments = ("lock", "13.0.3", "--platform", "linux-x86_64")
    cudaenv(*arguments, CUDAENV_SOURCES="pypi,conda")
    assert ".conda" not in (cudaenv.cwd / "cudaenv.lock").read_text()
    cudaenv(*arguments, "--with", "nvdisasm", CUDAENV_SOURCES="pypi,conda")
    cudaenv(*arguments, "--without", "npp", CUDAENV_SOURCES="pypi")
    assert (cudaenv.cwd / "cudaenv.lock").read_text().count(".conda") == 1


@pytest.mark.parametrize(
    "release, part, sources, words",
    [
        ("13.0.3", "gdb", "pypi", "the source conda has gdb, so add it to CUDAENV_SOURCES"),
        ("13.5.1", "gdb", "pypi,conda", "the source nvidia has every part of a release, so add"),
        ("13.5.1", "npp", "pypi,conda", "CUDA 13.5.0 has it"),
        ("13.0.3", "nsys", "pypi,nvidia", "nvidia has every part of a release, but failed"),
    ],
)
def test_the_error_says_where_to_get_it(cudaenv, release, part, sources, words):
    said = cudaenv.error("install", release, "--with", part, "--dry-run", CUDAENV_SOURCES=sources)
    assert words in said


def test_the_conda_client_gets_each_minor_release_apart(cudaenv):
    cudaenv.add_program("micromamba", 'echo "$@" >>"$HOME/asked"')
    options = ("--profile", "compiler", "--with", "gdb", "--source", "conda")
    cudaenv.error("install", "12.8.1", *options)
    compiler, debugger = (cudaenv.folder / "user/asked").read_text().splitlines()[:2]
    assert "cuda-nvcc-tools==12.8" in compiler and "cuda-gdb" not in compiler
    assert "cuda-gdb==12.9" in debugger


def test_adding_a_part_stays_within_the_installed_release(cudaenv, server):
    publish(server.folder, "12.2.1")
    cudaenv.install("12.2.1", "--profile", "compiler")
    publish(server.folder, "12.2.2")
    cudaenv.install("12.2", "--with", "cublas")
    cudaenv.install("12", "--with", "cusolver")
    assert cudaenv.installed() == {"12.2.1": sorted([*COMPILER, "cublas", "cusolver"])}


@pytest.fixture
def wheels(cudaenv, server):
    """A lock of stand-in wheels, whose release NVIDIA's stand-in has too."""
    nvcc = make_wheel("nvidia-cuda-nvcc", {"bin/nvcc": NVCC})
    publish_locked(server.folder / "simple", cudaenv.cwd, {"nvcc": nvcc})
    publish(server.folder, "13.0.2", **TOOLS)
    cudaenv.env |= {"CUDAENV_PYPI_INDEX": f"{server.url}/simple"}


def test_a_toolkit_whose_source_is_not_allowed_borrows_and_keeps_the_part(cudaenv, wheels):
    prefix = ("--prefix", cudaenv.folder / "copy")
    cudaenv.install("--locked", *prefix)
    (cudaenv.cwd / "cudaenv.lock").unlink()
    cudaenv.install("13.0", "--with", "cublas", *prefix)
    (toolkit,) = cudaenv.json("install", "13.0", "--no-selftest", "--with", "gdb", *prefix)[
        "toolkits"
    ]
    assert toolkit["source"] == "pypi"
    assert toolkit["components"] == ["cublas", "cuobjdump", "gdb", "nvcc"]


def test_a_package_that_the_catalog_lacks_is_not_the_part_that_is_asked_for(cudaenv, server):
    nvcc, empty = make_wheel("nvidia-cuda-nvcc", {"bin/nvcc": NVCC}), make_wheel("cuxxfilt", {})
    publish_locked(server.folder / "simple", cudaenv.cwd, {"nvcc": nvcc, "cuxxfilt": empty})
    cudaenv.env |= {"CUDAENV_PYPI_INDEX": f"{server.url}/simple", "CUDAENV_SOURCES": "pypi"}
    prefix = ("--prefix", cudaenv.folder / "copy")
    cudaenv.install("--locked", *prefix)
    (cudaenv.cwd / "cudaenv.lock").unlink()
    said = cudaenv.error("install", "13.0", "--with", "cuxxfilt", "--dry-run", *prefix)
    assert "the source conda has cuxxfilt" in said


def test_a_lender_that_fails_gives_way_to_the_next(cudaenv, server, wheels):
    variables = {"CUDAENV_SOURCES": "conda,nvidia", "CUDAENV_CONDA_CHANNEL": server.url}
    said = cudaenv.install("--with", "cuobjdump", **variables).stderr
    assert "taking no parts from conda" in said
    assert cudaenv("exec", "--", "cuobjdump").stdout == "dump\n"


@pytest.mark.parametrize("arguments", [(), ("--locked",), ("13.0",)], ids=str)
def test_a_developer_adds_a_debugger_without_changing_the_lock(cudaenv, wheels, arguments):
    cudaenv.install("--locked")
    before, root = trees.snapshot(cudaenv.cwd), cudaenv.root("13.0")
    build = ("cache", "run", "--key", "k-{cuda}", "--path", "../out", "--", "touch", "../out")
    cudaenv(*build)
    cudaenv.install(*arguments, "--with", "gdb")
    assert trees.snapshot(cudaenv.cwd) == before and cudaenv.root("13.0") == root
    assert "cache-hit=true" in cudaenv(*build).stdout

    cudaenv.install("--locked")
    cudaenv("gc")
    (root / "bin/cuda-gdb").unlink()
    cudaenv("verify", "--repair")
    assert cudaenv("exec", "--", "cuda-gdb").stdout == "gdb\n"
    cudaenv.install(*arguments, "--without", "gdb")
    record = json.loads((root / ".cudaenv/toolkit.json").read_text())
    assert [each["component"] for each in record["archives"]] == ["nvcc", "cuobjdump"]


def test_what_builds_would_find_belongs_in_the_lock(cudaenv, wheels):
    cudaenv.install("--locked")
    said = cudaenv.error("install", "--locked", "--with", "gdb,cublas", status=2)
    assert "'cudaenv lock' changes the lock" in said
    assert "lock --with cupti" in cudaenv.error("install", "--with", "nvprof", status=2)
    assert cudaenv.installed() == {"13.0.2": ["nvcc"]}
