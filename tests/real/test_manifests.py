"""Plans from NVIDIA's own manifests, checked against the catalog's digests."""

import csv
import json
import os
from pathlib import Path

import pytest

from tests.support.program import Cudaenv

FOLDER = os.environ.get("CUDAENV_TEST_MANIFESTS")
FILES = sorted(Path(FOLDER).glob("cuda/redistrib_*.json")) if FOLDER else []
MANIFESTS = {file.stem.split("_")[1]: file for file in FILES}
LIBRARIES = {f"lib{name}" for name in "cublas cufft curand cusolver cusparse npp nvjpeg".split()}
DRIVER = {"nvidia_driver", "nvidia_fs", "fabricmanager", "libnvidia_nscq", "imex", "cuda_compat"}

pytestmark = pytest.mark.skipif(
    not FOLDER, reason="CUDAENV_TEST_MANIFESTS is not set to a folder of NVIDIA's manifests"
)


@pytest.fixture
def planner(tmp_path):
    assert MANIFESTS, f"{FOLDER} has no cuda/redistrib_*.json"
    for product in Path(FOLDER).glob("*/"):
        (tmp_path / "mirror" / product.name).mkdir(parents=True)
        (tmp_path / "mirror" / product.name / "redist").symlink_to(product.resolve())
    return Cudaenv(tmp_path, CUDAENV_MIRROR=tmp_path / "mirror")


@pytest.mark.parametrize("platform", ["linux-x86_64", "linux-sbsa", "windows-x86_64"])
@pytest.mark.parametrize("release", MANIFESTS)
def test_plan(planner, release, platform):
    manifest = json.loads(MANIFESTS[release].read_text())
    stated = {k: v[platform] for k, v in manifest.items() if isinstance(v, dict) and platform in v}

    def plan(profile):
        arguments = (release, "--dry-run", "--platform", platform, "--profile", profile)
        names = set()
        for archive in planner.json("install", *arguments)["toolkits"][0]["archives"]:
            name = archive["file"].split("/")[0]
            assert archive["url"].endswith(f"/cuda/redist/{stated[name]['relative_path']}")
            assert archive["sha256"] == stated[name]["sha256"]
            assert archive["size"] == int(stated[name]["size"])
            names.add(name)
        return names

    compiler, default, full = plan("compiler"), plan("default"), plan("full")
    expected = {"cuda_nvcc", "cuda_cudart", "cuda_cccl"}
    if release > "13":
        expected |= {"cuda_crt", "libnvvm"} | {"cuda_culibos"} & stated.keys()
    if platform == "windows-x86_64":
        expected.add("visual_studio_integration")
    assert compiler == expected
    assert default >= compiler | LIBRARIES | {"cuda_nvrtc"} | {"libnvjitlink"} & stated.keys()
    assert full - default >= {"nsight_compute", "nsight_systems", "cuda_gdb"} & stated.keys()
    assert full > default and not full & DRIVER


NAMED_BY_USERS = "11.1.1 11.2.2 11.3.1 11.4.4 11.5.2 11.6.2 11.7.1 11.8.0 12.0.1 12.1.0 12.2.0"
NAMED_BY_USERS += " 126 128 129 11.3 11.7 11.5.1"


@pytest.mark.parametrize("platform", ["linux-x86_64", "windows-x86_64"])
def test_every_release_that_users_name_has_a_plan(planner, platform):
    with open(Path(FOLDER).parent / "installers.tsv") as table:
        installers = {row["sha256"]: row for row in csv.DictReader(table, delimiter="\t")}
    newest = {"128": "12.8.1", "129": "12.9.1"}  # of which the manifest is at hand
    for version in NAMED_BY_USERS.split():
        arguments = (newest.get(version, version), "--dry-run", "--platform", platform)
        (plan,) = planner.json("install", *arguments)["toolkits"]
        assert {"nvcc", "cudart", "cublas"} <= set(plan["components"])
        assert ("visual_studio_integration" in plan["components"]) == ("windows" in platform)
        for archive in plan["archives"] if plan["version"] < "11.4.2" else []:
            row = installers[archive["sha256"]]
            assert (row["version"], row["platform"]) == (plan["version"], platform)
            assert archive["url"].split("/mirror/")[1] == row["url"].split("/compute/")[1]


@pytest.mark.parametrize("platform", ["linux-x86_64", "windows-x86_64"])
@pytest.mark.parametrize(
    "release, wanted, file",
    [
        ("12.2", "cudnn", "9.8.0.87_cuda12"),
        ("12.2", "cudnn@9.14", "9.14.0.64_cuda12"),
        ("11.8", "cudnn", "9.8.0.87_cuda11"),
        ("12.2", "cudnn@9.8", "9.8.0.87_cuda12"),
        ("11.3", "cudnn@8", "8.9.7.29_cuda11"),
        ("13.0.2", "cutensor", "2.3.1.0_cuda13"),
        ("11.8", "cutensor", "2.2.0.0-archive"),
        ("12.2", "cutensor@2.0", "2.0.2.5-archive"),
        ("12.2", "cusparselt@0.6.3", "0.6.3.2-archive"),
        ("13.0.2", "cusparselt", "0.8.1.1_cuda13"),
    ],
)
def test_companions(planner, release, wanted, file, platform):
    arguments = (release, "--dry-run", "--platform", platform, "--with", wanted)
    archives = planner.json("install", *arguments)["toolkits"][0]["archives"]
    (found,) = (each for each in archives if each["component"] == wanted.split("@")[0])
    assert f"{platform}-{file}" in found["url"]
    assert f"/mirror/{found['component']}/redist/" in found["url"]


def test_conda_pins_are_the_versions_of_nvidias_releases(planner):
    def versions(release, source):
        found = planner.json("list", "--components", release, "--source", source)["components"]
        return {(each["name"], each["version"]) for each in found}

    pinned = planner.json("list", "--available", "--source", "conda")["releases"]
    both = [each["version"] for each in pinned if each["version"] in MANIFESTS]
    assert both
    for release in both:
        assert versions(release, "conda") <= versions(release, "nvidia")
