"""What saves, restores, list and gc cost on a store that has seen many saves.

Four families of keys each save a 32 MB tree of which 1% changes. Only the last REAL_SAVES are such
saves, which is enough for their chunks to scatter. The earlier ones save one small file under the
same key prefixes, so that the remote has the entries, packs and index of its age without its bytes.
"""

import json
import os
import random
import shutil
import statistics
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measure import compare, judge, timed, workplace
from tests.support import trees
from tests.support.daemons import DIRECT, seaweedfs
from tests.support.proxy import Proxy, ProxyHandler

AGES = [int(age) for age in os.environ.get("BENCH_SAVES", "100 1000 10000").split()]
FAMILIES, FILES, FILE_SIZE = 4, 800, 40_000
REAL_SAVES, MEASURED_SAVES = 100, 40
MB = 1e6


class CountingHandler(ProxyHandler):
    def head(self, status, size, **headers):
        self.server.sizes.append(size)
        super().head(status, size, **headers)


class Remote:
    """One prefix of a bucket, with the working folders of the families."""

    def __init__(self, place, proxy, files, name):
        self.place, self.proxy = place, proxy
        self.address, self.url = f"s3://private/{name}", f"{files}/private/{name}"
        self.random = random.Random(0)
        self.saves = 0

    def run(self, *arguments, **options):
        """Runs a cache command from a fresh home. Returns its answer, requests and bytes read."""
        trees.remove(self.place.home)
        self.proxy.requests.clear()
        self.proxy.sizes = []
        options |= {"CUDAENV_CACHE_REMOTE": self.address, "http_proxy": self.proxy.url}
        answer = self.place.json("cache", *arguments, **options)
        return answer, len(self.proxy.requests), sum(self.proxy.sizes)

    def next_key(self):
        self.saves += 1
        return f"family{self.saves % FAMILIES}-{self.random.randbytes(8).hex()}"

    def upload(self, path):
        name = f"{self.url}/{path.parent.name}/{path.name}"
        headers = {"Content-Type": "application/octet-stream"}
        DIRECT.open(urllib.request.Request(name, path.read_bytes(), headers, method="PUT")).close()
        path.unlink()

    def fill(self, count):
        """Saves to a folder, which is much quicker, and moves the objects to the bucket."""
        share, nowhere = self.place.folder / "share", "/dev/null/store"
        save = "for key; do echo $key >small; cudaenv cache save -q --key $key --path small; done"
        with ThreadPoolExecutor(4) as pool:
            for done in range(0, count, 100):
                keys = [self.next_key() for _ in range(min(100, count - done))]
                script = f"set -e {' '.join(keys)}; {save}"
                self.place.shell(script, CUDAENV_CACHE_REMOTE=share, CUDAENV_CACHE_DIR=nowhere)
                list(pool.map(self.upload, [*share.glob("packs/*"), *share.glob("entries/*")]))
            list(pool.map(self.upload, [*share.glob("index/*")]))
        shutil.rmtree(share, ignore_errors=True)

    def content(self):
        """It compresses to half, as objects do."""
        return self.random.randbytes(FILE_SIZE // 2).hex()

    def save(self):
        key = self.next_key()
        folder = self.place.folder / f"family{self.saves % FAMILIES}"
        count = FILES // 100 if folder.exists() else FILES
        names = self.random.sample(range(FILES), count)
        trees.write(folder / "build", {f"{name:03}.o": self.content() for name in names})
        answer, requests, read = self.run("save", "--key", key, "--path", "build", cwd=folder)
        return requests, read, self.proxy.uploaded()

    def restore(self, family):
        trees.remove(self.place.cwd / "build")
        prefix = f"family{family}-"
        answer, requests, read = self.run("restore", "--key", "none", "--restore-key", prefix)
        assert answer["files"] == FILES
        return requests, read

    def size(self):
        total = 0
        for folder in ("packs", "entries", "locations", "index"):
            request = urllib.request.Request(
                f"{self.url}/{folder}/?limit=100000", headers={"Accept": "application/json"}
            )
            try:
                with DIRECT.open(request) as response:
                    total += sum(each["FileSize"] for each in json.load(response)["Entries"] or [])
            except urllib.error.HTTPError as error:
                assert error.code == 404
        return total


def measure_saves(remote, title):
    for family in range(FAMILIES):
        trees.remove(remote.place.folder / f"family{family}")
    saves = [remote.save() for _ in range(REAL_SAVES)]
    whole, young = saves[0][2], statistics.median(s[2] for s in saves[FAMILIES : 2 * FAMILIES])
    requests, read, sent = zip(*saves[-MEASURED_SAVES:])
    judge(f"{title}: save, most requests", max(requests), 25, f"least {min(requests)}")
    judge(f"{title}: save, most MB read", max(read) / MB, 2, "")
    for name, average, goal in (("median", statistics.median, 1.2), ("mean", statistics.mean, 1.5)):
        detail = f"{average(sent) / MB:.2f} MB against {young / MB:.2f} MB"
        judge(
            f"{title}: save, {name} upload to a second save's", average(sent) / young, goal, detail
        )
    return whole


def measure_restores(remote, title, needed):
    """Saves that are within two seconds of each other cost a prefix restore a request each."""
    time.sleep(3)
    for _ in range(FAMILIES):
        remote.save()
    requests, read = zip(*(remote.restore(family) for family in range(FAMILIES)))
    judge(f"{title}: restore, most requests", max(requests), 25, f"least {min(requests)}")
    judge(f"{title}: restore, most bytes to those needed", max(read) / needed, 1.2, "")


def measure_maintenance(remote, title, age):
    thousands = -(-age // 1000)
    for command in ("list", "gc"):
        requests = remote.run(command)[1]
        judge(f"{title}: {command}, requests for 1,000 entries", requests / thousands, 25, requests)
    before = remote.size()
    limit = (before + 70 * MB) // 2
    kept = remote.run("gc", "--max-size", f"{limit:.0f}", CUDAENV_CACHE_GRACE="0")[0]
    detail = (
        f"{before / MB:.0f} MB to {remote.size() / MB:.0f}; {kept['entries_kept']} entries stay"
    )
    judge(f"{title}: gc, distance from the limit", abs(remote.size() / limit - 1), 0.1, detail)


def s3():
    with workplace() as place, Proxy(place.folder / "proxy") as proxy:
        proxy.RequestHandlerClass = CountingHandler
        (place.folder / "weed").mkdir()
        with seaweedfs(place.folder / "weed") as (variables, files):
            place.env |= variables
            for age in AGES:
                remote, title = Remote(place, proxy, files, age), f"after {age:,} saves"
                remote.fill(age - REAL_SAVES)
                measure_restores(remote, title, measure_saves(remote, title))
                measure_maintenance(remote, title, age)


def local():
    fill = (
        "for i in $(seq {}); do echo $i >small; cudaenv cache save -q --key $i --path small; done"
    )
    change = "head -c 400000 /dev/urandom >build/changed; sleep 0.05"
    save = "cudaenv cache save --key $RANDOM-$RANDOM --path build"
    with workplace() as large, workplace() as small:
        for place, count in ((large, max(AGES)), (small, 10)):
            trees.write(
                place.cwd / "build", {str(i): trees.noise(FILE_SIZE, i) for i in range(100)}
            )
            place.shell(f"set -e; {fill.format(count)}; {save}", "bash")
        compare(
            f"local save, {max(AGES):,} entries against 10",
            2,
            lambda: timed(large, save, change),
            lambda: timed(small, save, change),
        )
