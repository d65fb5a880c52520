"""The compile cache on real projects, in processor time, beside plain nvcc, ccache and sccache.

BENCH_TOOLKITS      its first release or root is used (default: 13.0)
BENCH_GGML_STEP     the peers compile every so-manyth of ggml's files (default: 10)
BENCH_TORCH         a Python with a CUDA build of PyTorch, setuptools and ninja
BENCH_BITSANDBYTES  a checkout of that project, which has no source package
"""

import collections
import contextlib
import dataclasses
import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench import projects
from tests.bench.attention import run_attention
from tests.bench.measure import judge, workplace
from tests.compile import peers
from tests.compile.project import moved_toolkit
from tests.compile.toolkits import toolkit_with_libraries
from tests.support.daemons import free_ports
from tests.support.program import PROGRAM, ROOT, Cudaenv, finish

CORES = len(os.sched_getaffinity(0))
HAS_GPU = bool(shutil.which("nvidia-smi"))
SHARE = {"CUDAENV_COMPILE_SHARE_PATHS": "1"}
TARGET = "-gencode=arch=compute_90,code=sm_90"
HOST_FUNCTION = "\nstatic inline int added_for_the_host(int x)\n{\n    return x + 1;\n}\n"
GGML_PROJECT = """cmake_minimum_required(VERSION 3.18)
project(operators C CXX)
add_subdirectory(ggml)
add_executable(test-backend-ops test-backend-ops.cpp)
target_compile_features(test-backend-ops PRIVATE cxx_std_17)
target_compile_options(test-backend-ops PRIVATE -O0)
target_link_libraries(test-backend-ops ggml pthread)
"""

# A command is a list of words that starts with nvcc.
Command = list[str]


def say(text: str) -> None:
    print(f"    {text}", flush=True)


def first_toolkit() -> Path:
    return toolkit_with_libraries(os.environ.get("BENCH_TOOLKITS", "13.0").split()[0]).resolve()


def relocated(root: Path, folder: Path) -> Path:
    """The tools and headers at another path. The libraries, which are large, are linked."""
    folder.mkdir()
    for each in root.iterdir():
        if each.is_symlink():
            (folder / each.name).symlink_to(os.readlink(each))
        elif each.name in ("bin", "nvvm", "include"):
            moved_toolkit(each, folder / each.name)
        elif "targets" in (each.name, root.name):
            relocated(each, folder / each.name)
        else:
            (folder / each.name).symlink_to(each)
    return folder


@dataclasses.dataclass
class Checkout:
    root: Path
    commands: list[Command]  # They run in the folder "build".

    def edit(self, name: str, before: str | None = None) -> None:
        """Adds a host function to a header, at its end or before that text."""
        text = (self.root / name).read_text()
        at = text.index(before) if before else len(text)
        (self.root / name).write_text(text[:at] + HOST_FUNCTION + text[at:])
        # ccache takes no direct hit on a file that is younger than the compile's start.
        time.sleep(1.1)


@dataclasses.dataclass
class Tool:
    """A compiler cache with a store of its own, or with no launcher plain nvcc."""

    place: Cudaenv
    launcher: Sequence[object]
    variables: dict[str, object]
    server: int | None = None

    def server_seconds(self) -> float:
        fields = Path(f"/proc/{self.server}/stat").read_text().split() if self.server else []
        return sum(map(int, fields[13:17])) / os.sysconf("SC_CLK_TCK")

    def compile(self, checkout: Checkout, command: Command) -> float:
        with (self.place.folder / "messages").open("a") as log:
            process = subprocess.Popen(
                [*map(str, self.launcher), *command],
                cwd=checkout.root / "build",
                env=self.place.environment(self.variables),
                stdout=log,
                stderr=log,
            )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            raise subprocess.SubprocessError((self.place.folder / "messages").read_text()[-3000:])
        return usage.ru_utime + usage.ru_stime

    def build(self, checkout: Checkout) -> list[float]:
        """The processor seconds of each command. A server's are spread over them."""
        before = self.server_seconds()
        with ThreadPoolExecutor(CORES) as pool:
            times = list(pool.map(lambda each: self.compile(checkout, each), checkout.commands))
        return [seconds + (self.server_seconds() - before) / len(times) for seconds in times]

    def report(self) -> list[dict]:
        """Prints what cudaenv's last build reused and where its time went, and returns its log."""
        files = self.place.json("cache", "stats", "--files", "--zero", **self.variables)["files"]
        seconds: collections.Counter = collections.Counter()
        for step in (step for file in files for step in file["steps"]):
            seconds[step["name"]] += step["cpu_seconds"]
        layers = collections.Counter(file["layer"] for file in files)
        say(f"{dict(layers)}; " + ", ".join(f"{k} {v:.1f} s" for k, v in seconds.items() if v))
        return files


def ours(place: Cudaenv, name: str, **variables: object) -> Tool:
    return Tool(place, [PROGRAM, "compile"], {"CUDAENV_HOME": place.folder / name, **variables})


@contextlib.contextmanager
def peer(place: Cudaenv, name: str, checkouts: Sequence[Checkout]) -> Iterator[Tool]:
    """Each has the settings under which it hits most: both checkouts are base folders."""
    bases = ":".join(str(checkout.root) for checkout in checkouts)
    folder = checkouts[0].root.with_name(f"{checkouts[0].root.name}-{name}")
    if name == "ccache":
        settings = {"DIR": folder, "DEPEND": "1", "BASEDIR": bases, "NOHASHDIR": "1"}
        settings |= {"COMPILERCHECK": "content"}
        yield Tool(place, [peers.program(name)], {f"CCACHE_{k}": v for k, v in settings.items()})
        return
    settings = {"DIR": folder, "SERVER_PORT": str(free_ports(1)[0]), "BASEDIRS": bases}
    variables: dict[str, object] = {f"SCCACHE_{k}": v for k, v in settings.items()}
    alone = {"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1", "SCCACHE_IDLE_TIMEOUT": "0"}
    server = place.spawn([peers.program(name)], **variables, **alone)
    try:
        time.sleep(2)
        yield Tool(place, [peers.program(name)], variables, server.pid)
    finally:
        server.terminate()
        server.communicate()


def runs_of(files: list[dict], *names: str) -> int:
    return sum(not step["reused"] and step["name"] in names for f in files for step in f["steps"])


def share(title: str, goal: float | None, part: Sequence[float], whole: Sequence[float]) -> None:
    judge(title, sum(part) / sum(whole), goal, f"{sum(part):.1f} s against {sum(whole):.1f} s")


def side_by_side(*tasks: Callable[[], object]) -> list:
    with ThreadPoolExecutor(max(1, CORES // 2)) as pool:
        return [each.result() for each in [pool.submit(task) for task in tasks]]


@contextlib.contextmanager
def bench() -> Iterator[tuple[Cudaenv, list[Path]]]:
    """A workplace, and one toolkit at two paths."""
    with workplace() as place:
        folders = place.env["PATH"].split(":")
        place.env["PATH"] = ":".join(each for each in folders if "ccache" not in each)
        yield place, [first_toolkit(), relocated(first_toolkit(), place.folder / "toolkit")]


def ggml_checkout(place: Cudaenv, name: str, toolkit: Path, step: int = 1) -> Checkout:
    root = place.cwd / name
    shutil.copytree(projects.ggml(), root / "ggml")
    shutil.copy(projects.ggml().parent / "tests/test-backend-ops.cpp", root)
    (root / "CMakeLists.txt").write_text(GGML_PROJECT)
    settings = f"""CMAKE_BUILD_TYPE=Release CMAKE_EXPORT_COMPILE_COMMANDS=ON GGML_CUDA=ON
        CMAKE_CUDA_COMPILER={toolkit}/bin/nvcc CUDAToolkit_ROOT={toolkit} GGML_CUDA_NCCL=OFF
        CMAKE_CUDA_ARCHITECTURES=90-real GGML_CCACHE=OFF GGML_CUDA_NO_VMM=ON""".split()
    cmake = ["cmake", "-GNinja", "-S", root, "-B", root / "build"]
    finish(place.spawn([*cmake, *(f"-D{each}" for each in settings)]))
    listed = json.loads((root / "build/compile_commands.json").read_text())
    entries = sorted((each for each in listed if each["file"].endswith(".cu")), key=str)
    commands = [[*shlex.split(each["command"]), "-MD"] for each in entries[::step]]
    for command in commands:
        output = root / "build" / command[command.index("-o") + 1]
        output.parent.mkdir(parents=True, exist_ok=True)
        command += ["-MF", f"{command[command.index('-o') + 1]}.d"]
    return Checkout(root, commands[::-1])


def edit_ggml(checkout: Checkout) -> None:
    checkout.edit("ggml/include/ggml.h", before="    enum ggml_status {")


def run_operators(place: Cudaenv, checkout: Checkout) -> None:
    """Links the objects as they are, and runs some of ggml's own tests."""
    if not HAS_GPU:
        return say("skipped ggml's tests, since there is no GPU")
    build = checkout.root / "build"
    steps = finish(place.spawn(["ninja", "-t", "commands", "test-backend-ops"], cwd=build)).stdout
    steps = steps.splitlines()
    compiles = [step for step in steps if " -c " in step and " -x cu " not in step]
    for step in compiles:
        (build / step.split(" -o ")[1].split()[0]).parent.mkdir(parents=True, exist_ok=True)
    (build / "bin").mkdir(exist_ok=True)
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda step: finish(place.spawn(["sh", "-c", step], cwd=build)), compiles))
    for step in (step for step in steps if " -c " not in step):
        finish(place.spawn(["sh", "-c", step], cwd=build))
    operators = "MUL_MAT,NORM,RMS_NORM,ROPE,SOFT_MAX,ARGSORT,GET_ROWS"
    command = ["timeout", "40", "./test-backend-ops", "-b", "CUDA0", "-o", operators]
    said = finish(place.spawn(command, cwd=build), None).stdout
    passed, failed = said.count("OK"), said.count("FAIL")
    judge("ggml: its own tests that fail on the GPU", failed or not passed, 0, f"{passed} passed")


def ggml() -> None:
    """All the files. Plain nvcc's time is that of its own steps in the cold build."""
    with bench() as (place, toolkits):
        first, second = (ggml_checkout(place, *each) for each in zip(("one", "other"), toolkits))
        tool = ours(place, "cache")

        def judge_build(title: str, goal: float, single_goal: float) -> None:
            times = tool.build(second)
            share(f"ggml, {len(times)} files: {title}", goal, times, cold)
            for name in ("fattn-mma-f16-instance-ncols1_16-ncols2_4.cu", "mmq-instance-q4_0.cu"):
                at = next(i for i, words in enumerate(second.commands) if name in " ".join(words))
                share(f"  {name}", single_goal, [times[at]], [cold[at]])
            tool.report()

        cold = tool.build(first)
        steps = [step for file in tool.report() for step in file["steps"]]
        own = [step["cpu_seconds"] for step in steps if step["name"] != "cicc front end"]
        share("ggml: cold, to nvcc's own steps in it", 1.1, cold, own)
        judge_build("a second checkout", 0.3, 0.25)
        edit_ggml(second)
        judge_build("a header edit", 0.4, 0.35)
        run_operators(place, second)


def compare(
    place: Cudaenv,
    title: str,
    make: Callable[[str, int], Checkout],
    edit: Callable[[Checkout], None],
    goals: Sequence[float | None],
    peer_names: Sequence[str],
) -> Checkout:
    """Judges the cold build against nvcc, and the others against the cold build and the peers.
    `make` gets a name and the number of a toolkit. Returns cudaenv's last checkout."""
    kept = []

    def rounds(name: str) -> list[list[float]]:
        pair = [make(f"{name}-one", 0), make(f"{name}-other", 1)]
        if name == "nvcc":
            return [Tool(place, [], {}).build(pair[0])]
        settings = SHARE if name == "shared" else {}
        mine = contextlib.nullcontext(ours(place, f"{name}-{pair[0].root.name}-home", **settings))
        with peer(place, name, pair) if name in peer_names else mine as tool:
            times = [tool.build(each) for each in pair]
            if name == "shared":
                return times
            edit(pair[1])
            times.append(tool.build(pair[1]))
            kept.extend(pair[1:] * (name == "cudaenv"))
            return times

    names = ["cudaenv", "shared", "nvcc", *peer_names]
    times = dict(zip(names, side_by_side(*(lambda name=name: rounds(name) for name in names))))
    cold, moved, edited = times["cudaenv"]
    share(f"{title}: cold, to nvcc", goals[0], cold, times["nvcc"][0])
    share(f"{title}: a second checkout, to cold", goals[1], moved, cold)
    share(f"{title}: the same with shared paths", 0.02, times["shared"][1], times["shared"][0])
    share(f"{title}: a header edit, to cold", goals[2], edited, cold)
    for name in peer_names:
        share(f"{title}: a second checkout, to {name}", None, moved, times[name][1])
        goal = goals[3] if name == "sccache" else None
        share(f"{title}: a header edit, to {name}", goal, edited, times[name][2])
    return kept[0]


def ggml_peers() -> None:
    step = int(os.environ.get("BENCH_GGML_STEP", "10"))
    with bench() as (place, toolkits):

        def make(name: str, number: int) -> Checkout:
            return ggml_checkout(place, name, toolkits[number], step)

        goals = [1.1, 0.3, 0.4, 0.6]
        compare(place, f"1/{step} of ggml", make, edit_ggml, goals, ["ccache", "sccache"])


def count_runs(title: str, tool: Tool, pair: list[Checkout], header: str, *spared: str) -> None:
    """Judges which steps run. `spared` are those that a second checkout must not need."""
    cold = tool.build(pair[0])
    tool.report()
    for what, names in (("a second checkout", spared), ("a header edit", ["cicc"])):
        if what == "a header edit":
            pair[1].edit(header)
        times = tool.build(pair[1])
        detail = f"{sum(times) / sum(cold):.2f} of {sum(cold):.0f} s"
        judge(
            f"{title}: {what} runs {names[0]}{' or ptxas' * ('ptxas' in names)}",
            runs_of(tool.report(), *names),
            0,
            detail,
        )


def flash() -> None:
    header = "csrc/flash_attn/src/hardware_info.h"
    with bench() as (place, toolkits):

        def make(name: str, number: int, *more: str) -> Checkout:
            root = place.cwd / name
            for part in ("csrc/flash_attn", "csrc/cutlass/include"):
                shutil.copytree(projects.flash_attention() / part, root / part)
            (root / "build").mkdir()
            source = root / "csrc/flash_attn/src/flash_fwd_hdim64_fp16_causal_sm80.cu"
            words = [toolkits[number] / "bin/nvcc", TARGET, *projects.flash_flags(root), *more]
            words += ["-MD", "-MF", "a.d", "-c", source, "-o", "a.o"]
            return Checkout(root, [list(map(str, words))])

        def with_option(option: str) -> None:
            pair = [make(f"{option[1:]}{number}", number, option) for number in (0, 1)]
            count_runs(
                f"FlashAttention {option}",
                ours(place, option),
                pair,
                header,
                "cicc",
                "cicc front end",
            )

        def by_default() -> Checkout:
            edit, goals = lambda each: each.edit(header), [1.2, 0.15, 0.4, None]  # noqa: E731
            return compare(place, "FlashAttention", make, edit, goals, ["sccache"])

        last = side_by_side(by_default, lambda: with_option("-lineinfo"), lambda: with_option("-g"))
        flags = [TARGET, *projects.flash_flags(last[0].root)]
        source = Path(last[0].commands[0][-3])
        run_attention(toolkits[1] / "bin/nvcc", flags, [source], last[0].root / "build")


def bitsandbytes() -> None:
    if "BENCH_BITSANDBYTES" not in os.environ:
        return say("skipped bitsandbytes, since BENCH_BITSANDBYTES names no checkout")
    with bench() as (place, toolkits):
        pair = []
        for name, toolkit in zip(("one", "other"), toolkits):
            root = place.cwd / name
            shutil.copytree(Path(os.environ["BENCH_BITSANDBYTES"], "csrc"), root / "csrc")
            (root / "build").mkdir()
            words = f"{toolkit}/bin/nvcc {TARGET} -O3 -DNDEBUG -DBUILD_CUDA --use_fast_math -dc"
            sources = sorted(root.glob("csrc/*.cu"))
            pair.append(Checkout(root, [f"{words} -I{root}/csrc {s}".split() for s in sources]))
        count_runs(
            "bitsandbytes",
            ours(place, "cache"),
            pair,
            "csrc/common.cuh",
            "cicc",
            "cicc front end",
            "ptxas",
        )


LOAD = """import sys, torch.utils.cpp_extension as builder
builder.load("demo", [sys.argv[1]], build_directory=".", is_python_module=False)
"""
ADD_ONE = """import sys, torch
torch.ops.load_library(sys.argv[1])
values = torch.zeros(300, device="cuda")
torch.ops.demo.add_one(values)
print(int(values.sum()))
"""


def torch() -> None:
    """The time is that of the calls of nvcc, without Python's own."""
    if "BENCH_TORCH" not in os.environ:
        return say("skipped the PyTorch extension, since BENCH_TORCH names no Python")
    python, project = os.environ["BENCH_TORCH"], ROOT / "tests/real/project/torch"

    def twice(name: str, *command: object) -> None:
        with workplace(TORCH_CUDA_ARCH_LIST="9.0") as place:
            place("adopt", first_toolkit())
            shutil.make_archive(str(place.cwd / "demo"), "gztar", project.parent, project.name)
            seconds = []
            for folder in (place.cwd / "one", place.cwd / "other"):
                folder.mkdir()
                finish(place.start("exec", "--compile-cache", "--", *command, cwd=folder))
                files = Tool(place, [], {}).report()
                seconds.append([file["seconds"] for file in files])
            share(f"a PyTorch extension: {name}", 0.02, seconds[1], seconds[0])
            if not HAS_GPU:
                return say("skipped its kernel, since there is no GPU")
            total = finish(place.spawn([python, "-c", ADD_ONE, next(folder.glob("demo*.so"))]))
            judge("  its wrong sums on the GPU", total.stdout != "300\n", 0, "")

    pip = "-m pip install --no-index --no-build-isolation --no-cache-dir -t . ../demo.tar.gz"
    side_by_side(
        lambda: twice("pip install twice", python, *pip.split()),
        lambda: twice("load() in a new folder", python, "-c", LOAD, project / "add.cu"),
    )
