"""The architectures that a release can build for."""

import pytest

from tests.support import trees
from tests.support.release import COMPONENTS, NVCC, publish

GENCODE = "-gencode=arch=compute_{0},code={1}_{0}"


@pytest.mark.parametrize(
    "arguments, text",
    [
        ("11.7 --format tcnn", "35;37;50;52;60;61;70;75;80;86"),
        ("12.2 --format tcnn --target linux-aarch64", "50;52;53;60;61;62;70;72;75;80;86;87;89;90"),
        ("12.2 --format tcnn --only 87", "87"),
        ("12.2 --format torch --only 8.6;9.0+PTX", "8.6;9.0+PTX"),
        ("12.2 --format cmake --only 8.0+ptx;8.6;9.0a", "80;86-real;90a-real"),
        ("11.0 --format tcnn --only 37,8.0", "37;80"),
        ("128 --format cmake --only 90,sm_80,80,90a", "80-real;90;90a-real"),
        ("13 --format TORCH --only 75;120", "7.5;12.0+PTX"),
        ("13.0 --format torch", "7.5;8.0;8.6;8.9;9.0;10.0;10.3;12.0;12.1+PTX"),
        ("13.5 --format torch --only Rubin", "10.7+PTX"),
        ("12.8 --format torch --only Ampere;blackwell", "8.0;8.6+PTX;10.0;12.0+PTX"),
        ("13.0 --format tcnn --only Blackwell+Tegra", "110"),
        ("12.2 --only 90", f"{GENCODE.format(90, 'sm')} {GENCODE.format(90, 'compute')}"),
    ],
)
def test_formats(cudaenv, arguments, text):
    assert cudaenv("arch", *arguments.split()).stdout == f"{text}\n"


def test_tiny_cuda_nn_gets_no_suffix(cudaenv):
    assert "90a" in cudaenv("arch", "12.2", "--only", "90a", "--format", "tcnn", status=2).stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("11.7 --only 75,89", "sm_89, which needs CUDA 11.8 or newer"),
        ("13.0 --only 70", "CUDA 12.9 or older"),
        ("11.8 --only 90a", "CUDA 12.0 or newer"),
        ("12.2 --only 91", "'91' is no architecture"),
        ("11.7 --only Hopper", "Hopper: CUDA 11.7 cannot build for sm_90"),
        ("13.0 --only 100f --format torch", "PyTorch does not take sm_100f"),
        ("12.7", "12.6.3 or 12.8.0"),
        ("12.2 --native", "needs a GPU"),
    ],
)
def test_what_cannot_be_built(cudaenv, arguments, words):
    assert words in cudaenv.error("arch", *arguments.split())


def test_native(cudaenv, driver_library):
    gpus = {"LD_LIBRARY_PATH": driver_library.parent, "GPUS": "90 80 90"}
    assert cudaenv.json("arch", "12.2", "--native", **gpus)["architectures"] == ["80", "90"]
    assert "11.8" in cudaenv.error("arch", "11.7", "--native", **gpus)


def test_an_installed_nvcc_knows_better_than_the_catalog(cudaenv, server, driver_library):
    nvcc = COMPONENTS["cuda_nvcc"] | {"bin/nvcc": NVCC.replace("50 70 75 80 86 90", "150 90")}
    publish(server.folder, "19.1.0", cuda_nvcc=nvcc)
    cudaenv.install("19.1.0")
    assert cudaenv("arch", "--format", "cmake").stdout == "90-real;150\n"
    assert cudaenv("arch", "--format", "torch").stdout == "9.0+PTX\n"
    assert cudaenv.json("arch", "--only", "150a")["architectures"] == ["150a"]
    assert "does not list sm_80" in cudaenv.error("arch", "--only", "80")
    report = cudaenv.json("doctor", LD_LIBRARY_PATH=driver_library.parent, GPUS="150", status=None)
    assert [each["status"] for each in report["findings"] if each["check"] == "gpu"] == ["ok"]


def test_the_pytorch_on_path_decides_what_it_takes(cudaenv):
    files = {
        "__init__.py": "",
        "version.py": "__version__ = '2.99'\ncuda = '13.0'\n",
        "utils/cpp_extension.py": "    supported_arches = ['9.0',\n        '10.7', '10.7a']\n",
    }
    trees.write(cudaenv.folder / "site/torch", files)
    arguments, site = ("arch", "13.5", "--format", "torch"), cudaenv.folder / "site"
    assert cudaenv(*arguments, PYTHONPATH=site).stdout == "9.0;10.7+PTX\n"
    assert "2.99 does not take sm_80" in cudaenv.error(*arguments, "--only", "80", PYTHONPATH=site)
