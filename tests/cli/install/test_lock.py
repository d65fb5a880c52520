"""cudaenv.lock."""

import json

import pytest

from tests.support import trees
from tests.support.release import COMPILER, publish, publish_companion


@pytest.fixture
def lock(cudaenv, server):
    windows = json.loads(
        publish(server.folder, platform="windows-x86_64", libcusolver=None).read_text()
    )
    manifest = publish(server.folder)
    both = json.loads(manifest.read_text())
    for name in both.keys() & windows.keys() - {"release_date", "release_label"}:
        both[name] |= windows[name]
    manifest.write_text(json.dumps(both))
    said = cudaenv(
        "lock", "12.2", "--profile", "compiler", "--with", "cublas", "--without", "static"
    )
    assert "leaving out linux-sbsa" in said.stderr
    return cudaenv.cwd / "cudaenv.lock"


def test_exactly_what_is_locked_is_installed(cudaenv, lock, server):
    cudaenv.install("12.2", "--with", "cusolver")
    (server.folder / "cuda/redist/redistrib_12.2.2.json").unlink()
    trees.remove(cudaenv.home / "manifests")
    (cudaenv.cwd / "below").mkdir()
    cudaenv.install("--locked", cwd=cudaenv.cwd / "below")
    assert cudaenv.installed() == {"12.2.2": sorted([*COMPILER, "cublas"])}
    assert not (cudaenv.root() / "lib64/libcublas_static.a").exists()
    cudaenv.install("--locked", "--platform", "windows-x86_64")
    assert "127.0.0.1" not in lock.read_text()


def test_an_installed_toolkit_is_locked_as_it_is(cudaenv, lock, server):
    publish_companion(server.folder, "cudnn", "9.8.0", "cudnn", {"cuda12": {"include/cudnn.h": ""}})
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cusolver,cudnn@9.8")
    linux, windows = cudaenv.json("lock")["toolkits"]
    assert linux["components"] == cudaenv.installed()["12.2.2"]
    assert windows["components"] == sorted([*COMPILER, "cublas"])
    assert not cudaenv.json("install", "--locked", "--no-selftest")["toolkits"][0]["changed"]


def test_anything_else_fails(cudaenv, lock, server):
    assert "nothing for linux-sbsa" in cudaenv.error("install", "--locked", "--platform=linux-sbsa")
    assert "asks for 12.4" in cudaenv.error("install", "12.4", "--locked")
    cudaenv.error("install", "--locked", "--with", "cufft", status=2)
    trees.write(cudaenv.cwd, {".cuda-version": "11.8"})
    assert ".cuda-version asks for 11.8" in cudaenv.error("install", "--locked")
    assert "no cudaenv.lock" in cudaenv.error("install", "--locked", cwd=cudaenv.bin)
    for archive in server.folder.glob("cuda/redist/cuda_cccl/*/*"):
        trees.flip_bit(archive, 100)
    assert "SHA-256" in cudaenv.error("install", "12.2", "--locked")
    assert cudaenv.installed() == {}


def test_a_lock_as_windows_saves_it_reads_as_a_clean_one(cudaenv, lock):
    clean = cudaenv.json("install", "--locked", "--dry-run")
    lock.write_text("\ufeff" + lock.read_text().replace("\n", " # why\r\n\r\n"), newline="")
    assert cudaenv.json("install", "--locked", "--dry-run") == clean


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda text: f"<<<<<<< ours\n{text}".encode(), "merge conflict"),
        (lambda text: text.replace("format 1", "format 2").encode(), "later cudaenv"),
        (lambda text: text[: text.rindex("archive ")].encode(), "cut short"),
        (lambda text: text.replace(" cuda_nvcc/", " $(touch)/").encode(), "line 6"),
        (lambda text: b"", "cut short"),
        (lambda text: b"#" * 2_000_000, "limit"),
    ],
)
def test_a_spoilt_lock_names_the_cause(cudaenv, lock, spoil, words):
    lock.write_bytes(spoil(lock.read_text()))
    assert words in cudaenv.error("install", "--locked")


def test_available_shows_releases_newer_than_the_catalog(cudaenv, server):
    publish(server.folder, "14.1.0")
    versions = [each["version"] for each in cudaenv.json("list", "--available")["releases"]]
    assert (versions[0], versions[-1]) == ("11.0.1", "14.1.0")
    assert "14.1.0" not in cudaenv("list", "--available", "--offline").stdout


@pytest.mark.parametrize("version", [(), ("12.2",)])
def test_locking_again_keeps_the_choices(cudaenv, lock, version):
    before = lock.read_text()
    cudaenv("lock", *version)
    assert lock.read_text() == before
