"""Real mounts. "make test-mounts" runs this suite in a namespace where it may make them."""

import ctypes
import os

import pytest

from tests.support.release import publish

READ_ONLY, REMOUNT, BIND, DETACH = 1, 32, 4096, 2
LIBC = ctypes.CDLL(None, use_errno=True)


class Mounts:
    """Calls mount(2) directly, because the programs that tests start have no privileges."""

    def __init__(self):
        self.targets = []

    def mount(self, source, target, kind="", flags=0, options=""):
        if not target.exists():
            target.mkdir(parents=True)
        source, path, kind, options = map(os.fsencode, (source, target, kind, options))
        if LIBC.mount(source, path, kind, ctypes.c_ulong(flags), options) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), target)
        if not flags & REMOUNT:
            self.targets.append(target)

    def separate(self, path):
        """Makes it a mount of its own, as a container's volume is, on the same device."""
        self.mount(path, path, flags=BIND)

    def read_only(self, folder):
        self.separate(folder)
        # A remount in a user namespace must repeat the flags that the mount already has.
        kept = os.statvfs(folder).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        self.mount("", folder, flags=BIND | REMOUNT | READ_ONLY | kept)

    def lower_layer(self, folder):
        """Turns what the folder holds into an image's layer, with an empty one on top."""
        layers = folder.with_name(f"{folder.name}-layers")
        for name in ("upper", "work"):
            (layers / name).mkdir(parents=True)
        options = f"lowerdir={folder},upperdir={layers}/upper,workdir={layers}/work,userxattr"
        self.mount("overlay", folder, "overlay", options=options)

    def small_disk(self, folder):
        self.mount("tmpfs", folder, "tmpfs", options="size=16m")


@pytest.fixture
def mounts():
    mounts = Mounts()
    yield mounts
    for target in reversed(mounts.targets):
        LIBC.umount2(os.fsencode(target), DETACH)


@pytest.fixture(autouse=True)
def manifest(server):
    return publish(server.folder)
