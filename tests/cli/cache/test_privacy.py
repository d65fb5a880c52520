"""Who can read the files of the local store."""

import os
import stat
import tempfile
from pathlib import Path

import pytest

from tests.support import trees
from tests.support.trees import MIB, noise

GROUP, OTHERS = stat.S_IRGRP, stat.S_IROTH


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def open_folder():
    """A folder that everyone can reach, which those of pytest are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def readers(store):
    """The read bits of all files that hold anything of what was saved."""
    files = [*store.glob("packs/*"), *store.glob("entries/*"), *store.glob("**/index.db")]
    return {file.stat().st_mode & (GROUP | OTHERS) for file in files}


@pytest.mark.parametrize(
    "mode, umask, wanted",
    [
        (0o755, 0o022, 0),
        (0o755, 0o002, 0),
        (0o1777, 0o022, 0),
        (0o2775, 0o077, 0),
        (0o2775, 0o002, GROUP),
        (0o770, 0o007, GROUP),
        (0o777, 0o000, GROUP | OTHERS),
    ],
)
def test_those_who_may_write_the_store_may_read_it(cache, mode, umask, wanted):
    cache.store.mkdir(parents=True)
    cache.store.chmod(mode)
    os.umask(umask)
    cache.saved("k", {"a": "1"})
    assert readers(cache.store) == {wanted} and stat.S_IMODE(cache.store.stat().st_mode) == mode


def test_copies_from_a_remote_are_private_and_the_remote_is_not(cache, tmp_path):
    remote = {"CUDAENV_CACHE_REMOTE": tmp_path / "share"}
    cache.saved("k", {"a": noise(MIB)}, **remote)
    assert readers(cache.store) == {0} and readers(tmp_path / "share") == {GROUP | OTHERS}
    trees.remove(cache.store)
    assert cache.fresh("k", **remote) and cache.packs() and readers(cache.store) == {0}


@pytest.mark.parametrize("before, after", [(None, 0o700), (0o775, 0o700), (0o2775, 0o2775)])
def test_the_default_store_is_closed_with_what_it_holds_already(cache, tmp_path, before, after):
    store = tmp_path / "user/.cache/cudaenv"
    if before:
        store.mkdir(parents=True)
        store.chmod(before)
    cache.saved("k", {"a": "1"}, CUDAENV_HOME=None)
    assert stat.S_IMODE(store.stat().st_mode) == after


@pytest.mark.parametrize("closed", [None, ".", "build", "build/a", "src/a.c", "elsewhere"])
def test_an_entry_is_public_only_if_all_its_files_are(cache, open_folder, closed):
    trees.write(open_folder, {"build/a": "1", "src/a.c": "2", "elsewhere/b/c": "3"})
    (open_folder / "build/b").symlink_to("../elsewhere/b")
    if closed:
        (open_folder / closed).chmod(0o700)
    cache("save", "--key=k", "--path=build", "--path=build/b/c", "--inputs=src", cwd=open_folder)
    files = [*cache.packs(), *cache.store.glob("entries/*")]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600 if closed else 0o644] * 2


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_a_repack_keeps_the_readers(cache, open_folder, mode):
    trees.write(open_folder, {f"build/{name}": noise(MIB, name) for name in "abc"})
    (open_folder / "build/a").chmod(mode)
    cache("save", "--key=all", "--path=build", cwd=open_folder)
    cache("save", "--key=part", "--path=build/a", cwd=open_folder)
    cache("rm", "all")
    assert cache.json("gc")["packs_repacked"] == 1
    assert [stat.S_IMODE(pack.stat().st_mode) for pack in cache.packs()] == [mode]


@pytest.mark.parametrize("variable", ["CUDAENV_HOME", "CUDAENV_CACHE_DIR"])
def test_another_user_s_private_entry_is_a_miss(cache, variable):
    public = cache.saved("k-public", {"a": "1"})
    cache.saved("k-private", {"a": "2"})
    cache.cudaenv.shell('cd "$CUDAENV_HOME" && chmod 0 cache/entries/*private* && chmod -R a-w .')
    cache.cudaenv.env.setdefault(variable, cache.store)
    assert cache.fresh("k-private", "--restore-key", "k-") == public
    assert cache.keys() == ["k-public"]
