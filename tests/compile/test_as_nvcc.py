"""The cache gives what nvcc gives: files, messages and exit status."""

import os
import signal
import subprocess

import pytest

from tests.compile.project import COMMAND, KERNEL, TWO_TARGETS
from tests.support.program import finish, wait_until

# These names hold the module id.
PRIVATE = """namespace { __global__ void hidden(int *x) { *x = 2; } }
static __device__ int counter;
__global__ void count() { counter++; }
void launch_hidden(int *x) { hidden<<<1, 1>>>(x); }
"""
WARNING = "__global__ void warns() { int unused; }\n"
HOST_WARNING = "int compares(int a, unsigned b) { return a < b; }\n"
ADVISED_AGAINST = (
    "{.reg .b64 a; .reg .b32 b; cp.async.bulk.shared::cluster.global"
    ".mbarrier::complete_tx::bytes.multicast::cluster [b], [a], 16, [b], 1;}"
)
SOURCE = ["-Iinclude", "src/a.cu"]
CMAKE = "-forward-unknown-to-host-compiler -fPIC -O3 -MD -MT a.o -MF a.o.d -x cu -c -o a.o"
PYTORCH = (
    "--generate-dependencies-with-compile --dependency-output a.o.d -c -o a.o "
    "--expt-relaxed-constexpr --compiler-options '-fPIC' -std=c++17"
)
MODES = {
    "cmake": [*CMAKE.split(), "--generate-code=arch=compute_80,code=[compute_80,sm_80]"],
    "pytorch": [*PYTORCH.split(), '-DNAME="a b"', *TWO_TARGETS, "-t2", "-Werror=all-warnings"],
    "ptx": ["-ptx", "-arch=sm_90", "-MMD", "-MP"],
    "cubin": ["-cubin", "-arch=sm_80"],
    "fatbin": ["--fatbin", "-arch=sm_80", "-Xfatbin", "-compress-all"],
    "rdc": ["-rdc=true", "--compile", "-lineinfo", "-Xcompiler", "-Wall,-D,X=1"],
    "ptx-only": ["-c", "-gencode=arch=compute_90,code=compute_90", "-Werror", "all-warnings"],
    "lto": ["-dc", "-dlto", "-arch=sm_80"],
    "device-debug": ["-c", "-G"],
}


@pytest.mark.parametrize("mode", MODES)
def test_each_kind_of_compile_is_cached_and_equals_nvccs(each_project, mode):
    each_project.write({"src/a.cu": KERNEL + PRIVATE})
    assert each_project.check(*SOURCE, *MODES[mode]) == "miss"
    assert each_project.seen["status"] == 0
    again = each_project.outputs_of(lambda: finish(each_project.start(*SOURCE, *MODES[mode])))
    assert (each_project.outcome(), again) == ("direct", each_project.seen)


def test_the_real_headers_hit_after_a_comment(each_project):
    each_project.flags = []
    text = "#include <cuda_fp16.h>\n#include <cstdio>\n" + KERNEL
    each_project.write({"src/a.cu": text})
    assert each_project.compile(*COMMAND, "-MD") == "miss"
    assert each_project.compile(*COMMAND, "-MD") == "direct"
    each_project.write({"src/a.cu": "// A comment\n\n" + text})
    assert each_project.check(*COMMAND, "-MD") == "tokens"


def test_host_debug_information_has_the_right_lines(project):
    """nvcc's own object names its temporary folder, so only the lines are compared."""

    def lines():
        dump = ["objdump", "--dwarf=decodedline", project.folder / "a.o"]
        rows = subprocess.run(dump, capture_output=True, text=True, check=True).stdout.splitlines()
        return [row.split() for row in rows if row.startswith("a.cu ")]

    project.compile(*COMMAND, "-g")
    before = lines()
    project.write({"src/a.cu": "\n\n" + KERNEL})
    assert project.compile(*COMMAND, "-g", CUDAENV_COMPILE_VERIFY="1") == "steps"
    ours = lines()
    project.plain(*COMMAND, "-g")
    assert before != ours == lines()


@pytest.mark.parametrize("text", [WARNING, HOST_WARNING, "#warning look\n"])
def test_warnings_are_repeated_with_the_lines_of_today(project, text):
    command = [*COMMAND, "-Xcompiler", "-Wall,-Wmissing-declarations"]
    project.write({"src/a.cu": KERNEL + text})
    project.compile(*command)
    first = project.last.stderr
    assert (project.compile(*command), project.last.stderr) == ("direct", first)
    project.write({"src/a.cu": "// A comment\n" + KERNEL + text})
    assert project.check(*command) == "steps"
    assert "warning" in first and project.seen["stderr"] != first


def test_the_reports_of_nvcc_and_ptxas_survive_a_hit_by_tokens(project):
    command = [*COMMAND, "-Xptxas", "-v", "-G", "-lineinfo"]
    project.compile(*command)
    first = project.last.stderr
    assert "registers" in first and "warning" in first
    assert project.compile(*command, "-DUNUSED") == "tokens"
    assert project.last.stderr == first


@pytest.mark.parametrize(
    "text, outcome",
    [
        ("int broken = ;", "error"),
        ("#ifdef __CUDA_ARCH__\nint broken = ;\n#endif", "error"),
        (HOST_WARNING, "error"),
        ('#include "absent.h"', "an error in the preprocessor"),
    ],
)
def test_errors_are_nvccs(project, text, outcome):
    project.write({"src/a.cu": f"{KERNEL}{text}\n"})
    assert project.check(*COMMAND, "-MD", "-Xcompiler", "-Wall,-Werror") == outcome
    assert project.seen["status"] and "a.o" not in project.seen


def test_an_error_of_ptxas_has_its_status(project):
    project.write({"src/a.cu": '__global__ void k() { asm("nonsense;"); }\n'})
    assert project.compile(*COMMAND, status=project.plain(*COMMAND).returncode) == "error"
    assert "nonsense" in project.last.stderr


@pytest.mark.parametrize("code", ["nonsense;", ADVISED_AGAINST], ids=["error", "warning"])
def test_what_ptxas_says_of_ptx_names_the_users_file(project, code):
    project.write({"src/a.cu": f'__global__ void k() {{ asm volatile("{code}"); }}\n'})
    for name in ("one.ptx", "other.ptx"):
        project.check("-ptx", "-arch=sm_90", "src/a.cu", "-o", name)
        assert name in project.seen["stderr"]


def test_options_come_from_files_and_variables(project):
    project.write(
        {"flags.rsp": '-I "include"\r\n-DEXTRA=1\r\n', "include/value.h": "#define VALUE EXTRA"}
    )
    command = ["--options-file", "flags.rsp", *COMMAND[1:]]
    assert project.check_edit({"flags.rsp": "-Iinclude -DEXTRA=2"}, *command) == "miss"
    assert project.compile(*COMMAND, NVCC_APPEND_FLAGS="-DEXTRA=3") == "miss"
    assert project.check(*COMMAND, NVCC_APPEND_FLAGS="-DEXTRA=4") == "miss"
    assert project.check(*COMMAND, NVCC_PREPEND_FLAGS="-DEXTRA=3") == "tokens"


def test_odd_names_reach_the_dependency_file_as_nvcc_writes_them(project):
    text = '#include "with space/é#.h"\n#include "../include/value.h"\n#line 9 "other.cu"\n'
    project.write({"src/b c.cu": text + KERNEL, "include/with space/é#.h": ""})
    assert project.check("-Iinclude", "-c", "src/b c.cu", "-MD", "-MP") == "miss"


@pytest.mark.parametrize(
    "arguments, reason, made",
    [
        (["-E", *SOURCE, "-o", "a.ii"], "the option -E", "a.ii"),
        (["-M", *SOURCE, "-o", "a.mk"], "the option -M", "a.mk"),
        ([*COMMAND, "--keep"], "the option --keep", "a.module_id"),
        ([*COMMAND, "--time", "t.csv"], "the option --time", "t.csv"),
        ([*COMMAND, "--fdevice-time-trace=t"], "the option --fdevice-time-trace", "t.json"),
        ([*COMMAND, "-Xcompiler", "--coverage"], "the host compiler's option --coverage", "a.gcno"),
        (["main.cpp", "-o", "main"], "a link", "main"),
        (["-c", "main.cpp"], "a source that is not CUDA", "main.o"),
    ],
)
def test_what_is_not_recognised_passes_through(project, arguments, reason, made):
    project.write({"main.cpp": "int main() {}"})
    assert project.compile(*arguments) == reason
    assert (project.folder / made).exists()


def test_clang_can_be_the_host_compiler(project):
    command = [*COMMAND, "-ccbin", "clang++", "-MD"]
    assert project.check(*command) == "miss"
    assert project.compile(*command) == "direct"
    assert project.check_edit({"src/value.h": "#define VALUE 2\n"}, *command) == "miss"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_step_and_the_finished_steps_are_kept(project, number):
    started = project.folder / "started"
    wait = f'case "$* $HANG" in *" -c "*1) echo $$ >{started}; exec sleep 600;; esac'
    project.cudaenv.add_program("gcc", f'{wait}\nexec /usr/bin/gcc "$@"')
    process = project.start(*COMMAND, HANG="1")
    wait_until(lambda: started.exists() and started.read_text())
    process.send_signal(number)
    finish(process, -number)
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.read_text()), 0)
    assert not (project.folder / "a.o").exists()
    assert project.check(*COMMAND) == "steps"
