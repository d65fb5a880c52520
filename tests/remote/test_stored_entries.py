"""The entries that each release left on a remote, beside this version's."""

import pytest

from tests.remote.remotes import only
from tests.support import trees
from tests.support.stored import each_release, unpack

pytestmark = [only("file", "s3", "raw"), each_release("entries")]
NO_GRACE = {"CUDAENV_CACHE_GRACE": "0"}


@pytest.fixture
def old(stored, remote, tmp_path):
    """Fills the remote, and returns each key's snapshot."""
    wanted, share = unpack(stored, tmp_path / "old"), tmp_path / "old/share"
    remote.add_files({name: (share / name).read_bytes() for name in trees.names(share)})
    return wanted


def test_they_are_listed_and_restored_beside_new_ones(old, machine):
    builder = machine()
    assert builder.fresh("none", "--restore-key", "al") == old["all"]
    assert builder.save("new", files={"more": "2"})["saved"]
    wanted = old | {"new": trees.snapshot(builder.build)}
    assert sorted(machine().keys()) == sorted(wanted)
    assert {key: machine().fresh(key) for key in wanted} == wanted
    machine()("verify")


def test_gc_leaves_them_readable_until_it_evicts_them(old, machine, remote):
    for key in ("all", "lib-old-1"):
        machine()("rm", key)
    machine(**NO_GRACE)("gc")
    assert len(remote.packs()) == 1 and machine().fresh("part") == old["part"]
    machine(**NO_GRACE)("gc", "--max-size", "0")
    assert machine().keys() == remote.packs() == []


def test_one_that_was_replaced_does_not_come_back(old, machine):
    reader, writer = machine(), machine()
    assert reader.fresh("part") == old["part"]
    assert not writer.save("part", files={"a": "second"})["saved"]
    assert writer.save("part", "--replace")["saved"]
    second = trees.snapshot(writer.build)
    assert reader.fresh("part") == second and reader.keys().count("part") == 1
    assert reader.fresh("part", "--remote=local") == second
    reader("rm", "part")
    assert machine().fresh("part") is reader.fresh("part") is None
