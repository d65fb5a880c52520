"""The selftest's reasoning, with a stand-in nvcc and driver. tests/gpu runs the kernels."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.release import COMPONENTS, NVCC, publish


@pytest.fixture(autouse=True)
def machine(cudaenv, driver_library):
    cudaenv.env["LD_LIBRARY_PATH"] = str(driver_library.parent)
    for name in ("gcc", "g++"):
        cudaenv.add_program(name, "echo gcc version ${GCC:-12.2.0}")


def statuses(report):
    return {(check["name"], check["gpu"]): check["status"] for check in report["checks"]}


def test_without_a_gpu_nothing_passes(cudaenv, toolkit):
    report = cudaenv.json("selftest")
    assert (report["passed"], report["failed"]) == (0, 0)
    reasons = {check["name"]: (check["built"], check["reason"]) for check in report["checks"]}
    assert reasons["thrust"] == (
        True,
        "compiled and linked, not run: the NVIDIA driver finds no GPU",
    )
    assert reasons["cublas"] == (False, "cublas is not installed")
    assert "a GPU is required" in cudaenv.error("selftest", "--require-gpu")
    assert not list((cudaenv.folder / "tmp").iterdir())


def test_each_gpu_is_covered(cudaenv, manifest):
    cudaenv.install("12.2")
    report = cudaenv.json("selftest", "--require-gpu", GPUS="89 90")
    assert statuses(report)["cublas", 0] == statuses(report)["cublas", 1] == "passed"
    assert (report["passed"], report["failed"]) == (24, 0)
    log = (cudaenv.folder / "user/nvcc.log").read_text()
    assert "arch=compute_86,code=sm_86 -gencode=arch=compute_90,code=sm_90" in log
    assert "arch=compute_86,code=compute_86" in log


@pytest.mark.parametrize(
    "machine_has, cause, cure",
    [
        ({"GCC": "13.2.0", "NVCC_SAYS": "no"}, "accepts gcc up to 12", "install g++-12"),
        ({"NVCC_SAYS": "exception specification is incompatible"}, "C library", "CUDA 13.0"),
        ({"NVCC_SAYS": "note\nx.cu: error: odd"}, "x.cu: error: odd", "--verbose"),
        ({"DRIVER": "11080", "PROGRAM_SAYS": "no"}, "driver is too old", "525.60.13"),
        ({"GPUS": "37", "PROGRAM_SAYS": "no"}, "architecture of the", "CUDA 11.8 or older"),
        ({"GPUS": "120", "PROGRAM_SAYS": "no"}, "sm_120", "CUDA 12.8 or newer"),
        ({"VERDICT_atomics": "failed 1 wrong result"}, "atomics: wrong result", "cudaenv verify"),
        ({"VERDICT_atomics": " "}, "no result", "cudaenv verify"),
    ],
)
def test_install_keeps_the_toolkit_and_names_the_cure(cudaenv, manifest, machine_has, cause, cure):
    if "GCC" in machine_has:
        cudaenv.env["CUDAHOSTCXX"], cure = "g++", "change CUDAHOSTCXX"
    error, hint = cudaenv.error("install", "12.2", **{"GPUS": "90"} | machine_has).splitlines()[-2:]
    assert cause in error and cure in hint
    assert list(cudaenv.installed()) == ["12.2.2"]


def test_a_newer_gpu_is_reached_through_ptx(cudaenv, toolkit):
    result = cudaenv("selftest", "--quick", GPUS="120")
    assert "notice: " in result.stderr and "5 passed" in result.stdout
    assert "code=compute_90" in (cudaenv.folder / "user/nvcc.log").read_text()


def test_an_older_driver_of_the_same_major_skips_only_the_jit(cudaenv, toolkit):
    report = cudaenv.json("selftest", GPUS="80", DRIVER="12000")
    assert statuses(report)["ptx_jit", None] == "skipped" and report["passed"] == 9


def test_reports_are_written_even_on_failure(cudaenv, toolkit):
    files = ("--junit", "out/report.xml", "--bench-json", "times.json")
    cudaenv.error("selftest", *files, GPUS="90", VERDICT_cub='failed 1 <&"\x01\udcff>')
    suite = ElementTree.parse(cudaenv.cwd / "out/report.xml").find("testsuite")
    assert [suite.get(k) for k in ("tests", "failures", "skipped")] == ["16", "1", "6"]
    assert suite.find("testcase[@name='cub']/failure").get("message") == '<&"\ufffd>'
    times = json.loads((cudaenv.cwd / "times.json").read_text())
    assert {"name": "thrust: run", "unit": "ms", "value": 1.5} in times
    assert "cub: run" not in [each["name"] for each in times]


def test_nvcc_is_not_run_from_a_path_that_its_shell_would_expand(cudaenv, manifest, tmp_path):
    said = cudaenv.error("install", "12.2", CUDAENV_HOME=tmp_path / "$(id)")
    assert "nvcc cannot work from" in said
    assert not (cudaenv.folder / "user/nvcc.log").exists()


def test_a_desktop_gpu_gets_no_code_for_a_jetson(cudaenv, server):
    nvcc = COMPONENTS["cuda_nvcc"] | {"bin/nvcc": NVCC.replace(" 86 ", " 86 87 ")}
    publish(server.folder, cuda_nvcc=nvcc)
    cudaenv.install("12.2")
    cudaenv("selftest", "--quick", GPUS="89")
    cudaenv("selftest", "--quick", GPUS="87")
    desktop, jetson = (cudaenv.folder / "user/nvcc.log").read_text().splitlines()
    assert "code=sm_86" in desktop and "code=sm_87" in jetson


def test_cccl_of_cuda_13_is_built_as_cxx17(cudaenv, server):
    publish(server.folder, "13.0.0")
    cudaenv.install("13.0.0", "--profile", "compiler")
    cudaenv("selftest")
    lines = (cudaenv.folder / "user/nvcc.log").read_text().splitlines()
    assert ["cccl.cu" in line for line in lines if "-std=c++17" in line] == [True]
