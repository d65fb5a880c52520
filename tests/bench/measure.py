"""Alternating runs, and their ratio against a goal."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.program import Cudaenv
from tests.support.real import DATA

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))


@contextlib.contextmanager
def workplace(**variables):
    DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        place = Cudaenv(
            Path(folder), LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH"), **variables
        )
        place.env["PATH"] += f":{os.environ['PATH']}"
        yield place


def timed(place, script, before=""):
    """Seconds and peak memory in MiB. `before` is not timed, and its writes are flushed first."""
    place.shell(f"set -e; {before or ':'}; sync", "bash")
    report = place.folder / "peak"
    meter = ["/usr/bin/time", "-f%M", "-o", report] if os.path.exists("/usr/bin/time") else []
    start = time.perf_counter()
    process = place.spawn([*meter, "bash", "-eo", "pipefail", "-c", script])
    out, err = process.communicate()
    seconds = time.perf_counter() - start
    if process.returncode:
        raise subprocess.SubprocessError(f"{script}\n{out}\n{err}")
    return seconds, int(report.read_text()) / 1024 if meter else float("nan")


def judge(title, value, goal, detail):
    verdict = "" if goal is None else "met" if value <= goal else "MISSED"
    goal = "none" if goal is None else goal
    print(f"{title:<52} {value:8.3f}  goal {goal:<5} {verdict:<7} {detail}", flush=True)


def compare(title, goal, ours, peer, rounds=ROUNDS):
    """Each side is a function that returns what `timed` does. Returns our peak memory."""
    pairs = [(ours(), peer()) for _ in range(rounds)]
    ratios = [mine[0] / theirs[0] for mine, theirs in pairs]
    mine, theirs = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
    detail = f"{min(ratios):.2f} to {max(ratios):.2f}; {mine:.3f} s against {theirs:.3f} s"
    judge(title, statistics.median(ratios), goal, detail)
    return max(pair[0][1] for pair in pairs)
