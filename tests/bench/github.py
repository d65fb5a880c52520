"""The bytes that a job uploads to GitHub's cache, beside those of GitHub's own client."""

import tempfile
from pathlib import Path

from tests.bench.cache import insert_into_libraries, lay_out
from tests.bench.measure import judge, workplace
from tests.support.github import CacheService
from tests.support.real import node_tools


def small_save():
    """The second job starts on a fresh machine, restores by prefix, changes five libraries and
    saves. Both clients' bytes are counted as the stand-in for the service has received them."""
    with tempfile.TemporaryDirectory() as folder, CacheService(Path(folder)) as service:
        with workplace(CUDAENV_CACHE_REMOTE="github", RUNNER_TEMP=folder) as place:
            place.env |= service.variables
            lay_out(place, "llvm-build")
            place("cache", "save", "--key", "llvm-1", "--path", "tree")
            place.shell('rm -rf tree "$CUDAENV_HOME"')
            restore = "cache restore --key llvm-2 --restore-key llvm- --path tree"
            place(*restore.split(), "--fail-on-cache-miss")
            insert_into_libraries(place)
            place("cache", "save", "--key", "llvm-2", "--path", "tree")
            witness = node_tools() / "witness.mjs"
            place.shell('mv tree build && node "$WITNESS" save llvm-2', WITNESS=witness)
        _, ours, theirs = (len(entry["data"]) for entry in service.saved)
    title = "GitHub: bytes after five insertions"
    judge(title, ours / theirs, 0.03, f"{ours:,} against {theirs:,}")
