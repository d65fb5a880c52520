"""The last release, built from git history, for the tests of compatibility."""

import subprocess

import pytest

from tests.support.program import ROOT
from tests.support.real import DATA, alone

COMMIT = "aae8694"


@alone()
def released_checkout():
    """Returns the release's source tree with its program built. It is kept between runs."""
    folder = DATA / f"released-{COMMIT}"
    if (folder / "build/cudaenv").exists():
        return folder
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the history that holds commit {COMMIT}")
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    # The variables of an outer make, such as BUILD and CFLAGS, must not reach this one.
    clean = {"PATH": "/usr/bin:/bin"}
    subprocess.run(["make", "-sj4", "CFLAGS=-O1"], cwd=folder, env=clean, check=True, stdout=2)
    return folder


def released_program():
    return released_checkout() / "build/cudaenv"
