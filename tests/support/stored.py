"""What the releases stored. tests/fixtures/scenes.py says what each scene holds."""

import json
import platform
import subprocess
from pathlib import Path

import pytest

from tests.support.program import ROOT

FIXTURES = ROOT / "tests/fixtures"
RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in FIXTURES.glob("*.tar.xz"))
# Stored data names the folder in which it was made, so that is the same on every machine.
MADE_IN = Path("/tmp/cudaenv-fixture")
USERS_VARIABLES = {"CUDA_HOME": "/opt/my cuda", "NVCC_PREPEND_FLAGS": "-O1", "LD_LIBRARY_PATH": ""}


def archive(release, scene):
    return FIXTURES / (f"{release}.tar.xz" if scene == "main" else f"{release}/{scene}.tar.xz")


def each_release(scene):
    """Runs a test with `stored`, the scene's archive, for each release that has one."""
    releases = [release for release in RELEASES if archive(release, scene).exists()]
    assert releases, f"no release has the scene {scene}"
    archives = [archive(release, scene) for release in releases]
    return pytest.mark.parametrize("stored", archives, ids=releases)


def unpack(stored, folder):
    """Returns the scene's notes, with `folder` for MADE_IN, and a snapshot's lists as tuples."""
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "--no-same-owner", "-xpf", stored, "-C", folder], check=True)
    if (folder / "mirror").exists() and platform.machine() != "x86_64":
        pytest.skip("the stored toolkits are x86-64's")
    notes = folder / "notes.json"
    return read_json(notes.read_text().replace(str(MADE_IN), str(folder))) if notes.exists() else {}


def read_json(text):
    def with_tuples(names):
        return {k: tuple(v) if isinstance(v, list) else v for k, v in names.items()}

    return json.loads(text, object_hook=with_tuples)


def unpack_into(stored, cudaenv):
    """Gives the program the scene's home and working folder, and its mirror as the source."""
    notes = unpack(stored, cudaenv.folder)
    cudaenv.env |= {"CUDAENV_MIRROR": cudaenv.folder / "mirror", "CUDAENV_TRUST_MIRROR": "1"}
    return notes
