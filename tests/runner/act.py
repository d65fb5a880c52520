"""Runs real workflows under act, in a network namespace that has only loopback."""

import contextlib
import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess

from tests.support import trees
from tests.support.job import NODE
from tests.support.real import conda_package

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
COMMIT = (
    "git init -qb main; git add .; git -c user.name=n -c user.email=e commit -qm all --allow-empty"
)


@contextlib.contextmanager
def only_loopback():
    """Moves this thread, with the threads and programs that it starts, to a new network."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as outer:
        if libc.unshare(CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        try:
            with socket.socket() as control:
                fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            libc.setns(outer.fileno(), CLONE_NEWNET)


def act_program():
    return conda_package("act") / "bin/act"


class Repository:
    """A project whose pushes run under act. They share act's cache server and tool cache."""

    def __init__(self, folder, checkout, **variables):
        self.folder = folder
        self.files = folder / "project"
        self.checkout = checkout
        self.variables = variables
        self.pushes = 0

    def push(self, workflow, files=None, options=(), succeeds=True, **variables):
        """Commits the files, runs the workflow with an empty home folder, and returns the log."""
        # act looks for a route to the internet whenever it starts.
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        trees.write(self.files, {".github/workflows/ci.yml": workflow, **(files or {})})
        subprocess.run(["sh", "-ec", COMMIT], cwd=self.files, check=True)
        self.pushes += 1
        home = self.folder / f"home{self.pushes}"
        home.mkdir()
        labels = ["ubuntu-latest", "ubuntu-24.04", "ubuntu-22.04"]
        command = [act_program(), "push", "--json", "--action-offline-mode", *options]
        command += [f"--platform={label}=-self-hosted" for label in labels]
        command += ["--cache-server-addr=127.0.0.1", f"--cache-server-path={self.folder}/cache"]
        command += [f"--action-cache-path={self.folder}/runner", "--secret=GITHUB_TOKEN=none"]
        command += [f"--local-repository=OWNER/cudaenv@v0.3.0={self.checkout}"]
        environment = {"PATH": f"{os.path.dirname(NODE)}:/usr/bin:/bin", "HOME": home}
        environment |= {"ACT_DISABLE_VERSION_CHECK": "1", **self.variables, **variables}
        result = subprocess.run(
            command, cwd=self.files, env=environment, capture_output=True, text=True, timeout=900
        )
        records = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        log = "\n".join(record["msg"].rstrip() for record in records)
        assert (result.returncode == 0) == succeeds, log + result.stderr
        return log
