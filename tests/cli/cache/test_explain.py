"""Why a key missed, and what a key cannot see."""

import shlex

from tests.support import trees
from tests.support.stored import each_release, unpack_into

KEY = "lib-{env:MODE}-{hash:src/**}"


def differences(cache, *arguments, **options):
    answer = cache.json("explain", *arguments, **options)
    found = {each["name"] or each["kind"]: each for each in answer["differences"]}
    return answer["nearest_key"], found


def changes(difference):
    return [(file["change"], file["path"]) for file in difference["files"]]


def test_a_miss_points_to_a_command_that_names_the_files(cache):
    cache.cudaenv.env["MODE"] = "release"
    trees.write(cache.cudaenv.cwd, {"src/a": "1", "src/b": "2", "src/c": "3"})
    saved = cache.save(KEY, files={"out": ""})["key"]
    cache.save("other-1")
    cache.cudaenv.shell("echo edit >src/a; mv src/b src/d")
    line = cache("restore", "--key", KEY).stderr
    assert line.count("\n") == 1
    said = cache.cudaenv(*shlex.split(line.partition(": cudaenv ")[2])).stdout.splitlines()
    assert said[1].startswith(f"The nearest entry is {saved}, saved")
    assert said[2:] == [
        "In {hash:src/**}, 3 files differ:",
        "  changed  src/a",
        "  removed  src/b",
        "  added    src/d",
    ]
    cache.save(KEY)
    answer = cache.json("explain", "--key", KEY)
    assert answer["cache_hit"] and answer["differences"] == []
    assert answer["earlier"]["nearest_key"] == saved
    assert len(changes(answer["earlier"]["differences"][0])) == 3


def test_the_nearest_entry_has_the_most_words_in_common(cache):
    trees.write(cache.cudaenv.cwd, {"src/a": "old"})
    wanted = cache.save(KEY, files={"out": ""}, MODE="debug")["key"]
    trees.write(cache.cudaenv.cwd, {"src/a": "new"})
    cache.save(KEY, MODE="profile")
    trees.write(cache.cudaenv.cwd, {"src/a": "old"})
    nearest, found = differences(cache, "--key", KEY, MODE="release")
    assert nearest == wanted and list(found) == ["{env:MODE}"]
    assert (found["{env:MODE}"]["now"], found["{env:MODE}"]["then"]) == ("release", "debug")
    assert differences(cache, "--key", "unlike") == (None, {})


def test_inputs_paths_and_the_command_are_compared(cache):
    trees.write(cache.cudaenv.cwd, {"src/a": "1"})
    cache(*"run --key k-v1-x --path out --inputs src -- touch out".split())
    trees.write(cache.cudaenv.cwd, {"src/a": "2", "src/b": ""})
    _, found = differences(cache, *"--key k-v2-x --path out2 --inputs src -- touch out2".split())
    assert list(found) == ["text", "inputs", "paths", "command"]
    assert (found["text"]["now"], found["text"]["then"]) == ("v2", "v1")
    assert changes(found["inputs"]) == [("changed", "src/a"), ("added", "src/b")]
    _, found = differences(cache, *"--key k-v1-x --path ./out -- touch out".split())
    assert list(found) == ["inputs"] and changes(found["inputs"]) == [("changed", "src/a")]


def test_a_damaged_entry_is_the_reason(cache):
    cache.save("k", files={"a": trees.noise(1000)})
    assert cache.json("explain", "--key", "k")["cache_hit"]
    trees.remove(cache.build)
    for pack in cache.packs():
        pack.unlink()
    answer = cache.json("explain", "--key", "k")
    assert not answer["cache_hit"] and "missing" in answer["problem"]
    assert cache.restore("k")["reason"] == "damaged"


@each_release("entries")
def test_an_entry_of_a_release_is_compared_by_its_text(cache, stored):
    unpack_into(stored, cache.cudaenv)
    nearest, found = differences(cache, "--key", "lib-{env:MODE}-1", MODE="new")
    assert (nearest, found["text"]["then"]) == ("lib-old-1", "old")


def test_a_hash_says_what_it_cannot_see(cache):
    trees.write(cache.cudaenv.cwd, {"a.cu": "", "real/b.h": ""})
    (cache.cudaenv.cwd / "empty").mkdir()
    assert cache("key", "{hash:*.cu,real/**,!absent}").stderr == ""
    for pattern in ("inclde", "empty"):
        assert pattern in cache("key", f"{{hash:*.cu,{pattern}/**}}").stderr
