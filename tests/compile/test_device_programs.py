"""Compares the cache with plain nvcc after each of many small edits to generated programs.

COMPILE_PAIRS is the number of edits for each release, and COMPILE_SEED picks other programs. A
large number is split into chains, which pytest-xdist can spread. Pass -rP to see their summaries.
COMPILE_BEHIND names the releases that are also compared with the cache behind nvcc.
"""

import collections
import dataclasses
import difflib
import itertools
import os
import re
import shlex
from random import Random

import pytest

from tests.compile.behind import ProjectBehind
from tests.compile.device_programs.generator import HARMLESS, compose, mixed_kinds
from tests.compile.headers import HEADERS
from tests.compile.project import Project, moved_toolkit
from tests.compile.test_device_ir import IR, PROVED
from tests.compile.toolkits import toolkit
from tests.support.program import Cudaenv, finish

QUICK_PAIRS = 16
PAIRS = int(os.environ.get("COMPILE_PAIRS", QUICK_PAIRS))
SEED = os.environ.get("COMPILE_SEED", "1")
RELEASES = os.environ.get("COMPILE_RELEASES", " ".join(PROVED)).split()
BEHIND = os.environ.get("COMPILE_BEHIND", "13.2").split()
WAYS = [(release, "front") for release in RELEASES] + [(release, "behind") for release in BEHIND]
CHAINS = -(-PAIRS // 100)
EDITS_OF_A_PROGRAM = 16
FLAGS = ["-Iinclude", "-no-compress", "-Wno-deprecated-gpu-targets", "-c", "a.cu", "-o", "a.o"]
# After a host edit, "steps" may mean that only ptxas was spared. After moved lines it is the best
# outcome for a program with warnings, since the front ends have to run again.
HITS = {"host": ("tokens", "device_ir"), "layout": ("tokens", "device_ir", "steps")}
# This reduces the key to the IR of the source as it is written, and the stub.
BLIND_CICC = """#!/bin/sh
for word; do
    case $word in *.flat.ii) sed -i '3,$s/__cudaenv_unreach/__builtin_unreach/g' "$word"; esac
done
"$0.real" "$@" || exit
while [ $# -gt 0 ]; do
    if [ "$1" = --gen_device_file_name ]; then echo "int constant;" > "$2"; fi
    shift
done
"""


def ptx_in(result):
    found = re.search(rb"\.version \d+\.\d+\s+\.target [^\0]*", result.get("a.o", b""))
    return found[0].decode(errors="replace") if found else ""


def diff(before, after, names):
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), *names, lineterm="")
    return "\n".join(itertools.islice(lines, 60))


def describe(ours, theirs):
    texts = [(str(ours[key]), str(theirs[key]), key) for key in ("status", "stdout", "stderr")]
    texts.append((ptx_in(ours), ptx_in(theirs), "PTX"))
    diffs = [diff(a, b, (f"nvcc's {key}", f"cached {key}")) for b, a, key in texts if a != b]
    return "\n".join(diffs) or "The objects differ outside the PTX, as in the stub or host code."


class Comparison:
    """One cache, which keeps every version, so each edit is tried against all the earlier ones."""

    def __init__(self, folder, root, way="front"):
        self.project = (ProjectBehind if way == "behind" else Project)(Cudaenv(folder), root)
        self.project.flags = FLAGS
        self.project.write(HEADERS)
        self.release = re.search(r"release (\d+\.\d+)", self.nvcc_version())[1]
        self.counts = collections.Counter()
        self.outcomes = collections.Counter()
        self.differences = []
        self.missed = []

    def nvcc_version(self):
        return finish(self.project.cudaenv.spawn([self.project.nvcc, "--version"])).stdout

    def result_of(self, action):
        """ptxas and the assembler name their inputs, which are other files for each call."""
        result = self.project.outputs_of(action)
        result["stderr"] = re.sub(r"/\S*(?=a\.ptx)|\S*cc\w{6}(?=\.s:)", "", result["stderr"])
        return result

    def cached(self, program):
        self.project.write({"a.cu": program.source()})
        result = self.result_of(lambda: finish(self.project.start(*program.options, **IR), None))
        return result, self.project.outcome()

    def count(self, kind, outcome, before, after):
        self.outcomes[outcome] += 1
        self.counts["pairs"] += 1
        if kind in HARMLESS:
            self.counts["harmless edits"] += 1
            self.counts["harmless hits"] += outcome in HITS[kind]
        else:
            self.counts["device edits"] += 1
            changed = ptx_in(before) != ptx_in(after) or before["stderr"] != after["stderr"]
            self.counts["effective"] += changed

    def follow(self, random, program, edits):
        """Stops at a difference, which the later edits would only repeat. An edit that nvcc
        refuses is taken back, so the next one also removes an error."""
        before, _ = self.cached(program)
        self.counts["programs"] += 1
        if before["status"]:
            self.counts["refused"] += 1
            return
        seen = {program.chosen}
        for turn in range(edits):
            kind, edited = program.edit(random, turn, seen)
            seen.add(edited.chosen)
            ours, outcome = self.cached(edited)
            theirs = self.result_of(lambda: self.project.plain(*edited.options))
            assert theirs["status"] or ptx_in(theirs), "the object does not show the PTX"
            self.count(kind, outcome, before, theirs)
            edit = (
                f"Pair {self.counts['pairs']} ({kind}) had the outcome {outcome}, with "
                f"{shlex.join([*edited.options, *FLAGS])} in {self.project.folder}\n"
                f"{diff(program.source(), edited.source(), ('before', 'after'))}\n"
                f"The source after the edit:\n{edited.source()}"
            )
            if ours != theirs:
                self.differences.append(f"{edit}\n{describe(ours, theirs)}")
                return
            if kind in HARMLESS and outcome not in HITS[kind]:
                self.missed.append(edit)
            if not theirs["status"]:
                program, before = edited, theirs

    def run(self, seed, pairs):
        """Each program has a seed of its own, so a difference does not change the later ones."""
        for number, kinds in enumerate(mixed_kinds(Random(seed))):
            left = pairs - self.counts["pairs"]
            if not left:
                return
            assert self.counts["refused"] <= 2 + number // 2, f"few programs compile: {self}"
            random = Random(f"{seed} {number}")
            program = compose(random, self.release, kinds)
            self.follow(random, program, min(left, EDITS_OF_A_PROGRAM, max(pairs // 2, 1)))

    def __str__(self):
        counts, outcomes = (
            ", ".join(f"{count} {name}" for name, count in sorted(counter.items()))
            for counter in (self.counts, self.outcomes)
        )
        return f"{counts}; outcomes: {outcomes}; {len(self.differences)} different"


@pytest.mark.parametrize("chain", range(CHAINS))
@pytest.mark.parametrize("release, way", WAYS)
def test_the_cache_follows_nvcc_through_edits(release, way, chain, tmp_path, request):
    comparison = Comparison(tmp_path, toolkit(release), way)
    pairs = len(range(chain, PAIRS, CHAINS))
    comparison.run(f"{SEED} {comparison.release} {chain}", pairs)
    summary = f"{release} {way}, seed {SEED}, chain {chain}: {comparison}"
    print(summary)
    settings = {"COMPILE_SEED": SEED, "COMPILE_PAIRS": str(PAIRS), "COMPILE_RELEASES": release}
    settings["COMPILE_BEHIND"] = release
    words = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
    words += ["python3 -m pytest", shlex.quote(request.node.nodeid)]
    report = f"{summary}\nRepeat it with: {' '.join(words)}"
    if comparison.differences:
        pytest.fail("\n\n".join([report, *comparison.differences]), pytrace=False)
    if pairs >= QUICK_PAIRS:
        counts = comparison.counts
        assert comparison.outcomes["device_ir"], report
        assert 2 * counts["effective"] > counts["device edits"], report
        if 2 * counts["harmless hits"] < counts["harmless edits"]:
            pytest.fail("\n\n".join([report, *comparison.missed]), pytrace=False)


def test_the_comparison_finds_a_key_of_the_ir_alone(tmp_path):
    """Below compute_100, the IR of 13.0 drops a condition that leads to unreachable code."""
    root = moved_toolkit(toolkit("13.0"), tmp_path / "toolkit")
    cicc = root / "nvvm/bin/cicc"
    cicc.rename(cicc.with_suffix(".real"))
    cicc.write_text(BLIND_CICC)
    cicc.chmod(0o755)
    comparison = Comparison(tmp_path, root)
    for random in map(Random, range(20)):
        program = compose(random, comparison.release, ["unreachable"])
        options = ("-arch=compute_90", *program.options[1:])
        comparison.follow(random, dataclasses.replace(program, options=options), 1)
        if comparison.differences:
            break
    [difference] = comparison.differences
    assert "outcome device_ir" in difference and "cached PTX" in difference
