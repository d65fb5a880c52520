"""One table of scenarios runs through npm's @actions/cache and through the cache actions, against
the same service. Each step runs on a new machine."""

import functools
import json
import os

import pytest

from tests.support import trees
from tests.support.job import NODE, Job
from tests.support.program import ROOT, finish
from tests.support.real import node_tools

CHECKOUT = "mkdir -p src; echo source >src/a.cu"
FILES = """mkdir -p build/empty build/sub tools ~/.deps
echo "$STEP" >build/a; echo b >build/sub/b.o; echo t >build/sub/c.tmp; echo x >tools/x
echo d >~/.deps/d; echo h >build/.hidden; chmod 751 tools/x; ln build/a build/same"""
LONG = "Linux CUDA wheels; " * 26


def save(key, path="build", before=""):
    return "save", {"key": key, "path": path}, f"{FILES}\n{before}"


def restore(key, path="build", prefixes="", before="", **more):
    return "restore", {"key": key, "path": path, "restore-keys": prefixes, **more}, before


def round_trip(key="k", path="build", before=""):
    return [save(key, path, before), restore(key, path)]


SAME = {
    "a miss": [save("a"), restore("b")],
    "a hit": round_trip(),
    "the first writer wins": [save("k"), save("k"), restore("k")],
    "the key is a prefix too": [save("llvm-17"), restore("llvm-1")],
    "an equal key beats a newer longer one": [save("k"), save("k-2"), restore("k")],
    "a prefix takes the newest": [save("a-2"), save("a-1"), restore("x", prefixes="a-")],
    "prefixes count in order": [save("a-1"), save("b-1"), restore("x", prefixes="c\na-\nb-")],
    "an equal restore key beats a newer one": [save("a"), save("a-1"), restore("x", prefixes="a")],
    "a lookup writes nothing": [save("k"), restore("k", **{"lookup-only": "true"})],
    "an added path misses": [save("k"), restore("k", "build\ntools")],
    "one key for two paths": [save("k"), save("k", "tools"), restore("k"), restore("k", "tools")],
    "a prefix keeps to its paths": [save("k-1"), save("k-2", "tools"), restore("x", prefixes="k-")],
    "several paths and the home folder": round_trip(path="build\ntools/x\n~/.deps"),
    "wildcards": round_trip(path="**/*.o\nt*/?"),
    "an exclusion after a wildcard": round_trip(path="build/*\n!build/sub"),
    "one path that is absent": round_trip(path="build\nabsent"),
    "nothing to save": round_trip(path="absent"),
    "a restore merges": [save("k"), restore("k", before="mkdir build; echo >build/a >build/own")],
    "links": round_trip(before="cd build; ln -s ../src s; ln -s /bin/sh sh; ln -s no n; ln -s a l"),
    "braces": round_trip('{"os":"linux"}-{{x}}-{'),
    "a line break and a tab": round_trip("a\nb\tc"),
    "punctuation": round_trip("--a b/../c\\d%20$(x)'é"),
    "512 characters of three bytes": round_trip("語" * 512),
    "long prefixes": [
        save(f"{LONG[:458]}a;{LONG[:40]}"),
        save(f"{LONG[:458]}b;{LONG[:40]}"),
        restore("x", prefixes=f"{LONG[:458]}a;"),
    ],
}

# Each has the heading under which docs/actions.md lists it, and the files that only one side gives.
DIFFERENT = {
    "An exclusion inside a folder": (
        round_trip(path="build\n!build/sub/*.tmp"),
        {"work/build/sub/c.tmp"},
    ),
    "Two spellings of one path": (
        [save("k", "tools"), restore("k", "./tools/")],
        {"work/tools/x"},
    ),
    "A path that is itself a link": (
        round_trip(path="out", before="ln -s tools out"),
        {"work/out", "work/out/x"},
    ),
}


@functools.cache
def client_script():
    return node_tools() / "actions-cache.mjs"


def github_client(job, verb, inputs):
    variables = {f"INPUT_{name.upper()}": value for name, value in inputs.items()}
    process = job.machine.spawn([NODE, client_script(), verb], **variables)
    matched = json.loads(finish(process).stdout.splitlines()[-1])
    return matched, matched and str(matched == inputs["key"]).lower()


def our_action(job, verb, inputs):
    outputs = job.uses(f"cache/{verb}", inputs)
    return outputs.get("cache-matched-key"), outputs.get("cache-hit")


def files_of(job):
    """Returns each file and link with its mode and content, and whether it kept its saved time."""
    found = {}
    for top in ("work", "user"):
        for name, (mode, time, content, first) in trees.snapshot(job.machine.folder / top).items():
            if mode[0] != "d" or name.endswith("empty"):
                found[os.path.join(top, name)] = (mode, content, first, time == 10**18 + 5)
    return found


def outcomes(steps, client, service, folder):
    """Returns the outputs and the files after each restore."""
    results = []
    for number, (verb, inputs, script) in enumerate(steps):
        job = Job(folder / client.__name__ / str(number), **service.variables)
        job.machine.shell(f"set -e; {CHECKOUT}\n{script}", STEP=str(number))
        job.machine.shell("find . ~ -exec touch -hd @1000000000.000000005 {} +")
        outputs = client(job, verb, inputs)
        if verb == "restore":
            results.append((outputs, files_of(job)))
    return results


@pytest.mark.parametrize("name", SAME)
def test_both_agree(name, service, tmp_path):
    theirs = outcomes(SAME[name], github_client, service, tmp_path)
    assert outcomes(SAME[name], our_action, service, tmp_path) == theirs


@pytest.mark.parametrize("name", DIFFERENT)
def test_the_docs_list_each_difference(name, service, tmp_path):
    steps, differing = DIFFERENT[name]
    ((_, theirs),) = outcomes(steps, github_client, service, tmp_path)
    ((_, ours),) = outcomes(steps, our_action, service, tmp_path)
    assert ours.keys() ^ theirs.keys() == differing
    assert f"| {name} " in (ROOT / "docs/actions.md").read_text()
