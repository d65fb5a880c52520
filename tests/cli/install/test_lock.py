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


def test_a_lock_gains_what_is_installed(cudaenv, lock, server):
    publish_companion(server.folder, "cudnn", "9.8.0", "cudnn", {"cuda12": {"include/cudnn.h": ""}})
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cusolver,cudnn@9.8")
    linux, windows = cudaenv.json("lock")["toolkits"]
    assert linux["components"] == cudaenv.installed()["12.2.2"]
    assert windows["components"] == sorted([*COMPILER, "cublas"])
    assert lock.read_text().count(" without-static\n") > 2


def test_an_installed_toolkit_is_locked_as_it_is(cudaenv, toolkit):
    cudaenv("lock")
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
    spoilt = lock.read_bytes()
    assert words in cudaenv.error("install", "--locked")
    assert words in cudaenv.error("lock", "12.2", "--profile", "full")
    assert lock.read_bytes() == spoilt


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


def components(answer):
    return {each["platform"]: each["components"] for each in answer["toolkits"]}


def test_an_edit_changes_only_its_own_lines(cudaenv, lock, server):
    publish(server.folder, "12.4.1")
    text = lock.read_text().replace("archive cccl 1.2.3", "# our fix\narchive cccl 1.2.3-fixed", 1)
    lock.write_text(text.replace("release 12.2.2", "release 12.2.2 # for the cluster"))
    before = lock.read_text().splitlines()
    cudaenv("lock", "--with", "nsight_compute", CUDAENV_VERSION="12.4", CUDAENV_SOURCES="conda")
    after = lock.read_text().splitlines()
    changed = {" ".join(line.split()[:2]) for line in set(before) ^ set(after)}
    assert changed == {"archive nsight_compute", "platform linux-x86_64", "platform windows-x86_64"}
    assert after[after.index("# our fix") + 1].startswith("archive cccl 1.2.3-fixed")
    cudaenv("lock", "--without", "nsight_compute")
    assert sorted(lock.read_text().splitlines()) == sorted(before)


def test_another_release_gets_the_same_choices(cudaenv, server, manifest):
    publish(server.folder, "13.0.1")
    builds = {name: {"include/cudnn.h": name} for name in ("cuda12", "cuda13")}
    for version in ("9.14.0", "9.19.0"):
        publish_companion(server.folder, "cudnn", version, "cudnn", builds)
    choices = (
        "--with",
        "cudnn@9.14,nsight_compute",
        "--headers",
        "cusolver",
        "--without",
        "static",
    )
    cudaenv("lock", "13.0.1", *choices, "--platform", "linux-x86_64")
    lock = cudaenv.cwd / "cudaenv.lock"
    direct = lock.read_text()
    lock.unlink()
    cudaenv("lock", "12.2", *choices, "--platform", "linux-x86_64")
    cudaenv.install("13.0.1")
    cudaenv("lock", "13.0.1")
    assert sorted(lock.read_text().splitlines()) == sorted(direct.splitlines())
    assert "9.14.0_cuda13" in direct

    assert components(cudaenv.json("lock", "--profile", "compiler")) == {
        "linux-x86_64": sorted([*COMPILER, "cublas", "cudnn"])
    }
    assert " headers\n" in lock.read_text() and "9.14.0_cuda13" in lock.read_text()


def test_a_platform_joins_with_the_locks_components(cudaenv, lock):
    before = lock.read_text()
    cudaenv.install("12.2", "--profile", "full")
    cudaenv("lock", "--platform", "windows-x86_64")
    cudaenv("lock", "--platform", "linux-x86_64,windows-x86_64")
    assert lock.read_text() == before


def test_an_edit_that_a_platform_cannot_follow_changes_nothing(cudaenv, lock):
    before = lock.read_text()
    assert "windows-x86_64" in cudaenv.error("lock", "--with", "cusolver")
    assert lock.read_text() == before


def test_a_lock_below_starts_from_the_one_above(cudaenv, lock):
    (cudaenv.cwd / "below").mkdir()
    locked = components(cudaenv.json("lock", "--without", "cublas", cwd=cudaenv.cwd / "below"))
    assert locked == {"linux-x86_64": COMPILER, "windows-x86_64": COMPILER}
