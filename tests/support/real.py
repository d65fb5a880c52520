"""Real CUDA on loopback, made once and kept between runs."""

import contextlib
import fcntl
import os
import subprocess
from pathlib import Path

from tests.support.program import ROOT

DATA = Path(os.environ.get("CUDAENV_TEST_DATA", ROOT / "build/test-data")).resolve()


@contextlib.contextmanager
def alone(name):
    """Suites and their workers share DATA. Each kind of download has a lock of its own."""
    DATA.mkdir(parents=True, exist_ok=True)
    with (DATA / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def made_by(tool, name, *arguments):
    with alone(name):
        subprocess.run([ROOT / "tests/tools" / tool, DATA / name, *arguments], check=True, stdout=2)
    return DATA / name


def compiler_mirror():
    return made_by("make-mirror", "mirror")


def library_mirror():
    return made_by("make-mirror", "mirror-libs", "--libraries")


@alone("conda")
def conda_package(name, *more):
    """The prefix of an environment with these packages of conda-forge."""
    prefix = DATA / "+".join([name, *more])
    if not (prefix / "conda-meta/history").exists():
        command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", name, *more]
        subprocess.run(command, check=True, stdout=2)
    return prefix


def node_tools():
    subprocess.run(["make", "-s", "node-tools"], cwd=ROOT, check=True, stdout=2)
    return ROOT / "tests/node"


def conda_client_variables():
    """What the machine's conda client needs to reach its channel."""
    wanted = ("PROXY", "SSL", "CA_BUNDLE", "CONDA", "MAMBA")
    names = ["PATH", "HOME", *(n for n in os.environ if any(w in n.upper() for w in wanted))]
    return {name: os.environ[name] for name in names if not name.startswith("CUDAENV")}
