"""Builds on a cluster beside plain nvcc. wide.py lists the settings that all groups here take.

"cluster" gives the client two cores, and a worker each of the next. With BENCH_SAMPLE=N, plain nvcc
compiles only N of the files, meanwhile and on a core each, and its time for all is worked out.
"""

import asyncio
import contextlib
import os
import re
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.budget import say
from tests.bench.compile import COMMON, THRUST
from tests.bench.attention import run_attention
from tests.bench.measure import ROUNDS, judge, workplace
from tests.bench.wide import CACHED, Build, checkout, chosen_cores, nvcc, targets
from tests.cluster.engines import BuildBox
from tests.support import trees
from tests.support.program import Cudaenv, finish


class Link:
    """A relay of TCP on loopback, which delays each byte by half a round trip and counts it."""

    def __init__(self, port: int, round_trip: float) -> None:
        self.target, self.delay, self.moved = port, round_trip / 2, [0, 0]
        self.loop = asyncio.new_event_loop()
        server = self.loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.address = f"grpc://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def pump(self, reader: asyncio.StreamReader, to: asyncio.StreamWriter, way: int) -> None:
        with contextlib.suppress(OSError):
            while block := await reader.read(1 << 20):
                self.moved[way] += len(block)
                self.loop.call_later(self.delay, lambda b: to.is_closing() or to.write(b), block)
        self.loop.call_later(self.delay, to.close)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(2 * self.delay)
        theirs, to_them = await asyncio.open_connection("127.0.0.1", self.target)
        await asyncio.gather(self.pump(reader, to_them, 0), self.pump(theirs, writer, 1))


def own_cost(place: Cudaenv, number: int, **variables: str) -> tuple[float, float]:
    """Compiles a new source. Returns cudaenv's own processor time, without that of the tools, and
    the time in which no step ran."""
    source = f"{THRUST}__global__ void k(int *x) {{ *x = {number}; }}\n"
    trees.write(place.cwd, {"common.h": COMMON, "a.cu": source})
    began = time.perf_counter()
    process = place.start("-v", "compile", nvcc(), *targets(90), "-c", "a.cu", **variables)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    seconds = time.perf_counter() - began
    ticks = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    said = finish(process).stderr
    if said.count("s on the cluster") != (2 if variables else 0):
        raise subprocess.SubprocessError(said)
    # The first run, for the stub's headers, is cudaenv's own work.
    steps = [float(each) for each in re.findall(r"Ran \S+ in ([\d.]+) s", said)][1:]
    # The two passes come next, and run side by side.
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), seconds - sum(steps) + min(steps[:2])


def step() -> None:
    """What a remote step adds to a compile of thrust::sort, once the cluster has the tools."""
    numbers = iter(range(1000, 9999))
    with workplace(CUDAENV_COMPILE_IR="never") as place, BuildBox(workers=1) as engine:
        always = {"CUDAENV_COMPILE_CLUSTER_USE": "always"}
        own_cost(place, next(numbers), CUDAENV_COMPILE_CLUSTER=engine.address, **always)
        here = [own_cost(place, next(numbers)) for _ in range(ROUNDS)]
        for round_trip in (0, 0.05):
            link = Link(engine.port, round_trip)
            there = [
                own_cost(place, next(numbers), CUDAENV_COMPILE_CLUSTER=link.address, **always)
                for _ in range(ROUNDS)
            ]
            cpu, wait = (
                (statistics.median(remote) - statistics.median(local)) / 2
                for remote, local in zip(zip(*there), zip(*here))
            )
            up, down = (size / ROUNDS / 1e6 for size in link.moved)
            detail = f"{wait:.2f} s longer; a file sends {up:.1f} MB and gets {down:.1f} MB"
            judge(f"processor seconds of a remote step, at {round_trip} s", cpu, 0.3, detail)


def heavy_seconds(log: str, ending: str = "") -> float:
    return sum(map(float, re.findall(rf"Ran (?:cicc|ptxas) in ([\d.]+) s{ending}", log)))


def project(ours: Build, files: int, remote: float) -> None:
    """A client can start files only as fast as the steps that must stay there allow."""
    local = (ours.cpu - heavy_seconds(ours.log(), "\n")) / files
    say(f"a file takes {local:.1f} s of the client's processors, and {remote:.1f} s of a worker")
    for workers in (100, 1000):
        cores = workers * local / remote
        say(f"{workers} workers: {workers / remote:.2f} files a second need {cores:.0f} cores here")


def wide() -> None:
    cores, sampled = chosen_cores(), int(os.environ.get("BENCH_SAMPLE", "0"))
    client, spare = cores[:2], cores[len(cores) - sampled :]
    with workplace() as place, ThreadPoolExecutor(16) as pool:
        sources, flags = checkout(place)
        flags += targets(90)
        theirs = cores[2 : len(cores) - sampled][: len(sources)] or cores
        confine = ["taskset", "-c", ",".join(map(str, theirs))]
        sample = sources[:: len(sources) // sampled][:sampled] if sampled else []
        with BuildBox(len(theirs), confine) as engine:
            sandbox = "in" if engine.is_sandboxed else "without"
            say(f"{len(sources)} files, and {len(theirs)} workers of BuildBox {sandbox} a sandbox")
            cluster = {"CUDAENV_COMPILE_CLUSTER": engine.address}
            plain = [Build(place, [], [s], flags, 1, [core]) for s, core in zip(sample, spare)]
            waiting = pool.map(Build.wait, plain)
            (ours := Build(place, CACHED, sources, flags, 64, client, None, **cluster)).wait()
        log = ours.log()
        say(f"cudaenv: {ours.seconds:.1f} s; {log.count('s on the cluster')} steps ran there")
        for notice in re.findall("notice: .*", log):
            say(notice)
        project(ours, len(sources), heavy_seconds(log) / len(sources))
        list(waiting)
        if sample:
            share = sum(heavy_seconds(ours.log(s.name)) for s in sample) / heavy_seconds(log)
            alone = sum(each.seconds for each in plain) / share / len(client)
            how = f"worked out from {sampled} files, which have {share:.2f} of the work"
        else:
            (whole := Build(place, [], sources, flags, len(client), client)).wait()
            alone, how = whole.seconds, "measured"
        detail = f"{ours.seconds:.1f} s against {alone:.1f} s, {how}"
        judge("two cores and a cluster, to those cores alone", ours.seconds / alone, 0.25, detail)
        run_attention(nvcc(), flags, sources, ours.folder)
