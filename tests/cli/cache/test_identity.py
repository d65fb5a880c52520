"""Which entry a restore takes: paths as part of a key, anchors, and odd entries."""

from tests.support import trees
from tests.support.entry import FOLDER, node, plant
from tests.support.stored import each_release, unpack_into


def scoped(cache, command, key, *paths, more=(), **options):
    words = [word for path in paths for word in ("--path", path)]
    return cache.json(command, "--match-paths", "--key", key, *words, *more, **options)


def test_one_key_holds_an_entry_for_each_set_of_paths(cache):
    trees.write(cache.cudaenv.cwd, {"a/1": "", "b/2": ""})
    assert all(scoped(cache, "save", "k-1", path)["saved"] for path in "ab")
    cache.cudaenv.shell("rm -r a b")
    assert scoped(cache, "restore", "k-1", "a", "b")["reason"] == "no-entry"
    found = scoped(cache, "restore", "k-2", "./a/", more=["--restore-key", "k-"])
    assert (found["matched_key"], trees.names(cache.cudaenv.cwd)) == ("k-1", ["a/1"])
    assert cache.json("restore", "--key", "k-1", "--path", "b")["cache_hit"]
    assert cache.json("restore", "--key", "x", "--restore-key", "p")["matched_key"] is None
    explained = scoped(cache, "explain", "k-1", "a", "b")
    assert [each["kind"] for each in explained["differences"]] == ["paths"]


@each_release("entries")
def test_an_entry_of_a_release_serves_the_same_paths(cache, stored):
    unpack_into(stored, cache.cudaenv)
    prefix = ["--restore-key", "pa"]
    assert scoped(cache, "restore", "part", "build")["cache_hit"]
    assert scoped(cache, "restore", "other", "build", more=prefix)["matched_key"] == "part"
    assert scoped(cache, "restore", "part", "build", "tools", more=prefix)["matched_key"] is None


def test_a_key_that_equals_the_prefix_comes_first(cache):
    trees.write(cache.build, {"a": ""})
    for key in ("a", "a-1"):
        scoped(cache, "save", key, "build")
    found = scoped(cache, "restore", "x", "build", more=["--restore-key", "a"])
    assert (found["matched_key"], found["cache_hit"]) == ("a", False)


def test_long_keys_that_differ_at_their_ends(cache):
    start = "€" * 500
    for name in "ab":
        trees.write(cache.build, {"name": name})
        assert scoped(cache, "save", f"{start}-{name}-1", "build")["saved"]
    found = scoped(cache, "restore", "x", "build", more=["--restore-key", f"{start}-a-"])
    assert (found["matched_key"], (cache.build / "name").read_text()) == (f"{start}-a-1", "a")
    assert scoped(cache, "restore", f"{start}-b-1", "build")["cache_hit"]


def test_a_path_moves_with_its_variable(cache, tmp_path):
    anchor = ["--relative-to", "TEMP", "--relative-to", "UNSET"]
    one, two = tmp_path / "user/one", tmp_path / "two"
    trees.write(one, {"llvm/a": "1", "llvm/b.tmp": ""})
    scoped(cache, "save", "k", f"{one}/llvm\n!{one}/**/*.tmp", more=anchor, TEMP=one)
    paths = f"{two}/llvm\n!{two}/**/*.tmp"
    assert scoped(cache, "restore", "k", paths, more=[*anchor, "--clean"], TEMP=two)["cache_hit"]
    assert trees.names(two) == ["llvm/a"] and trees.names(cache.cudaenv.cwd) == []


def test_an_odd_entry_does_not_stop_a_prefix(cache):
    wanted = cache.saved("k-good", {"a": "1"})
    trees.write(cache.cudaenv.cwd, {"elsewhere/b": ""})
    cache("save", "--key", "k-paths", "--path", "elsewhere")
    plant(cache.store, "k-later", [node(FOLDER, 0, "./build")], version=99)
    assert cache.fresh("k-new", "--restore-key", "k-") == wanted
    found = cache.restore("k-later", "--restore-key", "k-")
    assert (found["matched_key"], found["reason"]) == ("k-good", "later-format")
    assert [each["reason"] for each in found["passed_over"]] == ["later-format", "other-paths"]
