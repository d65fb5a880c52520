"""The local cache, beside the commands that actions/cache runs."""

import os

from tests.bench.measure import compare, judge, timed, workplace
from tests.support import trees
from tests.support.real import made_by

TAR = "tar --posix -cf {0} -P tree --use-compress-program zstdmt"
UNTAR = "tar -xf {0} -P --use-compress-program unzstd"
SAVE = "cudaenv cache save --key k --path tree"
RESTORE = "cudaenv cache restore --key k --path tree --fail-on-cache-miss"
# For some seconds after many files are deleted, ext4 is slow to create new ones, whoever asks.
SET_ASIDE = 'mv tree "$(mktemp -d)"'
# A virtual machine may drop idle files from memory, and a large tree is idle for longer.
READ_IN = "tar -c tree | wc -c"


def lay_out(place, name):
    source = made_by("make-trees", "trees") / name
    place.shell('cp -a "$SOURCE" tree', SOURCE=source)


def insert_into_libraries(place):
    files = (path for path in trees.walk(place.cwd / "tree") if path.suffix in (".a", ".so", ".1"))
    for path in sorted(files, key=lambda path: path.lstat().st_size)[-5:]:
        data = path.read_bytes()
        path.write_bytes(data[: len(data) // 3] + os.urandom(4096) + data[len(data) // 3 :])


def bytes_added(place, key, **variables):
    return place.json("cache", "save", "--key", key, "--path", "tree", **variables)["bytes_new"]


def against_restic(place, name):
    """restic also encrypts, and flushes what it writes."""
    place.env |= {"RESTIC_REPOSITORY": "restic", "RESTIC_PASSWORD": "bench"}
    backup, fresh = "restic -q backup tree", "rm -rf restic; restic -q init"
    for title, ours, peer in (
        ("first save", (SAVE, "rm -rf $CUDAENV_HOME"), (backup, fresh)),
        ("save again", (f"{SAVE} --replace",), (backup,)),
        ("restore", (RESTORE, SET_ASIDE), ("restic -q restore latest --target .", SET_ASIDE)),
    ):
        compare(
            f"{name}: {title}, restic",
            None,
            lambda: timed(place, *ours),
            lambda: timed(place, *peer),
            2,
        )


def one_tree(name, restore_goal, again_goal):
    with workplace() as place:
        lay_out(place, name)
        tar, untar = TAR.format("cache.tzst"), UNTAR.format("cache.tzst")
        saves, restores = [], []

        def peer(times, script, before):
            times.append(timed(place, script, before))
            return times[-1]

        memory = compare(
            f"{name}: first save",
            0.8,
            lambda: timed(place, SAVE, "rm -rf $CUDAENV_HOME"),
            lambda: peer(saves, tar, "rm -f cache.tzst"),
        )
        first = sum(f.stat().st_size for f in place.home.glob("cache/[pe]*/*"))
        theirs = (place.cwd / "cache.tzst").stat().st_size
        judge(f"{name}: bytes", first / theirs, 1.1, f"{first:,} against {theirs:,}")
        again = f"{SAVE} --replace"
        compare(f"{name}: save again", again_goal, lambda: timed(place, again), saves.pop)
        restoring = compare(
            f"{name}: restore",
            restore_goal,
            lambda: timed(place, RESTORE, SET_ASIDE),
            lambda: peer(restores, untar, SET_ASIDE),
        )
        place.shell(f"{SET_ASIDE}; {RESTORE}")
        compare(f"{name}: restore, up to date", 0.2, lambda: timed(place, RESTORE), restores.pop)
        judge(f"{name}: peak MiB", max(memory, restoring), 400, "")
        against_restic(place, name)
        if name == "llvm-build":
            insert_into_libraries(place)
            added = bytes_added(place, "edited")
            judge(f"{name}: bytes added by five insertions", added / first, 0.03, f"{added:,}")


def local():
    one_tree("llvm-build", 0.5, 0.05)
    one_tree("llvm-src", 0.6, 0.2)


def scale():
    """Ten times the files may take twelve times as long: sorting and the index are not linear."""
    results = []
    for count in (50_000, 500_000):
        with workplace() as place:
            files = {f"{i // 100}/{i}.o": f"{i} " * 100 for i in range(count)}
            trees.write(place.cwd / "tree", files)
            saves = [timed(place, SAVE, f"rm -rf $CUDAENV_HOME; {READ_IN}") for _ in range(2)]
            results.append((min(saves), timed(place, RESTORE, SET_ASIDE)))
    for name, few, many in zip(("save", "restore"), *results):
        growth = (many[1] - few[1]) * trees.MIB / 450_000
        detail = f"{many[0]:.2f} s against {few[0]:.2f} s; {growth:.0f} bytes for each more file"
        judge(f"500,000 files against 50,000: {name}", many[0] / few[0], 12, detail)
