"""Plans from NVIDIA's own manifests, checked against the catalog's digests."""

import json
import os
from pathlib import Path

import pytest

from tests.support.program import ROOT, Cudaenv

FOLDER = Path(os.environ.get("CUDAENV_TEST_MANIFESTS", ROOT / "../shared/data/nvidia-manifests"))
MANIFESTS = {f.stem.split("_")[1]: f for f in sorted(FOLDER.glob("cuda/redistrib_*.json"))}
LIBRARIES = {f"lib{name}" for name in "cublas cufft curand cusolver cusparse npp nvjpeg".split()}
DRIVER = {"nvidia_driver", "nvidia_fs", "fabricmanager", "libnvidia_nscq", "imex", "cuda_compat"}

pytestmark = pytest.mark.skipif(
    not MANIFESTS, reason="CUDAENV_TEST_MANIFESTS names no folder of NVIDIA's manifests"
)


@pytest.fixture
def planner(tmp_path):
    for product in FOLDER.glob("*/"):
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


def test_conda_pins_are_the_versions_of_nvidias_releases(planner):
    def versions(release, source):
        found = planner.json("list", "--components", release, "--source", source)["components"]
        return {(each["name"], each["version"]) for each in found}

    pinned = planner.json("list", "--available", "--source", "conda")["releases"]
    both = [each["version"] for each in pinned if each["version"] in MANIFESTS]
    assert both
    for release in both:
        assert versions(release, "conda") <= versions(release, "nvidia")
