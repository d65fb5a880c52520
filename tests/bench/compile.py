"""The compile cache beside plain nvcc, ccache in depend mode, and sccache.

BENCH_TOOLKITS names releases or the roots of toolkits, and BENCH_WORKLOADS chooses among thrust,
cutlass and cmake. BENCH_S3=0 leaves out the row that needs an S3 server.
"""

import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

from tests.bench.measure import judge, workplace
from tests.compile import peers
from tests.compile.project import moved_toolkit
from tests.compile.toolkits import toolkit
from tests.support import trees
from tests.support.daemons import free_ports, seaweedfs
from tests.support.program import PROGRAM, finish
from tests.support.real import DATA

COMMON = "#pragma once\nconstexpr int block_size = 128;\n"
THRUST = """#include "common.h"
#include <thrust/device_vector.h>
#include <thrust/sort.h>
void sort(thrust::device_vector<float> &v) { thrust::sort(v.begin(), v.begin() + block_size); }
"""
CUTLASS = """#include "common.h"
#include <cutlass/gemm/device/gemm.h>
using namespace cutlass;
template <class A, class B, int M, int N>
using Gemm = gemm::device::Gemm<half_t, A, half_t, B, float, layout::RowMajor, float,
    arch::OpClassTensorOp, arch::Sm80, gemm::GemmShape<M, N, 32>, gemm::GemmShape<64, 64, 32>,
    gemm::GemmShape<16, 8, 16>>;
template <class G> int run() { return (int)G()(typename G::Arguments()); }
template <class A, class B> int tiles() {
    return run<Gemm<A, B, block_size, 128>>() + run<Gemm<A, B, block_size, 256>>();
}
int all() {
    using R = layout::RowMajor;
    using C = layout::ColumnMajor;
    return tiles<R, C>() + tiles<C, R>();
}
"""
SMALL = """#include "common.h"
__global__ void kernel{0}(float *x) {{ x[threadIdx.x] = sinf(x[threadIdx.x]) * {0}; }}
void launch{0}(float *x) {{ kernel{0}<<<1, block_size>>>(x); }}
"""
CMAKE = """cmake_minimum_required(VERSION 3.18)
project(many CUDA)
file(GLOB sources src/*.cu)
add_library(many OBJECT ${sources})
target_include_directories(many PRIVATE include)
"""
WORKLOADS = {
    "thrust": {"src/a.cu": THRUST},
    "cutlass": {"src/a.cu": CUTLASS},
    "cmake": {"CMakeLists.txt": CMAKE} | {f"src/{i}.cu": SMALL.format(i) for i in range(12)},
}
TWO = ["80", "90"]


class Builder:
    """One tool with a checkout and a cache of its own."""

    def __init__(self, place, name, launcher, root, files, **variables):
        self.place, self.launcher, self.nvcc = place, launcher, root / "bin/nvcc"
        self.folder, self.variables = place.cwd / name, variables
        trees.write(self.folder, files | {"include/common.h": COMMON})

    def run(self, *command):
        finish(self.place.spawn(command, cwd=self.folder, **self.variables))

    def command(self, architectures):
        if (self.folder / "CMakeLists.txt").exists():
            settings = {
                "COMPILER": self.nvcc,
                "COMPILER_LAUNCHER": ";".join(map(str, self.launcher)),
                "ARCHITECTURES": ";".join(f"{sm}-real" for sm in architectures),
            }
            flags = [f"-DCMAKE_CUDA_{name}={value}" for name, value in settings.items()]
            self.run("cmake", "-GNinja", "-Bbuild", "-DCMAKE_BUILD_TYPE=Release", *flags)
            self.run("ninja", "-Cbuild", "clean")
            return ["ninja", "-Cbuild", "-j2"]
        cutlass = next(
            peers.installed("nvidia-cutlass==4.2.0.0").rglob("include/cutlass/cutlass.h")
        ).parents[1]
        targets = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in architectures]
        flags = "-std=c++17 -O3 -DNDEBUG --expt-relaxed-constexpr -MD -MF a.d -o a.o -c".split()
        paths = [f"-I{self.folder}/include", f"-I{cutlass}", self.folder / "src/a.cu"]
        return [*self.launcher, self.nvcc, *targets, *flags, *paths]

    def build(self, architectures=TWO, rounds=1):
        """The median time in seconds."""
        times = []
        for _ in range(rounds):
            command = self.command(architectures)
            start = time.perf_counter()
            self.run(*command)
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def edit(self, name, before="", after=""):
        path = self.folder / name
        path.write_text(before + path.read_text() + after)
        # ccache takes no direct hit on a file that is younger than the compile's start.
        time.sleep(1.1)


@contextlib.contextmanager
def builders(place, root, files):
    sccache = peers.program("sccache")
    made = {
        "nvcc": Builder(place, "nvcc", [], root, files),
        "cudaenv": Builder(place, "cudaenv", [PROGRAM, "compile"], root, files),
        "ccache": Builder(
            place,
            "ccache",
            [peers.program("ccache")],
            root,
            files,
            CCACHE_DIR=place.folder / "ccache",
            CCACHE_DEPEND="1",
        ),
        "sccache": Builder(
            place,
            "sccache",
            [sccache],
            root,
            files,
            SCCACHE_DIR=place.folder / "sccache",
            SCCACHE_SERVER_PORT=str(free_ports(1)[0]),
        ),
    }
    made["sccache"].run(sccache, "--start-server")
    try:
        time.sleep(1.1)
        yield made
    finally:
        made["sccache"].run(sccache, "--stop-server")


def report(title, goal, times, peer):
    detail = ", ".join(f"{name} {seconds:.3f} s" for name, seconds in times.items())
    judge(title, times["cudaenv"] / peer, goal, detail)


def through_s3(title, place, root, files):
    """Each machine has its own home, checkout and path to the toolkit."""
    with tempfile.TemporaryDirectory(dir=DATA) as folder, seaweedfs(Path(folder)) as (variables, _):
        times = {}
        for name in ("cold", "cudaenv"):
            copy = moved_toolkit(root, place.folder / f"toolkit-{name}")
            remote = {"CUDAENV_CACHE_REMOTE": "s3://private/compile", **variables}
            home = place.folder / f"home-{name}"
            launcher = [PROGRAM, "compile"]
            machine = Builder(
                place, f"s3-{name}", launcher, copy, files, CUDAENV_HOME=home, **remote
            )
            times[name] = machine.build()
        report(f"{title}: elsewhere through S3, to cold", 0.05, times, times["cold"])


def measure(title, workload, made):
    caches = {name: made[name] for name in ("cudaenv", "ccache", "sccache")}

    def after(edit, **options):
        for builder in caches.values():
            edit(builder)
        times = {name: builder.build(**options) for name, builder in caches.items()}
        return times, min(times["ccache"], times["sccache"])

    times = {name: builder.build() for name, builder in made.items()}
    cold_goal = 1.15 if workload == "cutlass" else 1.05
    report(f"{title}: cold, to nvcc", cold_goal, times, times["nvcc"])
    times, _ = after(lambda builder: None, rounds=5)
    report(f"{title}: no change, to ccache", 1, times, times["ccache"])
    report(f"{title}: no change, to sccache", 0.05, times, times["sccache"])
    times, better = after(lambda builder: builder.edit("include/common.h", "// A comment\n"))
    report(f"{title}: a comment, to the better peer", 0.2, times, better)
    if workload == "cutlass":
        times, better = after(
            lambda builder: builder.edit("src/a.cu", after="int f() { return 1; }\n")
        )
        report(f"{title}: a host edit, to the better peer", 0.5, times, better)
    times, _ = after(lambda builder: None, architectures=["80", "86", "90"])
    report(f"{title}: sm_86 added, to sccache", 1, times, times["sccache"])


def run():
    for name in os.environ.get("BENCH_TOOLKITS", "12.2 13.2").split():
        root = toolkit(name)
        for workload in os.environ.get("BENCH_WORKLOADS", " ".join(WORKLOADS)).split():
            title, files = f"{workload} on {Path(name).name}", WORKLOADS[workload]
            with workplace() as place:
                # A wrapper of ccache's on PATH would stand before the host compiler.
                folders = place.env["PATH"].split(":")
                place.env["PATH"] = ":".join(each for each in folders if "ccache" not in each)
                with builders(place, root, files) as made:
                    measure(title, workload, made)
                if os.environ.get("BENCH_S3") != "0":
                    through_s3(title, place, root, files)
