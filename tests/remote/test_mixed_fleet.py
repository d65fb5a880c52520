"""The real 0.1.0 and this version on one remote."""

import pytest

from tests.remote.remotes import only
from tests.support.cache import Cache
from tests.support.program import Cudaenv
from tests.support.released import released_program
from tests.support.trees import MIB, noise

pytestmark = only("file", "s3", "raw")
NO_GRACE = {"CUDAENV_CACHE_GRACE": "0"}


@pytest.fixture
def old(remote, tmp_path):
    return Cache(Cudaenv(tmp_path / "old", released_program(), **remote.variables, **NO_GRACE))


def test_the_old_version_goes_on_with_its_own_entries(old, machine):
    files = {"a": noise(MIB)}
    theirs = old.saved("app-old", files)
    ours = machine().saved("app-new", files | {"b": "2"})
    assert machine().fresh("app-old") == theirs and machine().keys() == ["app-new", "app-old"]
    assert old.fresh("app-new") is None and old.keys() == ["app-old"]
    assert old.fresh("none", "--restore-key", "app-") == theirs
    old("verify")
    assert old.json("gc", "--max-size", "0")["entries_removed"] == 1
    assert machine().fresh("app-new") == ours


def test_gc_leaves_old_entries_readable_until_it_evicts_them(old, machine, remote):
    old.saved("all", {"a": noise(MIB // 4), "b": noise(MIB, 1)})
    wanted = old.saved("part", {"a": noise(MIB // 4)})
    old.saved("dead", {"c": "3"})
    for key in ("all", "dead"):
        machine()("rm", key)
    machine(**NO_GRACE)("gc")
    old.cudaenv.shell('rm -r "$CUDAENV_HOME"')
    assert len(remote.packs()) == 1 and old.fresh("part") == wanted
    machine(**NO_GRACE)("gc", "--max-size", "0")
    assert old.keys() == remote.packs() == []


def test_neither_version_restores_what_the_other_replaced(old, machine):
    old.saved("k", {"a": "first"})
    assert not machine().save("k", files={"a": "ignored"})["saved"]
    machine().save("k", "--replace", files={"a": "second"})
    assert old.fresh("k") is None
    third = old.saved("k", {"a": "third"})
    reader = machine()
    assert reader.fresh("k") == third and reader.keys() == ["k"]
    assert reader.fresh("k", "--remote=local") == third
    reader("rm", "k")
    assert old.fresh("k") is reader.fresh("k") is None
