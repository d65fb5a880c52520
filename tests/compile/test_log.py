"""The log of compiles and what shows it. A script stands in for nvcc, so calls pass through."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support.program import Cudaenv, finish

MIB = 1 << 20
ODD_NAME = b"</script><!--<img src=x>\"'&\x1b[2J\n\xff.cu"


@pytest.fixture
def cudaenv(tmp_path):
    cudaenv = Cudaenv(tmp_path)
    cudaenv.add_program("nvcc", "true")
    cudaenv.log = cudaenv.home / "cache/compile-log.1"
    return cudaenv


def start(cudaenv, name, *arguments):
    (cudaenv.cwd / name).parent.mkdir(exist_ok=True)
    (cudaenv.cwd / name).touch()
    return cudaenv.start("compile", "nvcc", "-E", name, *arguments)


def names(cudaenv, *options):
    files = cudaenv.json("cache", "stats", "--files", *options)["files"]
    return [os.path.basename(file["source"]) for file in files]


def step(name, start, seconds, **others):
    times = dict.fromkeys("waited_for_core waited_for_memory cpu_seconds seconds_saved".split(), 0)
    given = {"name": name, "target": "", "start": start, "seconds": seconds, "peak_memory": 10**9}
    return times | given | others


def log_two_builds(cudaenv):
    """The second has two compiles that overlap, with steps that wait, travel or are reused."""
    finish(start(cudaenv, os.fsdecode(ODD_NAME)))
    [first] = cudaenv.json("cache", "stats", "--files")["files"]
    steps = [
        [step("cicc", 0, 4), step("ptxas", 1, 4, on_cluster=True)],
        [step("cicc", 0, 5, waited_for_memory=1), step("ptxas", 5, 0.1, reused=True)],
    ]
    with cudaenv.log.open("a") as log:
        for i, each in enumerate(steps):
            changes = {"source": f"/{i}.cu", "outcome": "miss", "seconds": 6, "steps": each}
            started = first["started_ms"] + 1000 * (100 + i)
            log.write("\n" + json.dumps(first | changes | {"started_ms": started}))


def test_calls_at_once_are_all_listed_in_private_and_without_values(cudaenv):
    for process in [start(cudaenv, f"{i}.cu", "-DKEY=hunter2.cu") for i in range(8)]:
        finish(process)
    assert cudaenv.log.stat().st_mode & 0o777 == 0o600 and "hunter2" not in cudaenv.log.read_text()
    assert re.search(
        r"passed through .* 3\.cu: the option -E", cudaenv("cache", "stats", "--files").stdout
    )
    assert "missing" in cudaenv.error("cache", "stats", "--zero", "--html", "missing/page.html")
    assert sorted(names(cudaenv, "--zero")) == [f"{i}.cu" for i in range(8)]
    assert names(cudaenv) == []


def test_a_damaged_line_spoils_no_other_and_the_size_is_bounded(cudaenv):
    finish(start(cudaenv, "a.cu"))
    line = cudaenv.log.read_bytes()
    cudaenv.log.write_bytes(
        line + line.replace(b'"seconds":', b'"seconds":-1,"x":') + b"\n\0" + line[:50]
    )
    finish(start(cudaenv, "b.cu"))
    assert names(cudaenv) == ["a.cu", "b.cu"]
    for name in ("c.cu", "d.cu"):
        with cudaenv.log.open("ab") as log:
            log.write(b"\n".ljust(8 * MIB - log.tell(), b"x"))
        finish(start(cudaenv, name))
    assert names(cudaenv) == ["c.cu", "d.cu"]
    assert sum(path.stat().st_size for path in cudaenv.log.parent.iterdir()) < 9 * MIB


def test_the_list_and_the_page_keep_names_as_text(cudaenv):
    log_two_builds(cudaenv)
    lines = cudaenv("cache", "stats", "--files", "--html=page.html").stdout.splitlines()
    assert "script><!--<img src=x>\"'&?[2J?\ufffd.cu: the option -E" in lines[1]
    assert lines[2].endswith("; 1 step on the cluster")
    assert lines[3].endswith("; waited 1.00 s for memory")
    page = (cudaenv.cwd / "page.html").read_text()
    assert page.count("</script") == 2 and "<!--" not in page and "<img" not in page
    assert not re.search(r"https?:|^import ", page, re.M)
    [data] = re.findall(r'type="application/json">(.*)</script>', page)
    assert json.loads(data)[0]["source"].endswith(ODD_NAME.decode(errors="replace"))


def test_waits_side_by_side_count_once_for_a_file(cudaenv):
    log_two_builds(cudaenv)
    compile = json.loads(cudaenv.log.read_text(errors="replace").splitlines()[-1])
    waits = [(4, 1), (0, 2), (1, 2), (1, 0.5)]
    compile["steps"] = [step("cicc", start, 3, waited_for_core=wait) for start, wait in waits]
    cudaenv.log.write_text(json.dumps(compile))
    assert "; waited 4.00 s for a core\n" in cudaenv("cache", "stats", "--files").stdout


def test_the_trace_has_no_overlap_in_a_thread(cudaenv):
    log_two_builds(cudaenv)
    cudaenv("cache", "stats", "--trace=trace.json")
    events = json.loads((cudaenv.cwd / "trace.json").read_text())["traceEvents"]
    groups = {
        each["pid"]: each["args"]["name"] for each in events if each["name"] == "process_name"
    }
    spans = [each for each in events if each["ph"] == "X"]
    assert {(groups[each["pid"]], each["name"]) for each in spans if each["cat"] == "step"} == {
        ("Steps on this machine", "cicc"),
        ("Steps on the cluster", "ptxas"),
        ("Waiting steps", "for memory"),
        ("Reused steps", "ptxas"),
    }
    ends = {}
    for span in spans:
        assert span["ts"] >= ends.get(span["tid"], 0)
        ends[span["tid"]] = span["ts"] + span["dur"]
    memory = [each for each in events if each["name"] == "Sum of peak memory"]
    levels = [(round(each["ts"] / 1e6), each["args"]["MB"]) for each in memory]
    assert levels == [(100, 1000), (102, 2000), (104, 1000), (106, 0)]


@pytest.mark.skipif(not os.environ.get("TEST_BROWSER"), reason="set TEST_BROWSER to a Chromium")
def test_a_browser_shows_the_page(cudaenv, tmp_path):
    log_two_builds(cudaenv)
    cudaenv("cache", "stats", "--html=page.html")
    flags = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom
        --disable-background-networking --disable-component-update""".split()
    flags += [f"--user-data-dir={tmp_path}/browser", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = [shutil.which(os.environ["TEST_BROWSER"]), *flags, cudaenv.cwd / "page.html"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    shown = shown[: shown.index("<style>")]
    assert "&lt;/script&gt;&lt;!--&lt;img src=x&gt;" in shown and "<img" not in shown
    assert "All 2 builds" in shown and "<b>2.0 GB</b>" in shown
    assert "a pause was cut out" in shown, "the charts, which come last, were not drawn"
