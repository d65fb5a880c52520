"""Sixteen processes at a time on one home and one remote. "make test-threads" runs this with
ThreadSanitizer, which makes a race end the program."""

import random
from concurrent.futures import ThreadPoolExecutor

from tests.support import trees
from tests.support.cache import Cache
from tests.support.program import Cudaenv
from tests.support.release import COMPILER, publish
from tests.support.trees import MIB, noise

STEPS = 8


class Worker:
    """Only its owner removes an entry, so every other that it saved must restore."""

    def __init__(self, number, folder, remote, **variables):
        self.random = random.Random(number)
        self.cache = Cache(Cudaenv(folder / str(number), **variables))
        self.cudaenv, self.number, self.remote = self.cache.cudaenv, number, remote
        self.saved = {}

    def where(self):
        return self.random.choice(["local", self.remote])

    def save(self):
        key, where = f"{self.number}-{self.random.random()}", self.where()
        sizes = self.random.choices([10, MIB // 2, 9 * MIB], [8, 8, 1], k=3)
        files = {name: noise(size, self.random.randrange(3)) for name, size in zip("abc", sizes)}
        self.saved[key, where] = self.cache.saved(key, files, CUDAENV_CACHE_REMOTE=where)

    def restore(self):
        for key, where in self.random.sample(list(self.saved), min(1, len(self.saved))):
            assert self.cache.fresh(key, "--remote", where) == self.saved[key, where]

    def remove(self):
        for key, where in list(self.saved)[1:2]:
            self.cache("rm", key, "--remote", where)
            del self.saved[key, where]

    def collect_cache(self):
        self.cache("gc", "--remote", self.where())

    def install(self):
        self.cudaenv.install("11.8", "--with", self.random.choice(["cublas", "cusolver"]))

    def uninstall(self):
        result = self.cudaenv("uninstall", "11.8", status=None)
        assert result.returncode == 0 or "is not installed" in result.stderr

    def collect_toolkits(self):
        self.cudaenv("gc")

    def use(self):
        assert self.cudaenv.json("verify", "12.2")["damaged"] == []

    def work(self):
        deeds = [self.save] * 3 + [self.restore] * 2 + [self.remove, self.collect_cache]
        deeds += [self.install, self.uninstall, self.collect_toolkits, self.use]
        for deed in [self.save, *self.random.choices(deeds, k=STEPS)]:
            deed()


def test_nothing_is_lost(cudaenv, server, remote, tmp_path):
    for release in ("11.8.0", "12.2.2"):
        publish(server.folder, release)
    cudaenv.install("12.2", "--profile", "compiler")
    shared = {name: value for name, value in cudaenv.env.items() if name.startswith("CUDAENV")}
    # With two seconds of grace, gcs delete beside the saves, and a save that loses can finish.
    workers = [Worker(i, tmp_path, remote, CUDAENV_CACHE_GRACE="2", **shared) for i in range(16)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(Worker.work, workers))
    for worker in workers:
        for (key, where), wanted in worker.saved.items():
            assert worker.cache.fresh(key, "--remote", where) == wanted
    for where in ("local", remote):
        workers[0].cache("verify", "--remote", where)
    assert cudaenv.installed()["12.2.2"] == COMPILER and trees.names(cudaenv.home / "staging") == []
    assert all(not cudaenv.json("verify", version)["damaged"] for version in cudaenv.installed())
