"""How long it takes to get the program from a release on loopback. This needs root."""

import statistics
import subprocess
import time

from tests.bench.measure import ROUNDS, judge, workplace
from tests.runner.debian import WAYS, new_root
from tests.support.program import ROOT
from tests.support.server import Server

UNINSTALL = "rm -rf /tmp/* /root/.cache; find /usr/local -name 'cudaenv*' -prune -exec rm -r {} +"


def program():
    subprocess.run(["make", "-s", "release"], cwd=ROOT, check=True, stdout=2)
    with workplace() as place, new_root(place.folder) as run:
        with Server(ROOT / "build/release") as published:
            for way, script in WAYS.items():
                seconds = []
                for _ in range(ROUNDS):
                    run(UNINSTALL)
                    start = time.perf_counter()
                    run(f"{script}\ncudaenv --version", CUDAENV_RELEASE_URL=published.url)
                    seconds.append(time.perf_counter() - start)
                spread = f"{min(seconds):.2f} to {max(seconds):.2f} s"
                judge(f"get the program with {way}, seconds", statistics.median(seconds), 2, spread)
