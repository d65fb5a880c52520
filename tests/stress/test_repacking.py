"""Machines with homes of their own build on each other's entries, while gcs repack the remote."""

import random
from concurrent.futures import ThreadPoolExecutor

from tests.support import trees
from tests.support.cache import Cache
from tests.support.program import Cudaenv
from tests.support.trees import MIB, noise

MACHINES, BUILDS = 6, 8


class Machine:
    """It keeps its two newest entries, so that most of each older pack dies."""

    def __init__(self, number, folder, address):
        variables = {"CUDAENV_CACHE_REMOTE": address, "CUDAENV_CACHE_GRACE": "2"}
        self.cache = Cache(Cudaenv(folder / str(number), **variables))
        self.number, self.random = number, random.Random(number)
        self.saved, self.repacked = {}, 0

    def build(self, step):
        files = {f"{step}.o": noise(50_000, step), "program": self.random.randbytes(MIB // 2)}
        key = f"{self.number}-{step}"
        assert self.cache.save(key, files=files)["saved"]
        self.saved[key] = trees.snapshot(self.cache.build)

    def check(self):
        for key, wanted in self.saved.items():
            trees.remove(self.cache.store)
            assert self.cache.fresh(key) == wanted

    def collect(self):
        self.repacked += self.cache.json("gc")["packs_repacked"]

    def work(self):
        for step in range(BUILDS):
            self.build(step)
            for key in list(self.saved)[:-2]:
                self.cache("rm", key)
                del self.saved[key]
            self.random.choice([self.collect, self.check])()


def test_repacking_loses_nothing(remote, tmp_path):
    machines = [Machine(i, tmp_path, remote) for i in range(MACHINES)]
    with ThreadPoolExecutor(MACHINES) as pool:
        list(pool.map(Machine.work, machines))
    assert sum(machine.repacked for machine in machines)
    machines[0].cache("gc", CUDAENV_CACHE_GRACE="0")
    for machine in machines:
        machine.check()
    assert f"{2 * MACHINES} of {2 * MACHINES} entries" in machines[0].cache("verify").stdout
