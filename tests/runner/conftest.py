"""The suite runs on the files of "make release", which CUDAENV_RELEASE names."""

import os
from pathlib import Path

import pytest

from tests.support.job import copy_checkout
from tests.support.server import Server


@pytest.fixture(scope="session")
def release():
    return Path(os.environ["CUDAENV_RELEASE"])


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("actions") / "cudaenv")


@pytest.fixture
def published(release, tmp_path):
    """Serves the release on loopback. A test may replace the links in the server's folder."""
    with Server(tmp_path / "published") as server:
        for file in release.iterdir():
            (server.folder / file.name).symlink_to(file)
        yield server


@pytest.fixture
def tampered(published):
    """The same release, with each bundle changed after its digest was listed."""
    for bundle in [*published.folder.glob("*.tar.gz"), *published.folder.glob("*.zip")]:
        data = bundle.read_bytes()
        bundle.unlink()
        bundle.write_bytes(data + bytes(512))
    return published
