"""Installing on a machine whose driver is older than the newest CUDA. The driver is a stand-in."""

import pytest

from tests.support.release import NVCC, publish


@pytest.fixture(autouse=True)
def machine(cudaenv, server, driver_library):
    cudaenv.env |= {"LD_LIBRARY_PATH": str(driver_library.parent), "GPUS": "80"}
    for release in ("11.8.0", "12.2.2", "12.9.1", "13.0.2"):
        publish(server.folder, release, cuda_nvcc={"bin/nvcc": NVCC})


@pytest.mark.parametrize(
    "version, variables, words",
    [
        ("13.0.2", {"DRIVER": "12020"}, "will build but not run; they need driver 580"),
        ("12.9.1", {"DRIVER": "12020"}, "cannot compile their PTX"),
        ("13.0.2", {"DRIVER": "13000", "GPUS": "80 70"}, "cannot build for this machine's"),
    ],
)
def test_the_notice_comes_before_the_download(cudaenv, server, version, variables, words):
    assert words in cudaenv("install", version, "--dry-run", **variables).stderr
    for archive in server.folder.rglob("*.tar.xz"):
        archive.unlink()
    said = cudaenv.error("install", version, "--quiet", **variables)
    assert words in said.split("error:")[0] and "--for-driver" in said


def test_a_release_that_runs_gets_no_notice(cudaenv):
    assert cudaenv.install("12.2", "--profile", "compiler", "-q", DRIVER="12020").stderr == ""


@pytest.mark.parametrize("version, chosen", [((), "12.2.2"), (("11",), "11.8.0")])
def test_for_driver_takes_the_newest_that_runs(cudaenv, version, chosen):
    cudaenv.install("--for-driver", *version, "--profile", "compiler", DRIVER="12020")
    assert list(cudaenv.installed()) == [chosen]


def test_for_driver_minds_a_gpu_that_newer_releases_dropped(cudaenv):
    answer = cudaenv("install", "--for-driver", "--dry-run", DRIVER="13000", GPUS="37")
    assert "CUDA 11.8.0" in answer.stdout and "11.8 is the last to build for" in answer.stderr


def test_for_driver_needs_a_driver_that_runs_something(cudaenv):
    assert "no known release" in cudaenv.error("install", "--for-driver", DRIVER="10020")
    assert "none of its releases" in cudaenv.error("install", "13", "--for-driver", DRIVER="12020")
    assert "name a version" in cudaenv.error("install", "--for-driver", DRIVER="0", GPUS="")
