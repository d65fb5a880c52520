"""The setup action's summary lists the misses of its own job that took longest."""

import html
import json
import re

from tests.support.job import Job
from tests.support.release import publish


def test_the_summary_lists_the_costliest_misses_as_text(server, tmp_path):
    publish(server.folder)
    mirror = {"CUDAENV_MIRROR": server.url, "CUDAENV_TRUST_MIRROR": "1"}
    runner = Job(tmp_path / "runner", GITHUB_WORKSPACE="/checkout", **mirror)
    runner.uses("setup", {"cuda": "12.2", "profile": "compiler", "compile-cache": "true"})
    machine = runner.machine
    machine("compile", "true")
    [call] = machine.json("cache", "stats", "--files")["files"]
    miss = call | {"outcome": "miss", "reason": "<b>|a.h changed"}
    calls = [miss | {"source": f"/checkout/{i}.cu", "seconds": i} for i in range(1, 13)]
    calls += [miss | {"seconds": 99, "started_ms": 1}, miss | {"seconds": 99, "outcome": "tokens"}]
    with (machine.home / "cache/compile-log.1").open("a") as log:
        log.writelines("\n" + json.dumps(each) for each in calls)
    runner.post()
    text = (machine.folder / "STEP_SUMMARY").read_text()
    rows = re.findall(r"^\| ([^|<]*) \| ([^|<]*) \| ([^|<]*) \|$", text, re.M)
    assert [tuple(map(html.unescape, row)) for row in rows] == [
        ("Costliest misses", "Took", "Why"),
        *[(f"{i}.cu", f"{i}.0 s", "<b>|a.h changed") for i in range(12, 2, -1)],
        ("2 more", "3.0 s", ""),
    ]
