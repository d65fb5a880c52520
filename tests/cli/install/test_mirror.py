"""cudaenv mirror, with stand-in releases. tests/real/test_air_gap.py has real ones."""

import json
import shutil

import pytest

from tests.support import trees
from tests.support.program import FAULT_KINDS, Cudaenv
from tests.support.release import COMPILER, NVCC, archive_of, publish, publish_companion
from tests.support.server import Server
from tests.support.wheels import make_wheel, publish_locked

SMALL = ("--profile", "compiler")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my mirror"


@pytest.fixture
def site(tmp_path, folder):
    """A machine that has the mirror, and no conda or pip."""
    variables = {"CUDAENV_MIRROR": folder, "CUDAENV_TRUST_MIRROR": "1", "CUDAENV_SOURCES": None}
    return Cudaenv(tmp_path / "site", PATH=tmp_path / "site/bin", **variables)


def test_a_mirror_has_what_the_same_options_install(cudaenv, server, manifest, folder, site):
    publish_companion(server.folder, "cudnn", "9.8.0", "cudnn", {"cuda12": {"include/cudnn.h": ""}})
    options = ("12.2", *SMALL, "--with", "cudnn")
    (toolkit,) = cudaenv.json("mirror", folder, *options)["toolkits"]
    assert toolkit["size"] == toolkit["downloaded"] > 0 and cudaenv.installed() == {}
    assert trees.names(folder / "cuda/redist/libcublas") and not list(folder.glob(".*"))
    site.install(*options)
    assert site.installed() == {"12.2.2": sorted([*COMPILER, "cublas", "cudnn"])}
    said = site.error("install", "12.2", "--with", "cusolver")
    assert "lacks cuda/redist/libcusolver" in said and "add cusolver with 'cudaenv mirror'" in said


def test_a_mirror_grows_and_heals(cudaenv, server, manifest, folder, site):
    publish(server.folder, "11.8.0", cuda_nvcc={"bin/nvcc": NVCC})
    cudaenv("mirror", folder, "12.2", *SMALL)
    nvcc = archive_of(folder / "cuda/redist" / manifest.name, "cuda_nvcc")
    nvcc.write_bytes(nvcc.read_bytes()[:1000])
    assert "shorter than" in site.error("install", "12.2", *SMALL) and site.installed() == {}
    server.requests.clear()
    assert "replacing a damaged file" in cudaenv("mirror", folder, "12.2", "11.8", *SMALL).stderr
    assert len(server.asked(".tar.xz")) == len(server.asked("cuda_nvcc")) == 2
    site.install("11", "12", *SMALL)
    assert set(site.installed()) == {"11.8.0", "12.2.2"}
    assert "the mirror has 12.2.2 for linux-x86_64 from nvidia" in site.error("install", "13.0")


def test_a_download_resumes_and_an_unfinished_toolkit_is_not_listed(
    cudaenv, server, manifest, folder
):
    server.faults["cuda_nvcc"] = ["cut"]
    cudaenv.error("mirror", folder, "12.2", *SMALL, CUDAENV_RETRIES="0")
    assert not (folder / "cudaenv-mirror.json").exists() and not list(folder.rglob("cuda_nvcc*.xz"))
    cudaenv("mirror", folder, "12.2", *SMALL)
    assert server.asked("cuda_nvcc")[-1]["Range"] and not list(folder.glob(".*"))


def test_neither_side_takes_wrong_bytes(cudaenv, manifest, folder, site):
    assert "CUDAENV_TRUST_MIRROR=1" in cudaenv("mirror", folder, "12.2", *SMALL).stderr
    said = site.error("install", "12.2", *SMALL, CUDAENV_TRUST_MIRROR=None)
    assert "does not have the SHA-256 of NVIDIA's manifest" in said
    blas = archive_of(manifest, "libcublas")
    blas.write_bytes(bytes(blas.stat().st_size))
    assert "has the SHA-256" in cudaenv.error("mirror", folder, "12.2")
    assert not list(folder.rglob("libcublas*.xz"))


def test_several_platforms_and_a_lock(cudaenv, server, manifest, folder, site):
    linux = json.loads(manifest.read_text())
    windows = json.loads(publish(server.folder, platform="windows-x86_64").read_text())
    merged = {k: v | windows[k] if isinstance(v, dict) else v for k, v in linux.items()}
    manifest.write_text(json.dumps(merged))
    platforms = ["linux-x86_64", "windows-x86_64"]
    cudaenv("lock", "12.2", *SMALL, "--platform", ",".join(platforms))
    for options in (["--locked"], ["12.2", *SMALL, "--platform", ",".join(platforms)]):
        toolkits = cudaenv.json("mirror", folder, *options)["toolkits"]
        assert [each["platform"] for each in toolkits] == platforms
    shutil.copy(cudaenv.cwd / "cudaenv.lock", site.cwd)
    for platform in platforms:
        site.install("--locked", "--platform", platform, CUDAENV_TRUST_MIRROR=None)


def test_wheels_through_a_served_copy(cudaenv, server, manifest, folder, site):
    cudaenv("mirror", folder, "12.2", *SMALL)
    publish_locked(
        server.folder, cudaenv.cwd, {"nvcc": make_wheel("nvidia-cuda-nvcc", {"bin/nvcc": NVCC})}
    )
    cudaenv("mirror", folder, "--locked", CUDAENV_PYPI_INDEX=server.folder)
    shutil.copy(cudaenv.cwd / "cudaenv.lock", site.cwd)
    with Server(folder) as served:
        site.install("--locked", CUDAENV_MIRROR=served.url)
        plan = site.json("install", "latest", "--dry-run", CUDAENV_MIRROR=served.url)["toolkits"][0]
    assert (plan["version"], plan["source"]) == ("13.0.2", "pypi")
    assert plan["archives"][0]["url"].startswith(f"{served.url}/pypi/nvidia_")


@pytest.mark.parametrize(
    "text, words",
    [
        ('{"format": 1, "toolk', "not valid"),
        ('{"format": 1}', "damaged"),
        ('{"format": 2}', "later cudaenv"),
    ],
)
def test_a_bad_index_is_named_and_kept(cudaenv, manifest, folder, site, text, words):
    trees.write(folder, {"cudaenv-mirror.json": text})
    assert words in site.error("install", "13")
    assert words in cudaenv.error("mirror", folder, "12.2", *SMALL)
    assert (folder / "cudaenv-mirror.json").read_text() == text


def test_usage(cudaenv, manifest, folder):
    assert "mirror's folder" in cudaenv.error("mirror", "12.2", status=2)
    assert "only the gcc" in cudaenv.error(
        "mirror", folder, "12.2", "--host-compiler", "g++", status=2
    )
    folder.write_text("mine")
    assert str(folder) in cudaenv.error("mirror", folder, "12.2") and folder.read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_faults(cudaenv, manifest, folder, site, fault_library, kind):
    command = ("mirror", folder, "12.2", *SMALL)
    for _ in cudaenv.each_fault(fault_library, kind, *command, before=lambda: trees.remove(folder)):
        trees.remove(site.home)
        if not (folder / "cudaenv-mirror.json").exists():
            cudaenv(*command)
        site.install("12.2", *SMALL)


def test_a_mirror_without_its_index_is_named(site, folder):
    trees.write(folder, {"pypi/some.whl": ""})
    (folder / "cuda/redist").mkdir(parents=True)
    said = site.error("install", "13", "--source", "nvidia")
    assert said.count("cudaenv-mirror.json is missing") == 1 and "pypi is not used" in said
    shutil.rmtree(folder)
    assert "which does not exist" in site.error("install", "13", "--source", "nvidia")
