"""A minimal Debian from debootstrap, which has curl and pip but no compiler and no make."""

import contextlib
import ctypes
import os
import shutil
import subprocess

from tests.support.job import NODE, copy_checkout
from tests.support.real import DATA, alone

ENTER = (
    'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" sh -ec "$1"'
)
ACTION = """export GITHUB_PATH=/tmp/path GITHUB_OUTPUT=/tmp/output RUNNER_TEMP=/tmp
export INPUT_PATH=build INPUT_KEY=k INPUT_REMOTE=local
/runner/node /runner/cudaenv/action/cache/restore/main.js
PATH=$(cat /tmp/path):$PATH"""
WAYS = {
    "the action": ACTION,
    "the script": 'curl -fsSL "$CUDAENV_RELEASE_URL/install.sh" | sh',
    "the wheel": "pip install --break-system-packages --no-index "
    '--find-links "$CUDAENV_RELEASE_URL/" cudaenv',
}


def as_root(command, **options):
    """Runs a command with the powers that tests/conftest.py withholds from other programs."""
    set_securebits, prctl = 28, ctypes.CDLL(None).prctl
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    result = subprocess.run(
        command, preexec_fn=lambda: prctl(set_securebits, 0, 0, 0, 0), **options
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


@alone("debian")
def debian(name="debian", suite="bookworm", packages="curl,python3-pip"):
    root = DATA / name
    if not root.exists():
        packages = f"--include=ca-certificates,{packages}"
        as_root(["rm", "-rf", "--one-file-system", DATA / "debian.new"])
        command = ["/usr/sbin/debootstrap", "--variant=minbase", packages, suite]
        as_root(["unshare", "--mount", *command, DATA / "debian.new"])
        (DATA / "debian.new").rename(root)
    return root


@contextlib.contextmanager
def new_root(folder, *which):
    """Yields a function that runs scripts in a copy of the root, with node and the actions."""
    root = folder / "root"
    as_root(["cp", "-a", "--reflink=auto", debian(*which), root])
    copy_checkout(root / "runner/cudaenv")
    shutil.copy(NODE, root / "runner/node")
    for name in ("/etc/hosts", "/etc/resolv.conf"):
        shutil.copy(name, root / "etc")
    base = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "HOME": "/root"}
    base |= {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
    yield lambda script, **variables: as_root(
        ["unshare", "--mount", "sh", "-c", ENTER, root, script], env=base | variables
    )
    shutil.rmtree(root)
