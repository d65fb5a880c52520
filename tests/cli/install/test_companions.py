"""cuDNN and the like."""

import pytest

from tests.support.release import COMPILER, Link, publish, publish_companion


@pytest.fixture(autouse=True)
def published(server, manifest):
    for label in ("9.8.0", "9.14.0", "9.15.1"):
        variants = {f"cuda{n}": {"include/cudnn.h": f"{label} for {n}"} for n in (11, 12)}
        publish_companion(server.folder, "cudnn", label, "cudnn", variants)
    flat = {f"lib/{n}/libcutensor.so.2": n for n in ("11.0", "11", "12")}
    flat |= {"lib/12/libcutensor.so": Link("libcutensor.so.2")}
    publish_companion(server.folder, "cutensor", "2.2.0", "libcutensor", {None: flat})


def header(cudaenv):
    return (cudaenv.root() / "include/cudnn.h").read_text()


def test_a_companion_keeps_its_version_until_another_is_named(cudaenv, toolkit):
    cudaenv.install("12.2", "--with", "cuDNN@9.8")
    assert cudaenv.installed()["12.2.2"] == sorted([*COMPILER, "cublas", "cudnn"])
    cudaenv.install("12.2", "--with", "cudnn,cusolver")
    assert header(cudaenv) == "9.8.0 for 12"
    cudaenv.install("12.2", "--with", "cudnn@9.15")
    (toolkit / "include/cudnn.h").unlink()
    cudaenv("verify", "--repair")
    assert header(cudaenv) == "9.15.1 for 12"
    cudaenv.install("12.2", "--without", "cudnn")
    assert "cudnn" not in cudaenv.installed()["12.2.2"]
    cudaenv.install("12.2", "--with", "cudnn")
    assert header(cudaenv) == "9.8.0 for 12"


def planned(cudaenv, release, wanted, *more):
    plan = cudaenv.json("install", release, "--with", wanted, "--dry-run", *more)["toolkits"][0]
    return plan["archives"][-1]["file"]


def test_cudnn_runs_on_every_gpu_of_its_toolkit_unless_a_later_one_is_asked_for(cudaenv):
    assert "-9.10." in planned(cudaenv, "12.9", "cudnn", "--source", "conda")
    assert "-9.10." in planned(cudaenv, "12.9", "cudnn@9", "--source", "conda")
    assert "-9.14." in planned(cudaenv, "12.2", "cudnn@9.14")
    assert "-9.10." not in planned(cudaenv, "13", "cudnn", "--source", "conda")


def test_a_mirror_with_only_a_later_cudnn_still_serves(cudaenv, server):
    (server.folder / "cudnn/redist/redistrib_9.8.0.json").unlink()
    assert "-9.14." in planned(cudaenv, "12.2", "cudnn")


def test_compat_is_the_oldest_that_runs_the_release(cudaenv, server):
    cudaenv.env["CUDAENV_SOURCES"] = "nvidia,conda"
    assert "cuda-compat-impl-575." in planned(cudaenv, "12.2", "compat")
    assert "cuda-compat-impl-595." in planned(cudaenv, "13.2", "compat", "--source", "conda")
    publish(server.folder, "13.9.0")
    said = cudaenv.error("install", "13.9.0", "--with", "compat", "--source", "nvidia")
    assert "no compat for CUDA 13.9 on linux-x86_64" in said


def test_a_flat_archive_gives_each_toolkit_its_own_libraries(cudaenv, server):
    publish(server.folder, "11.8.0")
    cudaenv.install("12.2", "11.8", "--with", "cutensor@2.2")
    assert (cudaenv.root("12") / "lib64/libcutensor.so").read_text() == "12"
    assert (cudaenv.root("11") / "lib64/libcutensor.so.2").read_text() == "11"
    assert not (cudaenv.root("11") / "lib64/12").exists()


@pytest.mark.parametrize(
    "name, status, words",
    [
        ("cudnn@8.5", 1, "no cudnn 8.5 for CUDA 12 on linux-x86_64; there is 8.8.1"),
        ("cudnn@7", 1, "no cudnn 7"),
        ("cudnn@9.8,cudnn@9.14", 2, "two versions"),
        ("cudnn@../x", 2, "cudnn@9.8"),
        ("cublas@12", 2, "cudnn@9.8"),
        ("cudn", 1, "did you mean cudnn"),
    ],
)
def test_what_there_is_not(cudaenv, name, status, words):
    assert words in cudaenv.error("install", "12.2", "--with", name, status=status)


def test_nccl_is_conda_forges(cudaenv):
    plan = cudaenv.json("install", "12.2", "--with", "nccl@2.26", "--dry-run")["toolkits"][0]
    assert plan["source"] == "nvidia" and plan["archives"][-1]["file"].startswith(
        "linux-64/nccl-2.26"
    )
