"""Input past a limit is refused, with little memory and little processor time."""

import os
import subprocess

import pytest

from tests.support import trees
from tests.support.entry import FOLDER, node, plant
from tests.support.program import PROGRAM

HUGE = 1 << 36
SANITIZED = b"__asan_init" in PROGRAM.read_bytes()


def refusal(cudaenv, command, **variables):
    """A sanitizer needs terabytes of addresses, so there only the time is capped."""
    caps = "ulimit -t 5" if SANITIZED else "ulimit -t 5; ulimit -v 400000"
    said = cudaenv.shell(f"{caps}; cudaenv {command} --jobs 1 2>&1; echo status=$?", **variables)
    assert said.split()[-1] in ("status=1", "status=2", "status=3"), said
    return said


def make_huge(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, HUGE)


@pytest.mark.parametrize(
    "file, command",
    [
        ("work/.cuda-version", "current"),
        ("work/cudaenv.lock", "install --locked"),
        ("served/cuda/redist/redistrib_12.2.2.json", "install 12.2"),
        ("user/.aws/credentials", "cache list --remote s3://bucket --offline"),
    ],
)
def test_files(cudaenv, tmp_path, file, command):
    make_huge(tmp_path / file)
    assert "limit" in refusal(cudaenv, command)


@pytest.mark.parametrize("served", [False, True])
def test_an_entry(cache, server, served):
    store = server.folder if served else cache.store
    plant(store, "k", [node(FOLDER, 0, "./build")])
    make_huge(next((store / "entries").iterdir()))
    remote = server.url if served else "local"
    assert "limit" in refusal(
        cache.cudaenv, f"cache restore --key k --fail-on-cache-miss --remote {remote}"
    )


def test_an_entry_that_claims_too_much(cache):
    plant(cache.store, "k", [node(FOLDER, 0, "./build")], count=9_999_999, body_size=1 << 29)
    assert "malformed" in refusal(cache.cudaenv, "cache verify")


def test_nested_json(cudaenv, server):
    trees.write(server.folder, {"cuda/redist/redistrib_12.2.2.json": "[" * 1_000_000})
    assert "depth" in refusal(cudaenv, "install 12.2")


def test_trees_and_patterns(cache):
    subprocess.run(["mkdir", "-p", cache.build / ("d/" * 1001)], check=True)
    save = "cache save --key k --path"
    assert "1000 levels" in refusal(cache.cudaenv, f"{save} build")
    trees.remove(cache.build)
    assert "1000 path patterns" in refusal(cache.cudaenv, f'{save} "$(seq 1001)"')
    assert "62 names" in refusal(cache.cudaenv, f"{save} '{'*/' * 63}'")
    trees.write(cache.build, {"a" * 250: ""})
    assert "nothing matches" in refusal(cache.cudaenv, f"{save} 'build/{'*a' * 120}b'")
