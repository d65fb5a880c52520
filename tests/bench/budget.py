"""The machine's budget beside plain nvcc. wide.py lists the settings that all groups here take.

BENCH_MEMORY is the limit in GB; without it, one file is compiled first to choose one. BENCH_BEFORE
names another cudaenv, such as one without a budget, as a further peer for "budget-full".
"""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

from tests.bench.measure import ROUNDS, judge, workplace
from tests.bench.wide import CACHED, PATTERN, Build, checkout, chosen_cores, memory_limit, nvcc
from tests.bench.wide import targets
from tests.compile.project import LIGHT
from tests.support import trees
from tests.support.program import PROGRAM, finish

# The watcher counts each waiting cudaenv, which a budget that is set does not.
WAITING_COMPILE = 32 << 20


def say(text: str) -> None:
    print(f"    {text}", flush=True)


def best_fixed(build: Callable[[int], Build], first: int, most: int) -> tuple[int, float]:
    """Goes up from the first -j while that finishes, or else down until one does."""
    times: dict[int, float | None] = {}
    jobs = min(first, most)
    while 1 <= jobs <= most and jobs not in times:
        tried = build(jobs)
        times[jobs] = tried.seconds if tried.wait(may_fail=jobs > 1) else None
        say(f"nvcc -j{jobs}: {'' if times[jobs] else 'killed after '}{tried.seconds:.1f} s")
        jobs += 1 if times[jobs] else -1
    seconds, jobs = min((seconds, jobs) for jobs, seconds in times.items() if seconds)
    return jobs, seconds


def memory() -> None:
    cores = chosen_cores()
    with workplace() as place:
        sources, flags = checkout(place)
        flags += targets(90)
        size = int(float(os.environ.get("BENCH_MEMORY", "0")) * 1e9)
        if not size:
            (one := Build(place, [], sources[:1], flags, 1, cores)).wait()
            size = int(one.peak * (min(len(cores), len(sources)) // 2 + 0.5))
        with memory_limit(size) as limit:
            kept_by = "a cgroup" if limit.cgroup else "a watcher that kills the largest process"
            say(f"{len(sources)} files on {len(cores)} cores in {size / 1e9:.2f} GB, by {kept_by}")
            told = str(max(size - WAITING_COMPILE * len(sources), size // 2))
            settings = {} if limit.cgroup else {"CUDAENV_COMPILE_MEMORY": told}
            (ours := Build(place, CACHED, sources, flags, 64, cores, limit, **settings)).wait()
            stopped, killed = (ours.log().count(f"was {how}, and") for how in ("stopped", "killed"))
            say(f"cudaenv -j64: {ours.seconds:.1f} s, {stopped} steps stopped and {killed} killed")
            peak = max(ours.peak, limit.largest)
            say(f"the largest step took {peak / 1e9:.2f} GB")

            def plain(jobs: int) -> Build:
                return Build(place, [], sources, flags, jobs, cores, limit)

            survived = (wide := plain(64)).wait(may_fail=True)
            fate = "NOT KILLED, so the limit is too high;" if survived else "killed after"
            say(f"nvcc -j64: {fate} {wide.seconds:.1f} s")
            most = min(len(cores), len(sources))
            jobs, seconds = best_fixed(plain, size // peak + 1, most)
        detail = f"{ours.seconds:.1f} s against {seconds:.1f} s with -j{jobs}"
        judge("-j64 in limited memory, to the best -j", ours.seconds / seconds, 1.25, detail)


def architectures() -> None:
    """With five cores or more, nvcc has one to itself, and both run at once."""
    cores = chosen_cores()
    with workplace() as place, ThreadPoolExecutor() as pool:
        sources, flags = checkout(place, 1)
        flags += targets(80, 86, 89, 90)
        is_wide = len(cores) > 4
        plain = Build(place, [], sources, flags, 1, cores[-1:] if is_wide else cores)
        waiting = pool.submit(plain.wait)
        if not is_wide:
            waiting.result()
        (ours := Build(place, CACHED, sources, flags, 1, cores[:-1] if is_wide else cores)).wait()
        say(f"cudaenv, four architectures of {sources[0].name}: {ours.seconds:.1f} s")
        waiting.result()
        detail = f"{ours.seconds:.1f} s against {plain.seconds:.1f} s"
        judge("four architectures, to nvcc", ours.seconds / plain.seconds, 0.35, detail)


def checkouts() -> None:
    """The IR is left out, since its runs of cicc's front end would be counted too."""
    with workplace(CUDAENV_COMPILE_IR="never") as place, ThreadPoolExecutor() as pool:
        both = [checkout(place, 2) for _ in range(2)]
        home = {"CUDAENV_HOME": place.home}
        builds = [
            Build(place, CACHED, sources, [*flags, *targets(90)], 2, chosen_cores(), None, **home)
            for sources, flags in both
        ]
        list(pool.map(Build.wait, builds))
        runs = sum(build.log().count("Ran cicc") for build in builds)
        judge("two checkouts at once: runs of each cicc", runs / 2, 1, f"two files of {PATTERN}")


def full() -> None:
    """A build with as many jobs as cores, where the budget has nothing to gain."""
    cores, before = chosen_cores(), os.environ.get("BENCH_BEFORE")
    launchers = {"cudaenv": (PROGRAM, "compile"), "nvcc": ()}
    launchers |= {"the other cudaenv": (before, "compile")} if before else {}
    with workplace() as place:
        sources, flags = checkout(place)
        flags += targets(80, 90)
        builds: dict[str, list[Build]] = {name: [] for name in launchers}
        for _ in range(ROUNDS):
            for name, launcher in launchers.items():
                builds[name].append(Build(place, launcher, sources, flags, len(cores), cores))
                builds[name][-1].wait()
        for peer in list(launchers)[1:]:
            pairs = list(zip(builds["cudaenv"], builds[peer]))
            wall = statistics.median(ours.seconds / theirs.seconds for ours, theirs in pairs)
            cpu = statistics.median(ours.cpu / theirs.cpu for ours, theirs in pairs)
            judge(f"a full build, to {peer}", wall, 1.03, f"{cpu:.3f} of its processor time")


def direct_hit() -> None:
    """The ledger's folder does not exist, and a hit that touched the budget would make it."""
    with workplace() as place:
        trees.write(place.cwd, {"a.cu": "__global__ void kernel() {}\n"})
        time.sleep(0.1)
        command = ["compile", nvcc(), *LIGHT, "-c", "a.cu"]
        place(*command)
        ledger, began = place.folder / "untouched", time.perf_counter()
        for _ in range(20):
            finish(place.start(*command, CUDAENV_COMPILE_BUDGET_DIR=ledger))
        detail = f"{(time.perf_counter() - began) / 20 * 1000:.1f} ms for a hit"
        judge("direct hits: ledgers opened", ledger.exists(), 0, detail)
