"""What gc does with the entries that 0.1.0 stored."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.cli.cache.test_faults import resetting
from tests.conftest import shared_library
from tests.support import trees
from tests.support.cache import Cache
from tests.support.program import FAULT_KINDS, ROOT, Cudaenv, finish

DAY = 86400


@pytest.fixture
def wanted(cache):
    """Unpacks the fixture, and gives the tree that each of its entries holds."""
    folder = cache.cudaenv.folder
    archive = ROOT / "tests/fixtures/0.1.0.tar.xz"
    members = ["home/cache", "share", "work/src", "work/tree.json"]
    subprocess.run(["tar", "--no-same-owner", "-xpf", archive, "-C", folder, *members], check=True)
    tree = json.loads((folder / "work/tree.json").read_text())
    return {name: tuple(each) for name, each in tree.items()}


@pytest.fixture
def share(cache, wanted):
    cache.cudaenv.env["CUDAENV_CACHE_REMOTE"] = cache.cudaenv.folder / "share"
    cache.cudaenv.env["CUDAENV_CACHE_GRACE"] = "0"
    trees.remove(cache.store)
    return cache.cudaenv.folder / "share"


@pytest.fixture(params=["local", "remote"])
def place(request, cache, wanted):
    return cache.store if request.param == "local" else request.getfixturevalue("share")


@pytest.fixture(scope="session")
def pause_library(tmp_path_factory):
    return shared_library(tmp_path_factory, "pause.c", "pause.so")


def versions(place):
    return sorted(path.name[0] for path in place.glob("entries/?-shared__*"))


def old_entry(place):
    return next(place.glob("entries/k-shared__*"))


def set_age(path, days):
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.utime(path, (time.time() - days * DAY,) * 2)


def restored(cache, place, key="shared", *arguments, **options):
    """What the place itself gives, without the help of local copies."""
    if place != cache.store:
        trees.remove(cache.store)
    return cache.fresh(key, *arguments, **options)


def test_gc_rewrites_old_entries_and_changes_nothing_that_shows(cache, place, wanted):
    listed, shown = cache.json("list"), cache.json("show", "shared")
    assert "of cudaenv 0.1 in the current format" in cache("gc").stderr
    assert versions(place) == ["e"] and not list(place.glob("*/k-*"))
    assert (cache.json("list"), cache.json("show", "shared")) == (listed, shown)
    assert restored(cache, place) == wanted and "0.1" not in cache("gc").stderr
    cache("verify")


def test_the_inputs_stay(cache, wanted):
    cache("gc")
    assert cache.restore("Local key", "--inputs", "src")["inputs_changed"] == 0
    (cache.cudaenv.cwd / "src/a.c").write_text("edited")
    assert cache.restore("none", "--restore-key", "L", "--inputs", "src")["inputs_changed"] == 1


def test_old_packs_are_repacked(cache, place, wanted):
    for pack in list(place.glob("packs/*")):
        set_age(place / "marks" / f"suspect-{pack.name}", 0)
    cache("gc")
    assert {pack.name[:2] for pack in place.glob("packs/*")} == {"p-"}
    assert restored(cache, place) == wanted


def test_an_entry_that_was_repacked_before_it_is_rewritten_stays_whole(cache, wanted):
    for pack in cache.packs():
        set_age(cache.store / "marks" / f"suspect-{pack.name}", 0)
    cache.saved("large", {"a": trees.noise(trees.MIB)})
    cache("restore", "--key", "shared", "--lookup-only")
    cache.save("new", files={"a": "1"}, CUDAENV_CACHE_MAX_SIZE="500K")
    assert versions(cache.store) == ["k"] and all(pack.name[:2] == "p-" for pack in cache.packs())
    assert cache.fresh("shared") == wanted
    cache("gc")
    assert versions(cache.store) == ["e"] and cache.fresh("shared") == wanted


def test_a_remote_without_an_index_is_repacked(cache, share):
    cache.saved("all", {"a": trees.noise(100_000), "b": trees.noise(trees.MIB, 1)})
    part = cache.saved("part", {"a": trees.noise(100_000)})
    cache("rm", "all")
    trees.remove(share / "index")
    assert cache.json("gc")["bytes_kept"] < 200_000 and restored(cache, share, "part") == part


def test_a_save_shares_the_chunks_of_an_old_entry(cache, share, wanted):
    assert cache.fresh("shared") == wanted
    assert cache.save("next")["saved"] and not list(share.glob("packs/p-*"))
    cache("rm", "shared")
    cache("gc")
    assert restored(cache, share, "next") == wanted


@pytest.mark.parametrize("used, unused_for", [(None, 30), (10, 10)])
def test_an_entry_keeps_its_age(cache, place, used, unused_for):
    use = place / "uses" / old_entry(place).name
    set_age(old_entry(place), 30)
    set_age(use, used) if used else use.unlink(missing_ok=True)
    cache("gc")
    cache("gc", "--max-age", f"{unused_for + 1}d")
    assert versions(place) == ["e"]
    cache("gc", "--max-age", f"{unused_for - 1}d")
    assert versions(place) == [] and not list(place.glob("uses/?-shared__*"))


def test_a_prefix_still_finds_the_newer_entry(cache, place):
    set_age(old_entry(place), 30)
    newer = cache.saved("shared-2", {"a": "newer"})
    set_age(next(place.glob("entries/e-shared-2__*")), 1)
    cache("gc")
    assert restored(cache, place, "none", "--restore-key", "sh") == newer


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_an_entry_keeps_its_readers(cache, place, mode):
    old_entry(place).chmod(mode)
    cache("gc")
    assert next(place.glob("entries/e-shared__*")).stat().st_mode & 0o777 == mode


def test_a_dry_run_and_a_reader_rewrite_nothing(cache, place):
    before = [trees.snapshot(place / name) for name in ("entries", "packs")]
    cache("gc", "--dry-run")
    assert "--read-only" in cache.error("gc", "--read-only", status=2)
    assert [trees.snapshot(place / name) for name in ("entries", "packs")] == before


def test_nothing_is_rewritten_while_another_gc_holds_the_lease(cache, share):
    set_age(share / "marks/gc-0123456789abcdef", 0)
    cache("gc")
    assert versions(share) == ["k"]


def test_a_signer_does_not_vouch_for_an_old_entry(cache, share, wanted):
    reader = {"CUDAENV_CACHE_TRUSTED_KEYS": cache("keygen", "ci.key").stdout}
    cache("gc", CUDAENV_CACHE_SIGNING_KEY="ci.key")
    assert versions(share) == ["e"] and cache.restore("shared", **reader)["reason"] == "untrusted"
    assert cache.fresh("shared") == wanted


def replace_but_keep_the_old_object(cache, place, **options):
    """Leaves what a save does that is killed after it has written its entry."""
    old = old_entry(place)
    kept = Path(shutil.copy2(old, cache.cudaenv.folder))
    assert cache.save("shared", "--replace", files={"a": "new"}, **options)["saved"]
    assert versions(place) == ["e"]
    kept.rename(old)
    return trees.snapshot(cache.build)


def test_a_signed_entry_is_not_replaced_by_the_one_that_it_hides(cache, share):
    reader = {"CUDAENV_CACHE_TRUSTED_KEYS": cache("keygen", "ci.key").stdout}
    new = replace_but_keep_the_old_object(cache, share, CUDAENV_CACHE_SIGNING_KEY="ci.key")
    cache("gc")
    assert versions(share) == ["e"] and restored(cache, share, **reader) == new


def test_a_replaced_entry_does_not_come_back_after_an_eviction(cache, share):
    replace_but_keep_the_old_object(cache, share)
    set_age(next(share.glob("entries/e-*")), 30)
    set_age(old_entry(share), 0)
    set_age(share / "marks/gc-0123456789abcdef", 0)
    assert cache.keys() == ["shared"]
    assert cache.json("gc", "--max-age", "1d")["entries_removed"] == 1 and versions(share) == []


@pytest.mark.parametrize("command", ["save", "rm"])
def test_what_another_machine_does_meanwhile_stands(cache, share, pause_library, command, tmp_path):
    other = Cache(Cudaenv(tmp_path / "other", CUDAENV_CACHE_REMOTE=share))
    gc = cache.cudaenv.start("cache", "gc", LD_PRELOAD=pause_library)
    try:
        state = os.waitid(os.P_PID, gc.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert state.si_code == os.CLD_STOPPED
        if command == "save":
            other.save("shared", "--replace", files={"a": "new"})
        else:
            other("rm", "shared")
    finally:
        gc.send_signal(signal.SIGCONT)
    finish(gc)
    assert restored(cache, share) == (trees.snapshot(other.build) if command == "save" else None)


def test_a_damaged_entry_is_evicted_and_not_rewritten(cache, place):
    trees.flip_bit(old_entry(place), 200)
    assert cache.json("gc")["entries_removed"] == 1 and versions(place) == []


@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_a_fault_at_any_step_loses_nothing(cache, place, wanted, fault_library, kind):
    set_age(old_entry(place), 30)
    set_age(place / "uses" / old_entry(place).name, 10)
    listed = cache.json("list")
    for _ in cache.cudaenv.each_fault(fault_library, kind, "cache", "gc", before=resetting(place)):
        assert cache.json("list") == listed
        cache("verify")
        cache("gc")
        assert cache.json("list") == listed and versions(place) == ["e"]
        assert restored(cache, place) == wanted
