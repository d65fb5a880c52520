"""What each release stored opens whole in this one."""

import json
import os
import platform
import subprocess

import pytest

from tests.support import trees
from tests.support.cache import Cache
from tests.support.program import ROOT
from tests.support.release import publish

FIXTURES = sorted((ROOT / "tests/fixtures").glob("*.tar.xz"))
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the toolkits are x86-64's")


def aim(cudaenv):
    cudaenv.env |= {"CUDAENV_MIRROR": cudaenv.folder / "mirror", "CUDAENV_TRUST_MIRROR": "1"}
    return Cache(cudaenv), f"file://{cudaenv.folder}/share"


def store_everything(cudaenv):
    cache, remote = aim(cudaenv)
    publish(cudaenv.folder / "mirror", cuda_nvcc={"bin/nvcc": "#!/bin/sh\necho kept"})
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cublas", "--without", "static")
    cudaenv("pin", "12.2")
    cudaenv("lock", "--platform", "linux-x86_64")
    trees.write(
        cudaenv.cwd, {"src/a.c": "source", "build/é/a.o": "object " * 50_000, "build/b": ""}
    )
    os.truncate(cache.build / "b", 1 << 20)
    os.link(cache.build / "b", cache.build / "twin")
    (cache.build / "link").symlink_to("é/a.o")
    cache.save("Local key", "--inputs", "src")
    cache.save("shared", "--remote", remote)
    (cudaenv.cwd / "tree.json").write_text(json.dumps(trees.snapshot(cache.build)))
    trees.remove(cache.build)


def test_this_release_has_its_fixture(cudaenv):
    assert f"{cudaenv.json('--version')['version']}.tar.xz" in [each.name for each in FIXTURES]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_everything_opens(cudaenv, fixture):
    subprocess.run(["tar", "--no-same-owner", "-xpf", fixture, "-C", cudaenv.folder], check=True)
    cache, remote = aim(cudaenv)
    assert cudaenv.installed() == {"12.2.2": ["cccl", "cublas", "cudart", "nvcc"]}
    assert cudaenv.json("verify")["damaged"] == [] and cudaenv.json("gc")["archives"] == 0
    assert cudaenv("exec", "--", "nvcc", cwd=cudaenv.bin).stdout == "kept\n"
    cudaenv("uninstall", "12.2")
    assert cudaenv.json("install", "--locked", "--no-selftest")["toolkits"][0]["downloaded"] == 0

    wanted = {k: tuple(v) for k, v in json.loads((cudaenv.cwd / "tree.json").read_text()).items()}
    assert cache.json("gc")["entries_removed"] == 0
    assert cache.fresh("none", "--restore-key", "Local") == wanted
    assert cache.restore("Local key", "--inputs", "src")["inputs_changed"] == 0
    assert cache.save("again")["bytes_new"] < 1000
    trees.remove(cache.store)
    assert cache.fresh("shared", "--remote", remote) == wanted
