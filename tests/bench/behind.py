"""The compile cache behind nvcc, beside the same nvcc without it. Times are CPU seconds."""

import resource

from tests.bench.compile import COMMON, CUTLASS, TWO, Builder
from tests.bench.measure import ROUNDS, compare, workplace
from tests.compile.behind import STAND_INS
from tests.compile.toolkits import toolkit
from tests.support import trees


def cpu_time(builder, cache=None):
    command = builder.command(TWO)
    if cache:
        trees.remove(cache)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    builder.run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 0


def run():
    with workplace() as place:
        root, cache = toolkit("13.2"), place.folder / "cache"
        files = {"src/a.cu": CUTLASS, "include/common.h": COMMON}
        settings = STAND_INS | {"CUDAENV_CACHE_DIR": cache, "CUDAENV_COMPILE_IR": "never"}
        plain = Builder(place, "plain", [], root, files)
        cached = Builder(place, "cached", [], root, files, **settings)
        cache.mkdir()
        firsts = []

        def first():
            firsts.append(cpu_time(cached, cache))
            return firsts[-1]

        rounds = min(ROUNDS, 3)
        compare(
            "behind nvcc: a miss, against plain nvcc", 1.05, first, lambda: cpu_time(plain), rounds
        )
        title = "behind nvcc: a second compile, against the first"
        compare(title, 0.3, lambda: cpu_time(cached), firsts.pop, rounds)
