"""Wide builds of heavy files, on chosen cores and under a limit of memory.

BENCH_CORES       the cores to use, such as 0-3,8 (default: all)
BENCH_TOOLKITS    its first release or root is used (default: 13.0)
BENCH_FLASH       a pattern for FlashAttention's files, or "small" for files of a second or two
BENCH_FLASH_OFF   features to leave out of them, among DROPOUT ALIBI SOFTCAP UNEVEN_K LOCAL
BENCH_FILES       how many files a build has (default: 12)
BENCH_LIMITER     "watcher" does without a cgroup
"""

import contextlib
import dataclasses
import itertools
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tests.bench import projects
from tests.bench.compile import COMMON, SMALL
from tests.compile.toolkits import toolkit
from tests.support import trees
from tests.support.program import PROGRAM, Cudaenv

CACHED = (PROGRAM, "-v", "compile")
PATTERN = os.environ.get("BENCH_FLASH", "flash_fwd_hdim[369]*.cu")
FILE_COUNT = int(os.environ.get("BENCH_FILES", "12"))
PAGE = os.sysconf("SC_PAGESIZE")
NUMBERS = itertools.count()


def chosen_cores() -> list[int]:
    ranges = [part.split("-") for part in os.environ.get("BENCH_CORES", "").split(",") if part]
    cores = [core for ends in ranges for core in range(int(ends[0]), int(ends[-1]) + 1)]
    return cores or sorted(os.sched_getaffinity(0))


def nvcc() -> Path:
    return toolkit(os.environ.get("BENCH_TOOLKITS", "13.0").split()[0]) / "bin/nvcc"


def targets(*architectures: int) -> list[str]:
    return [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in architectures]


def checkout(place: Cudaenv, count: int = FILE_COUNT) -> tuple[list[Path], list[str]]:
    """Returns the sources and the options of a new checkout. It shares CUTLASS with the others."""
    root = place.cwd / f"checkout{next(NUMBERS)}"
    if PATTERN == "small":
        files = {f"{i}.cu": SMALL.format(i) for i in range(count)}
        trees.write(root, files | {"common.h": COMMON})
        return [root / name for name in files], ["-O3"]
    original = projects.flash_attention()
    (root / "csrc").mkdir(parents=True)
    (root / "csrc/cutlass").symlink_to(original / "csrc/cutlass")
    subprocess.run(["cp", "-R", original / "csrc/flash_attn", root / "csrc"], check=True)
    off = os.environ.get("BENCH_FLASH_OFF", "").split()
    flags = [*projects.flash_flags(root), *(f"-DFLASHATTENTION_DISABLE_{each}" for each in off)]
    sources = sorted((root / "csrc/flash_attn/src").glob(PATTERN))[:count]
    if len(sources) < count:
        sys.exit(f"only {len(sources)} files match {PATTERN}; lower BENCH_FILES")
    return sources, flags


def memory_of_session(session: int) -> dict[int, int]:
    """The bytes that each of its processes holds, apart from mapped files."""
    held = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            if os.getsid(int(name)) == session:
                pages = Path(f"/proc/{name}/statm").read_text().split()
                held[int(name)] = (int(pages[1]) - int(pages[2])) * PAGE
    return held


@dataclasses.dataclass
class Limit:
    size: int
    cgroup: Path | None = None
    largest: int = 0  # This is the most that the watcher has seen one process hold.

    def enter(self) -> None:
        if self.cgroup:
            (self.cgroup / "cgroup.procs").write_text(str(os.getpid()))

    def enforce(self, session: int) -> None:
        held = {} if self.cgroup else memory_of_session(session)
        self.largest = max([self.largest, *held.values()])
        if sum(held.values()) > self.size:
            with contextlib.suppress(ProcessLookupError):
                os.kill(max(held, key=held.__getitem__), signal.SIGKILL)


def set_limit(cgroup: Path, size: int) -> None:
    is_second = (cgroup / "memory.max").exists()
    (cgroup / ("memory.max" if is_second else "memory.limit_in_bytes")).write_text(str(size))


def is_enforced(cgroup: Path) -> bool:
    """A sandbox may offer the files of a cgroup, and ignore them."""
    set_limit(cgroup, 64 << 20)
    hog = [sys.executable, "-c", "b'x' * (256 << 20)"]
    return subprocess.run(hog, preexec_fn=Limit(0, cgroup).enter).returncode == -signal.SIGKILL


@contextlib.contextmanager
def memory_limit(size: int) -> Iterator[Limit]:
    """A cgroup below our own where that works, and otherwise a watcher."""
    with contextlib.ExitStack() as stack:
        limit = Limit(size)
        with contextlib.suppress(OSError, subprocess.SubprocessError, KeyError):
            if os.environ.get("BENCH_LIMITER") != "watcher":
                lines = Path("/proc/self/cgroup").read_text().splitlines()
                paths = dict(line.split(":", 2)[1:] for line in lines)
                kind = "memory" if "memory" in paths else ""
                cgroup = Path(f"/sys/fs/cgroup/{kind}{paths[kind]}/bench-{os.getpid()}")
                cgroup.mkdir()
                stack.callback(subprocess.run, ["rmdir", cgroup])
                if is_enforced(cgroup):
                    set_limit(cgroup, size)
                    limit.cgroup = cgroup
        yield limit


class Build:
    """Starts to compile the sources with so many jobs at once. A cached build has an empty home,
    unless the variables name one."""

    def __init__(
        self,
        place: Cudaenv,
        launcher: Iterable[object],
        sources: Sequence[Path],
        flags: Sequence[str],
        jobs: int,
        cores: Sequence[int],
        limit: Limit | None = None,
        **variables: object,
    ) -> None:
        self.folder, self.limit = place.cwd / f"build{next(NUMBERS)}", limit
        self.folder.mkdir()
        Path(place.env["CUDAENV_COMPILE_BUDGET_DIR"]).mkdir(exist_ok=True)
        command = shlex.join(map(str, [*launcher, nvcc(), *flags, "-c"]))
        script = f'n=${{1##*/}}; {command} "$1" -o "$n.o" >"$n.log" 2>&1 || : >failed'
        (self.folder / "sources").write_text("".join(f"{source}\0" for source in sources))
        settings = {k: v for k, v in os.environ.items() if k.startswith("CUDAENV_COMPILE_")}
        settings |= {"CUDAENV_HOME": str(self.folder / "home"), **variables}

        def confine() -> None:
            os.sched_setaffinity(0, cores)
            if limit:
                limit.enter()

        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            ["xargs", "-0", "-a", "sources", "-n1", f"-P{jobs}", "sh", "-c", script, "sh"],
            cwd=self.folder,
            env=place.environment(settings),
            preexec_fn=confine,
            start_new_session=True,
        )

    def wait(self, may_fail: bool = False) -> bool:
        """Says whether all files compiled; the first failure ends the build. Sets the seconds that
        it took, those of the processors, and the peak memory of its largest process."""
        pid, failed = self.process.pid, self.folder / "failed"
        try:
            while not (ended := os.wait4(pid, os.WNOHANG))[0]:
                if failed.exists():
                    os.killpg(pid, signal.SIGKILL)
                elif self.limit:
                    self.limit.enforce(pid)
                time.sleep(0.05 if self.limit else 0.005)
        except BaseException:
            os.killpg(pid, signal.SIGKILL)
            raise
        self.seconds, self.process.returncode = time.perf_counter() - self.began, 0
        self.cpu, self.peak = ended[2].ru_utime + ended[2].ru_stime, ended[2].ru_maxrss << 10
        if failed.exists() and not may_fail:
            raise subprocess.SubprocessError(self.log()[-4000:])
        return not failed.exists()

    def log(self, name: str = "*") -> str:
        return "".join(path.read_text() for path in sorted(self.folder.glob(f"{name}.log")))
