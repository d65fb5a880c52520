"""The Arm bundle under qemu-user, on glibc 2.17."""

import os
import subprocess
import sys

import pytest

from tests.support import trees
from tests.support.cache import Cache
from tests.support.job import VERSION
from tests.support.program import ROOT, Cudaenv
from tests.support.real import DATA
from tests.support.release import COMPILER, publish

COMPILER_PREFIX = DATA / "compiler-linux-aarch64"
GLIBC = COMPILER_PREFIX / "aarch64-conda-linux-gnu/sysroot/lib64"
# The other files inject faults through a library for x86-64, or take minutes under emulation.
CACHE_TESTS = ["tests/cli/cache/test_paths.py", "tests/cli/cache/test_inputs.py"]


@pytest.fixture(scope="module")
def program(release, tmp_path_factory):
    """A script that starts the bundle's program under emulation."""
    folder = tmp_path_factory.mktemp("arm")
    bundle = release / f"cudaenv-{VERSION}-linux-aarch64.tar.gz"
    subprocess.run(["tar", "-xf", bundle, "-C", folder], check=True)
    (native,) = folder.glob("*/bin/cudaenv")
    # qemu's -L would also redirect the program's own opening of "/", so this names the loader.
    patch = ["--set-interpreter", GLIBC / "ld-linux-aarch64.so.1", "--force-rpath", "--set-rpath"]
    patch += [f"{GLIBC}:$ORIGIN/../lib/cudaenv", native]
    subprocess.run([COMPILER_PREFIX / "bin/patchelf", *patch], check=True)
    script = folder / "cudaenv"
    script.write_text(f'#!/bin/sh\nexec qemu-aarch64-static "{native}" "$@"\n')
    script.chmod(0o755)
    return script


@pytest.fixture
def arm(program, server, tmp_path):
    machine = Cudaenv(tmp_path / "arm", CUDAENV_MIRROR=server.url, CUDAENV_TRUST_MIRROR="1")
    machine.start = lambda *words, **options: machine.spawn([program, *words], **options)
    return machine


def test_the_cache_tests_pass(program):
    environment = os.environ | {"CUDAENV_PROGRAM": str(program)}
    command = [sys.executable, "-m", "pytest", "--tb=short", "-m", "not slow", *CACHE_TESTS]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_arm_and_x86_64_read_each_others_entries(arm, cache, tmp_path):
    remote = {"CUDAENV_CACHE_REMOTE": f"file://{tmp_path}/share"}
    for seed, (saver, restorer) in enumerate([(Cache(arm), cache), (cache, Cache(arm))]):
        trees.remove(saver.build)
        trees.random_tree(saver.build, seed)
        saver.save(f"k{seed}", **remote)
        assert restorer.fresh(f"k{seed}", **remote) == trees.snapshot(saver.build)


def test_it_downloads_and_unpacks_the_toolkit_for_arm_servers(arm, server):
    publish(server.folder, platform="linux-sbsa")
    arm.install("12.2", "--profile", "compiler")
    assert arm.installed() == {"12.2.2": COMPILER}
