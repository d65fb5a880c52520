"""install --cache, through a folder that stands for the remote."""

import pytest

from tests.support import trees


@pytest.fixture
def fresh_install(cudaenv, server, manifest):
    """Installs into an empty home, and returns stderr and the number of archives downloaded."""
    cudaenv.env["CUDAENV_CACHE_REMOTE"] = f"file://{cudaenv.folder}/remote"

    def install(*options, **variables):
        trees.remove(cudaenv.home)
        server.requests.clear()
        said = cudaenv.install("12.2", "--profile", "compiler", "--cache", *options, **variables)
        assert cudaenv.json("verify")["damaged"] == []
        return said.stderr, len(server.asked(".tar.xz"))

    return install


def test_with_trusted_keys_only_signed_components_are_taken(cudaenv, fresh_install):
    public = cudaenv("cache", "keygen", "key").stdout.strip()
    reader = {"CUDAENV_CACHE_TRUSTED_KEYS": public}
    writer = reader | {"CUDAENV_CACHE_SIGNING_KEY": cudaenv.cwd / "key"}
    assert fresh_install()[1] == 3

    said, downloads = fresh_install("--read-only", **reader)
    assert "is not signed" in said and downloads == 3
    assert fresh_install(**writer)[1] == 3
    assert fresh_install(**reader)[1] == 0


def test_an_edited_file_does_not_reach_the_cache(cudaenv, fresh_install):
    cudaenv.install("12.2", "--profile", "compiler")
    (cudaenv.root() / "include/thrust/sort.h").write_text("tros")
    cudaenv.install("12.2", "--cache")
    assert fresh_install()[1] == 1
