"""What an install puts where."""

import json
import os
import pty
import subprocess

import pytest

from tests.support.program import PROGRAM, finish
from tests.support.release import COMPILER, COMPONENTS, HardLink, Link, publish


def planned(cudaenv, *arguments, **options):
    return cudaenv.json("install", "--dry-run", *arguments, **options)["toolkits"][0]


def test_layout_is_that_of_usr_local_cuda(cudaenv, toolkit):
    target = toolkit / "targets/x86_64-linux"
    assert (toolkit / "include").resolve() == target / "include"
    assert (toolkit / "lib64").resolve() == (toolkit / "lib").resolve() == target / "lib"
    assert (toolkit / "lib64/libcudart.so").read_text() == "runtime"
    assert (toolkit / "licenses/nvcc/LICENSE").read_text() == "terms"
    assert json.loads((toolkit / "version.json").read_text())["cuda"]["version"] == "12.2.2"
    header = (toolkit / "include/thrust/sort.h").stat()
    assert (header.st_mode & 0o777, header.st_nlink, header.st_mtime) == (0o644, 2, 1_600_000_000)
    libdir = cudaenv("exec", "--", "pkg-config", "--variable=libdir", "cudart-12.2").stdout.strip()
    assert os.path.samefile(libdir, target / "lib")


@pytest.mark.parametrize(
    "arguments, more",
    [
        ("--profile compiler", []),
        ("", ["cublas", "cusolver"]),
        ("--profile FULL", ["cublas", "cusolver", "nsight_compute"]),
        ("--profile compiler --with cusolver", ["cublas", "cusolver"]),
        ("--profile compiler --with libcublas,thrust,nvvm", ["cublas"]),
        (
            "--profile compiler --with cuBLAS_dev --with=nsight-compute",
            ["cublas", "nsight_compute"],
        ),
        ("--without cusolver,npp", ["cublas"]),
        ("--without cublas", []),
    ],
)
def test_selection(cudaenv, manifest, arguments, more):
    assert planned(cudaenv, "12.2", *arguments.split())["components"] == sorted(COMPILER + more)


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("12.7", 1, "did you mean 12.6.3 or 12.8.0?"),
        ("12.2.9", 1, "did you mean 12.2.2 or 12.3.0?"),
        ("10.2", 1, "did you mean 11."),
        ("12.x", 2, "'12.x' is not a CUDA version"),
        ("12.2 --with cublass", 1, "did you mean cublas?"),
        ("12.2 --without statik", 1, "did you mean static?"),
        ("12.2 --with npp", 1, "12.2.2 has no npp"),
        ("12.2 --with nvidia_driver", 1, "no part of the driver"),
        ("12.2 --without cudart", 2, "nvcc cannot be installed without cudart"),
        ("12.2 --with cusolver --without cublas", 2, "without cublas"),
        ("12.2 --profile tiny", 2, "compiler, default or full"),
        ("12.2 --platform mac", 2, "linux-sbsa"),
        ("12.2 --platform linux-ppc64le", 2, "--dry-run"),
        ("12.2 --source apt", 2, "nvidia, conda and pypi"),
        ("12.2 --host-compiler /no/g++", 2, "no program '/no/g++'"),
        ("12.2 --no-selftest --require-gpu", 2, "needs the selftest"),
        ("", 1, "no CUDA version is chosen"),
    ],
)
def test_bad_requests(cudaenv, manifest, arguments, status, words):
    assert words in cudaenv.error("install", *arguments.split(), status=status)
    assert cudaenv.installed() == {}


@pytest.mark.parametrize("spelling", ["12.2.2", "12.2", "v12.2", "122", "cu122", "CU122"])
def test_version_spellings(cudaenv, manifest, spelling):
    assert planned(cudaenv, spelling)["version"] == "12.2.2"


def test_dry_run_lists_archives_and_fetches_none(cudaenv, server, manifest):
    stated = json.loads(manifest.read_text())["cuda_nvcc"]["linux-x86_64"]
    nvcc = next(a for a in planned(cudaenv, "12.2")["archives"] if a["component"] == "nvcc")
    assert nvcc["url"] == f"{server.url}/cuda/redist/{stated['relative_path']}"
    assert (nvcc["size"], nvcc["sha256"]) == (int(stated["size"]), stated["sha256"])
    assert not server.asked(".tar.xz") and cudaenv.installed() == {}


def test_adding_and_removing_components_keeps_the_rest(cudaenv, server, toolkit):
    (toolkit / "include/cudnn.h").write_text("mine")
    server.requests.clear()
    cudaenv.install("12.2", "--with", "cublas")
    assert len(server.asked(".tar.xz")) == 1
    assert cudaenv.installed() == {"12.2.2": sorted(COMPILER + ["cublas"])}
    cudaenv.install("12.2", "--without", "cublas")
    assert not (toolkit / "lib64/libcublas.so").exists()
    assert (toolkit / "include/cudnn.h").read_text() == "mine"
    assert "already installed" in cudaenv.install("12.2").stderr


def test_without_static_is_remembered_and_spares_the_runtime(cudaenv, manifest):
    cudaenv.install("12.2", "--profile", "compiler", "--without", "static")
    cudaenv.install("12.2", "--with", "cublas")
    assert {f.name for f in cudaenv.home.rglob("*.a")} == {"libcudart_static.a"}
    cudaenv.install("12.2", "--with", "static")
    assert (cudaenv.root() / "lib64/libcublas_static.a").exists()


def test_releases_share_components(cudaenv, server, toolkit):
    publish(server.folder, "12.2.1", cuda_cccl={"include/other.h": ""})
    server.requests.clear()
    cudaenv.install("12.2.1", "--profile", "compiler")
    assert len(server.asked(".tar.xz")) == 1
    assert (cudaenv.root("12.2.1") / "bin/nvcc").read_text() == (toolkit / "bin/nvcc").read_text()


def test_reinstall_needs_no_network(cudaenv, server, toolkit):
    cudaenv("uninstall", "12.2")
    server.requests.clear()
    cudaenv.install("12.2", "--profile", "compiler", "--offline")
    assert "--offline" in cudaenv.error("install", "12.2", "--with", "cublas", "--offline")
    assert cudaenv.installed() == {"12.2.2": COMPILER} and not server.requests


def test_an_edited_store_is_not_reused(cudaenv, toolkit):
    header = toolkit / "include/thrust/sort.h"
    header.chmod(0o644)
    header.write_text("tros")
    cudaenv("uninstall", "12.2")
    cudaenv.install("12.2")
    assert header.read_text() == "sort"


def test_links_follow_their_files(cudaenv, server):
    links = {"lib/up": Link("../bin/nvcc"), "bin/twin": HardLink("TOP/bin/nvcc")}
    publish(server.folder, cuda_nvcc=COMPONENTS["cuda_nvcc"] | links)
    cudaenv.install("12.2", "--profile", "full")
    root = cudaenv.root()
    assert (root / "lib64/up").read_text() == (root / "bin/twin").read_text() != ""
    assert (root / "bin/ncu").read_text() == "#!launcher"
    assert not (root / "lib64/libQt.so").exists()


def test_another_platform_is_kept_apart(cudaenv, server):
    publish(server.folder, platform="linux-sbsa")
    assert "skipped" in cudaenv("install", "12.2", "--platform", "linux-sbsa").stderr
    root = cudaenv.json("path", "12.2", "--platform", "linux-sbsa")["path"]
    assert os.readlink(f"{root}/lib64") == "targets/sbsa-linux/lib"
    assert "not installed" in cudaenv.error("path", "12.2")


def test_eight_at_once_give_one_toolkit(cudaenv, server, manifest):
    for each in [cudaenv.start("install", "12.2", "--no-selftest") for _ in range(8)]:
        finish(each)
    assert len(server.asked("cuda_nvcc")) == 1
    assert cudaenv.json("verify", "12.2")["damaged"] == []


def test_default_home_follows_xdg(cudaenv, manifest, tmp_path):
    for variables, home in [({}, "user/.local/share"), ({"XDG_DATA_HOME": tmp_path / "x"}, "x")]:
        cudaenv.install("12.2", CUDAENV_HOME=None, CI=None, **variables)
        root = cudaenv.root(CUDAENV_HOME=None, **variables)
        assert root.is_relative_to(tmp_path / home / "cudaenv")


def test_plain_lines_without_a_terminal(cudaenv, manifest):
    result = cudaenv.install("12.2")
    assert "  nvcc: " in result.stderr and "\033" not in result.stderr and not result.stdout
    assert f"licence, which is in {cudaenv.root()}/licenses" in result.stderr
    assert cudaenv.install("12.2", "--with", "ncu", "--quiet").stderr == ""


def test_bars_on_a_terminal(cudaenv, server, manifest):
    server.faults["cuda_nvcc"] = ["cut", 503]
    ours, theirs = pty.openpty()
    env = cudaenv.environment({"CI": None, "TERM": "xterm"})
    subprocess.run(
        [PROGRAM, "install", "12.2", "--no-selftest"], env=env, stderr=theirs, check=True
    )
    shown = os.read(ours, 1 << 16).decode()
    assert "[####" in shown and "B/s, 0:0" in shown and " left" in shown
