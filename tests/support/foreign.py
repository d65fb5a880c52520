"""A user's own files, named as much like a store's as files can be."""

import hashlib
import os

from tests.support import trees

DIGEST = hashlib.sha256(b"an experiment").hexdigest()
NAMES = [
    *("results/benchmark.csv", f"results/{DIGEST}", f"results/{DIGEST}.json"),
    *("packs/level1.pak", f"packs/{DIGEST}", f"packs/p-{DIGEST.upper()}"),
    *("drafts/paper.tex", "drafts/figures/plot.svg", f"drafts/{DIGEST}"),
    *("entries/e-mail.txt", "entries/k-means.py", "entries/k-means__init", "uses/e-mail.txt"),
    *("locations/berlin.json", f"locations/{DIGEST[:32]}"),
    *("index/head", "index/part-00000", "index/base-rates.csv"),
    *("marks/gc-notes", f"marks/suspect-{DIGEST}-list", f"marks/retired-{DIGEST}.txt"),
    *("locks/key-cabinet", "rosters/team.csv", "usage", "index.db", "index.db-wal", "index.lock"),
]
FILES = {name: f"my own {name}\n".encode() for name in NAMES} | {
    f"packs/{DIGEST[::-1]}": bytes(4096) + b"a disk image",
    f"results/{DIGEST[::-1]}": b"<html>a report</html>",
}


def write_old(folder, files):
    trees.write(folder, files)
    for name in files:
        os.utime(folder / name, (1000, 1000))


def found(folder, files):
    return {name: (folder / name).read_bytes() for name in files if (folder / name).exists()}
