"""A remote that has seen many saves: what commands cost there, and what gc makes of it."""

import os
import shutil
import threading

import pytest

from tests.remote.remotes import only
from tests.support import trees
from tests.support.program import FAULT_KINDS
from tests.support.trees import MIB, noise

NO_GRACE = {"CUDAENV_CACHE_GRACE": "0"}
PART = 40_000


def size_of(remote):
    return sum(pack.stat().st_size for pack in remote.packs())


def build_often(cache, count):
    """Each build changes one object and links a large program. Returns each key's snapshot."""
    trees.write(cache.build, {f"{i}.o": noise(PART, i) for i in range(count)})
    wanted = {}
    for i in range(count):
        files = {f"{i}.o": noise(PART, f"new {i}"), "program": noise(5 * PART, f"program {i}")}
        cache.save(f"app-{i}", files=files)
        wanted[f"app-{i}"] = trees.snapshot(cache.build)
    return wanted


def save_small(cache, count, path="build"):
    save = f"echo $i >{path}; cudaenv cache save --key small-$i --path {path}"
    cache.cudaenv.shell(f"set -e; for i in $(seq {count}); do {save}; done")


def requests_of(proxy, command, *arguments, **options):
    proxy.requests.clear()
    command(*arguments, http_proxy=proxy.url, **options)
    return len(proxy.requests)


@only("s3")
def test_no_command_reads_each_entry_or_pack(machine, proxy):
    builder = machine()
    wanted = build_often(builder, 20)
    save_small(machine(), 105, "other")
    fresh = machine()
    shutil.copytree(builder.build, fresh.build)
    assert requests_of(proxy, fresh.save, "app-new", files={"0.o": "changed"}) <= 25
    assert proxy.uploaded() < 20 * PART and not proxy.asked("packs%2F")
    assert requests_of(proxy, machine().fresh, "app-19") <= 15
    assert machine().fresh("app-19") == wanted["app-19"]
    assert requests_of(proxy, machine().keys) <= 6 and len(machine().keys()) == 126
    assert requests_of(proxy, machine(), "gc") <= 10


@only("s3")
def test_requests_that_need_no_order_overlap(machine, proxy):
    """The proxy holds each request of a group until the whole group has arrived."""
    barriers = []

    def together(*parts):
        barriers.append(barrier := threading.Barrier(len(parts), timeout=20))
        for part in parts:
            proxy.faults.setdefault(part, []).append(lambda: [barrier.wait(), None][1])

    together("/entries/e-", "/entries/k-", "/index/base-", "marks%2F")
    together("part-", "/index/head")
    together("marks%2F", "/index/base-", "/index/head")
    files = {f"{i}.o": str(i) for i in range(1000)}
    wanted = machine(http_proxy=proxy.url).saved("k", files)
    together("/locations/", "/packs/")
    together("/uses/", "/packs/")
    assert machine(http_proxy=proxy.url).fresh("k") == wanted
    assert not any(proxy.faults.values()) and not any(each.broken for each in barriers)


@only("file")
def test_content_is_found_under_other_keys_and_paths(machine):
    files = {"a": noise(6 * MIB), "b": noise(PART)}
    machine().saved("app", files)
    save_small(machine(), 105, "build")
    mover = machine()
    assert mover.save("unrelated", files=files)["bytes_new"] < PART
    mover.build.rename(mover.build.with_name("out"))
    trees.remove(mover.store)
    assert mover.json("save", "--key", "moved", "--path", "out")["bytes_new"] < PART


@only("file", "dav", "raw")
def test_gc_reaches_its_limit_and_keeps_the_most_entries(machine, remote):
    wanted = build_often(machine(), 7)
    result = machine(**NO_GRACE).json("gc", "--max-size", "1M")
    assert result["entries_kept"] == 3 and result["packs_repacked"] >= 3
    assert 0.9e6 < size_of(remote) <= 1e6
    assert all(machine().fresh(key) == wanted[key] for key in machine().keys())
    assert machine(**NO_GRACE).json("gc", "--max-size", "1M")["bytes_freed"] == 0


@only("file")
def test_a_repacked_pack_stays_for_the_grace_period(machine, remote):
    def pass_two_hours():
        for path in trees.walk(remote.folder):
            os.utime(path, (0, path.stat().st_mtime - 7200))

    wanted = build_often(machine(), 4)
    pass_two_hours()
    first = machine().json("gc", "--max-size", "0.4M")
    assert first["bytes_pending"] > 0.7e6 and size_of(remote) > 1e6
    assert machine().json("gc")["bytes_freed"] == 0
    pass_two_hours()
    assert machine().json("gc")["bytes_freed"] == first["bytes_pending"]
    assert size_of(remote) < 0.4e6 and machine().fresh("app-3") == wanted["app-3"]
    assert not list(remote.folder.glob("marks/*"))


@only("dav")
def test_a_restore_follows_a_repack_that_overtakes_it(machine, proxy):
    wanted = build_often(machine(), 3)
    proxy.faults["/packs/"] = [lambda: machine(**NO_GRACE)("gc", "--max-size", "0.4M") and None]
    assert machine(http_proxy=proxy.url).fresh("app-2") == wanted["app-2"]
    assert machine().keys() == ["app-2"]


@only("dav")
@pytest.mark.parametrize(
    "method, part", [("PUT", "/locations/"), ("PUT", "/marks/doomed"), ("DELETE", "/packs/")]
)
def test_others_carry_on_in_the_middle_of_a_repack(machine, proxy, method, part):
    builder, others, once = machine(), {}, threading.Lock()
    wanted = build_often(builder, 3)

    def meanwhile():
        arrived = any(line.startswith(method) and part in line for line, _ in proxy.requests)
        if not arrived or not once.acquire(blocking=False):
            return
        others["gc"] = machine(**NO_GRACE)("gc").stderr
        builder.save("app-new")
        others["replaced"] = machine().save("app-2", "--replace", files={"a": "new"})

    proxy.faults[part] = [meanwhile] * 100
    machine(http_proxy=proxy.url, **NO_GRACE)("gc", "--max-size", "0.4M")
    assert "another gc" in others["gc"]
    assert machine().fresh("app-new") == wanted["app-2"]
    assert set(machine().fresh("app-2")) == {".", "a"}
    machine()("verify")


@only("file")
@pytest.mark.parametrize("kind", FAULT_KINDS[:2])
def test_a_repack_survives_a_fault_at_any_step(machine, remote, fault_library, kind, tmp_path):
    cache = machine(**NO_GRACE)
    cache.saved("all", {"a": noise(PART), "b": noise(3 * PART, 1)})
    wanted = cache.saved("part", {"a": noise(PART)})
    cache("rm", "all")
    copy = shutil.copytree(remote.folder, tmp_path / "copy")

    def reset():
        shutil.rmtree(remote.folder)
        shutil.copytree(copy, remote.folder)

    for _ in cache.cudaenv.each_fault(fault_library, kind, "cache", "gc", before=reset):
        assert machine().fresh("part") == wanted
        cache("gc")
        assert size_of(remote) < 2 * PART and machine().fresh("part") == wanted


@only("dav")
def test_lost_packs_are_a_quick_miss_that_the_next_save_repairs(machine, remote, proxy):
    builder = machine()
    build_often(builder, 30)
    for pack in remote.packs():
        pack.unlink()
    reader = machine(http_proxy=proxy.url)
    said = reader("restore", "--key", "none", "--restore-key", "app-", "--read-only")
    assert "is missing" in said.stderr and "29 entries that start" in said.stderr
    assert "cache-hit=false" in said.stdout and len(proxy.asked("/packs/p-")) <= 12
    builder.save("app-new")
    assert machine().fresh("none", "--restore-key", "app-") == trees.snapshot(builder.build)
    assert machine().json("gc")["entries_removed"] == 30


@only("file")
@pytest.mark.parametrize("content", [None, b"damaged"])
def test_the_index_is_only_a_hint(machine, remote, content):
    wanted = build_often(machine(), 3)
    for path in remote.folder.glob("index/*"):
        path.write_bytes(content) if content else path.unlink()
    assert machine(**NO_GRACE).json("gc")["bytes_freed"] == 0
    assert list(remote.folder.glob("index/part-*"))
    assert machine().keys() == ["app-2", "app-1", "app-0"]
    assert machine().fresh("app-0") == wanted["app-0"]
