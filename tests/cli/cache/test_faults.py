"""A kill, a full disk or an I/O error at each step that writes."""

import os
import shutil

import pytest

from tests.cli.cache.test_maintenance import make_mostly_dead_pack
from tests.support import trees
from tests.support.program import FAULT_KINDS
from tests.support.trees import noise

pytestmark = pytest.mark.parametrize("kind", FAULT_KINDS)


def resetting(store):
    """Returns a function that puts the store back as it is now."""
    copy = shutil.copytree(store, store.with_name("copy"))
    return lambda: (trees.remove(store), shutil.copytree(copy, store))


def test_save(cache, fault_library, kind, tmp_path):
    old = cache.saved("old", {"a": noise(100_000)})
    source = tmp_path / "source"
    trees.write(source / "build", {"a": noise(100_000), "b": noise(100_000, 1)})
    new = trees.snapshot(source / "build")
    command = "cache save --key new --path build".split()
    faults = cache.cudaenv.each_fault
    for result in faults(
        fault_library, kind, *command, before=resetting(cache.store), cwd=source
    ):
        assert cache.fresh("old") == old
        assert cache.fresh("new") in ((new,) if result.returncode == 0 else (new, None))
        cache.cudaenv(*command, cwd=source)
        assert cache.fresh("new") == new and not list(cache.store.glob("drafts/*"))


@pytest.mark.slow
def test_gc(cache, fault_library, kind):
    wanted = make_mostly_dead_pack(cache)
    reset = resetting(cache.store)
    for _ in cache.cudaenv.each_fault(fault_library, kind, "cache", "gc", before=reset):
        assert cache.fresh("part") == wanted
        assert cache.json("gc")["bytes_kept"] < 5 * trees.MIB
        assert cache.fresh("part") == wanted


@pytest.mark.slow
def test_a_remotes_save_and_gc(cache, fault_library, kind, tmp_path):
    cache.cudaenv.env |= {
        "CUDAENV_CACHE_REMOTE": tmp_path / "share",
        "CUDAENV_CACHE_GRACE": "0",
    }
    cache.saved("dead", {"a": noise(1000, 1)})
    kept = cache.saved("kept", {"a": noise(1000)})
    cache("rm", "dead")
    reset = resetting(tmp_path / "share")
    for command in ("cache save --key new --path build", "cache gc"):
        for _ in cache.cudaenv.each_fault(
            fault_library, kind, *command.split(), before=reset
        ):
            cache.cudaenv(*command.split())
            assert (
                cache.fresh("kept") == kept and "damaged" not in cache("verify").stdout
            )


def in_sight(snapshot):
    """Leaves out a stage that could not be removed, which the next restore clears."""
    return {
        name: each
        for name, each in snapshot.items()
        if not name.startswith(".cudaenv-")
    }


@pytest.mark.parametrize("occupied", [False, True])
def test_restore(cache, fault_library, kind, occupied):
    trees.write(
        cache.build, {"same": "0", "a": "old", "x/y": "", "ro/b": "old", "extra": ""}
    )
    (cache.build / "ro").chmod(0o555)
    cache.save("old")
    trees.remove(cache.build)
    trees.write(
        cache.build,
        {"same": "0", "a": noise(300_000), "x": "", "ro/b": "new", "d/e": ""},
    )
    (cache.build / "ro").chmod(0o555)
    (cache.build / "link").symlink_to("a")
    os.link(cache.build / "a", cache.build / "twin")
    cache.save("new")
    new, old = trees.snapshot(cache.build), cache.fresh("old")

    def reset():
        cache.fresh("old" if occupied else "none")

    command = "cache restore --key new --path build --clean".split()
    for result in cache.cudaenv.each_fault(fault_library, kind, *command, before=reset):
        if result.returncode == 1:
            assert (
                trees.snapshot(cache.build) == old
                if occupied
                else not cache.build.exists()
            )
        elif result.returncode == 0 and "are restored, but" not in result.stderr:
            assert in_sight(trees.snapshot(cache.build)) == in_sight(new)
        cache.cudaenv(*command)
        assert trees.snapshot(cache.build) == new and os.listdir(cache.cudaenv.cwd) == [
            "build"
        ]
