"""One suite for every kind of remote."""

from tests.remote.remotes import KINDS, TRANSPORTS, only
from tests.support import foreign, trees
from tests.support.entry import FOLDER, node, plant
from tests.support.program import finish
from tests.support.trees import MIB, noise

SHARED_PACKS = only("file", "s3", "dav", "raw")


@only(*KINDS, *TRANSPORTS)
def test_a_tree_reaches_another_machine(machine):
    first, second = machine(), machine()
    assert second.fresh("k") is None
    trees.random_tree(first.build, 5)
    first.build.chmod(0o755)
    first.save("k", files={"large": noise(40 * MIB)})
    assert second.restore("k", "--lookup-only")["cache_hit"]
    assert second.fresh("k") == trees.snapshot(first.build)
    assert second("verify").stdout == "1 of 1 entry is whole\n"
    assert second.json("show", "k")["bytes"] >= 40 * MIB


@only(*KINDS, "github-v1")
def test_any_characters_in_a_key(machine):
    keys = ["a/../b", "A/../B", "?x=1&y#z %41+,é😀'\"<>\\", "..", "-" * 511 + "1", "-" * 511 + "2"]
    first, second = machine(), machine()
    for key in keys:
        first("save", f"--key={key}", "--path=build", cwd=written(first, key))
    for key in keys:
        second("restore", f"--key={key}", "--fail-on-cache-miss")
        assert (second.build / "key").read_text() == key
    assert second.keys() == keys[::-1]
    assert second.restore("none", "--restore-key", "?x=1&y#")["matched_key"] == keys[2]


def written(cache, text):
    trees.write(cache.build, {"key": text})
    return cache.cudaenv.cwd


def test_gc_takes_only_what_cudaenv_made(machine, remote):
    remote.add_files(foreign.FILES)
    others = len(remote.packs())
    cache = machine(CUDAENV_CACHE_GRACE="0")
    wanted = cache.saved("k", {"a": "1"})
    assert cache.json("gc")["removed"] == [] and machine().fresh("k") == wanted
    assert cache.keys() == ["k"] and cache.json("gc", "--max-size", "0")["removed"] == ["k"]
    assert remote.files(foreign.FILES) == foreign.FILES and len(remote.packs()) == others


@only(*KINDS, "github-v1")
def test_prefixes_replace_and_rm(machine):
    first, second = machine(), machine()
    wanted = {key: first.saved(key, {"key": key}) for key in ("v-9", "v-10", "w")}
    assert second.fresh("v-1") is None
    assert second.fresh("v-1", "--restore-key", "v-") == wanted["v-10"]
    assert not second.save("w")["saved"]
    assert second.save("w", "--replace")["saved"]
    assert first.fresh("w") == wanted["v-10"]
    second("rm", "v-10")
    assert second.fresh("v-10", "--restore-key", "v-") == wanted["v-9"]
    assert machine().keys() == ["w", "v-9"]


def test_more_than_a_thousand_entries(machine, remote, tmp_path):
    keys = [f"many-{i:04}" for i in range(1100)]
    for key in keys:
        plant(tmp_path / "planted", key, [node(FOLDER, 0, "./build")])
    for entry in sorted((tmp_path / "planted/entries").iterdir()):
        remote.add_entry(entry.name, entry.read_bytes())
    cache = machine()
    wanted = cache.saved("many-last", {"a": "1"})
    assert sorted(cache.keys()) == [*keys, "many-last"]
    assert machine().fresh("none", "--restore-key", "many-") == wanted


@only(*KINDS, "github-v1")
def test_eight_machines_saving_one_key_leave_one_whole_entry(machine):
    machines = [machine() for _ in range(8)]
    for i, each in enumerate(machines):
        trees.write(each.build, {"a": noise(MIB, i)})
    for job in [
        each.cudaenv.start(*"cache save --key k --path build".split()) for each in machines
    ]:
        finish(job)
    assert machine().fresh("k") in [trees.snapshot(each.build) for each in machines]
    assert machine().keys() == ["k"]


def test_damage_is_passed_over_and_repaired(machine, remote):
    files = {"a": noise(MIB)}
    machine().saved("k", files)
    remote.damage()
    builder = machine()
    assert "damaged: k" in machine()("verify", status=1).stdout
    assert "damaged" in builder("restore", "--key", "k").stderr and not builder.build.exists()
    wanted = builder.saved("k", files)
    assert machine().fresh("k") == wanted


def test_gc(machine, remote):
    cache = machine(CUDAENV_CACHE_GRACE="0")
    wanted = {key: cache.saved(key, {"a": noise(MIB, key)}) for key in "abc"}
    assert cache.json("gc", "--max-size", "2.5MiB", "--max-age", "1d")["entries_removed"] == 1
    assert len(remote.packs()) == 2 and len(cache.keys()) == 2
    assert all(machine().fresh(key) == wanted[key] for key in cache.keys())
    cache("gc", "--max-size", "0")
    assert cache.keys() == remote.packs() == []


def test_read_only_changes_nothing(machine, remote):
    wanted = machine().saved("k", {"a": "1"})
    untrusted = machine()
    assert untrusted.fresh("k", "--read-only") == wanted
    assert not untrusted.save("k", "--read-only", "--replace", files={"a": "poison"})["saved"]
    untrusted.error("gc", "--read-only", status=2)
    assert len(remote.packs()) == 1 and machine().fresh("k") == wanted


def test_the_local_store_keeps_what_passed(machine):
    first, second = machine(), machine()
    wanted = first.saved("k", {"a": noise(5 * MIB)})
    second.fresh("k")
    assert [each.fresh("k", "--remote", "local") for each in (first, second)] == [wanted] * 2
    second.fresh("none")
    assert second.fresh("k", "--offline") == wanted
    for each in (first, second):
        each("gc", "--remote=local")
        assert each("verify", "--remote=local").stdout == "1 of 1 entry is whole\n"
    small = machine(CUDAENV_CACHE_MAX_SIZE="1M")
    assert small.fresh("k") == wanted and small.keys("--remote=local") == []


def test_only_the_remote_says_which_keys_there_are(machine):
    cache = machine()
    cache.saved("another project's", {"a": "1"}, CUDAENV_CACHE_REMOTE=None)
    cache.saved("removed", {"a": "2"})
    machine()("rm", "removed")
    assert cache.fresh("another project's") is cache.fresh("removed", "--restore-key", "a") is None


@SHARED_PACKS
def test_only_changes_are_uploaded(machine):
    data = noise(12 * MIB)
    machine().saved("one", {"a": data, "b": noise(MIB, 1)})
    restorer, stranger = machine(), machine()
    restorer.fresh("one")
    for key, cache in (("two", restorer), ("three", stranger)):
        edited = data[: 5 * MIB] + key.encode() + data[5 * MIB :]
        assert cache.save(key, files={"a": edited})["bytes_new"] < MIB / 2
        assert machine().fresh(key) == trees.snapshot(cache.build)


@only("s3", "dav")
def test_a_gc_between_the_upload_and_the_entry_loses_nothing(machine, proxy, remote):
    collector = machine(CUDAENV_CACHE_GRACE="0")
    collector.saved("old", {"a": noise(MIB)})
    emptied = []

    def collect():
        collector("gc", "--max-size", "0")
        emptied.append(remote.packs())

    proxy.faults["/entries/e-new"] = [None, collect]
    wanted = machine(http_proxy=proxy.url).saved("new", {"a": noise(MIB), "b": noise(MIB, 1)})
    assert emptied == [[]] and machine().fresh("new") == wanted


@only("s3", "dav")
def test_a_save_between_the_steps_of_a_gc_loses_nothing(machine, proxy):
    files, wanted = {"a": noise(MIB)}, {}
    machine().saved("old", files)
    machine()("rm", "old")
    proxy.faults["/marks/doomed"] = [lambda: wanted.update(before=machine().saved("before", files))]
    collector = machine(CUDAENV_CACHE_GRACE="0", http_proxy=proxy.url)
    collector("gc")
    assert machine().fresh("before") == wanted["before"]
    machine()("rm", "before")
    proxy.faults["DELETE"] = [lambda: wanted.update(after=machine().saved("after", files))]
    collector("gc")
    assert machine().fresh("after") == wanted["after"]


@SHARED_PACKS
def test_gc_spares_young_packs(machine, remote):
    cache = machine()
    cache.saved("k", {"a": "1"})
    cache("gc", "--max-size", "0")
    assert len(remote.packs()) == 1
