"""The architectures that a release can build for."""

import pytest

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
