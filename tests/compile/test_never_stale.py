"""Each test changes something that a cache of nvcc could overlook, and compares with plain nvcc."""

import os
import random
import shutil

import pytest

from tests.compile.project import COMMAND, KERNEL, TWO_TARGETS, moved_toolkit
from tests.support.program import FAULT_KINDS, finish

HOST_ONLY = "#ifndef __CUDA_ARCH__\n%s\n#endif\n"
NEWER_ONLY = "#if __CUDA_ARCH__ >= 900\n#define VALUE %d\n#else\n#define VALUE 0\n#endif\n"
OPTIONAL = "#if %s\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n"
RAW = '#define VALUE 1\nconst char *text() { return R"x(a\n%s)x"; }\n'
WRAPPED = "#define HAS(x) __has_include(x)\n"
STUB_HEADER = "#include_next <fatbinary_section.h>\nint added = %d;\n"
TWO = "#define VALUE 2\n"
# Each row has the files before the first compile, and the edit.
EDITS = {
    "host pass": (
        {"src/a.cu": KERNEL + HOST_ONLY % "int host = 1;"},
        {"src/a.cu": KERNEL + HOST_ONLY % "int host = 2;"},
    ),
    "header of the host pass": (
        {"src/a.cu": KERNEL + HOST_ONLY % '#include "host.h"', "src/host.h": "int host = 1;"},
        {"src/host.h": "int host = 2;"},
    ),
    "shadowing header": ({}, {"src/value.h": TWO}),
    "shadowing header in a new folder": ({}, {"first/value.h": TWO}),
    "shadowing header below a new folder": (
        {
            "include/value.h": "#include <deep/b.h>",
            "include/deep/b.h": "#define VALUE 1",
            "first/x": "",
        },
        {"first/deep/b.h": TWO},
    ),
    "shadowing a header that was skipped": (
        {
            "include/value.h": '#include "once.h"\n#include "deep/b.h"',
            "include/deep/b.h": '#include "once.h"',
            "include/once.h": "#pragma once\n#define VALUE 1",
        },
        {"include/deep/once.h": "int more = 2;"},
    ),
    "shadowing a computed header": (
        {"include/value.h": "#define NAME <b.h>\n#include NAME", "include/b.h": "#define VALUE 1"},
        {"first/b.h": TWO},
    ),
    "header behind include_next": (
        {"first/value.h": "#include_next <value.h>"},
        {"include/value.h": TWO},
    ),
    "__has_include": ({"include/value.h": OPTIONAL % "__has_include(<b.h>)"}, {"include/b.h": ""}),
    "__has_include of a removed file": (
        {"include/value.h": OPTIONAL % '__has_include("b.h")', "include/b.h": ""},
        {"include/b.h": None},
    ),
    "wrapped __has_include": (
        {"include/value.h": WRAPPED + OPTIONAL % "HAS(<b.h>)"},
        {"include/b.h": ""},
    ),
    "computed __has_include": (
        {"include/value.h": "#define NAME <b.h>\n" + OPTIONAL % "__has_include(NAME)"},
        {"include/b.h": ""},
    ),
    "macro in the name of a wrapped __has_include": (
        {"include/value.h": WRAPPED + "#define DIR deep\n" + OPTIONAL % "HAS(<DIR/b.h>)"},
        {"include/deep/b.h": ""},
    ),
    "header that only the stub includes": (
        {"include/fatbinary_section.h": STUB_HEADER % 1},
        {"include/fatbinary_section.h": STUB_HEADER % 2},
    ),
    "shadowing a header of the stub": ({}, {"first/fatbinary_section.h": STUB_HEADER % 1}),
    "__LINE__": ({"include/value.h": "#define VALUE __LINE__"}, {"src/a.cu": "\n" + KERNEL}),
    "__builtin_LINE": (
        {"include/value.h": "#define VALUE __builtin_LINE()"},
        {"src/a.cu": "\n" + KERNEL},
    ),
    "blank line in a raw string": ({"include/value.h": RAW % ""}, {"include/value.h": RAW % "\n"}),
    "marker in a raw string": (
        {"include/value.h": RAW % '# 1 "a"\n#include <a>\n'},
        {"include/value.h": RAW % '# 2 "a"\n#include <a>\n'},
    ),
}


@pytest.fixture
def project(project, stand_ins):
    project.flags.append(stand_ins)
    return project


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_seen(project, name):
    before, edit = EDITS[name]
    project.write(before)
    project.check_edit(edit, "-Ifirst", *COMMAND, CUDAENV_COMPILE_IR="always")


def test_an_edit_for_a_newer_architecture_is_seen(project):
    project.write({"include/value.h": NEWER_ONLY % 1})
    assert (
        project.check_edit({"include/value.h": NEWER_ONLY % 2}, *COMMAND, *TWO_TARGETS) == "steps"
    )


def test_an_added_architecture_reuses_the_others_unless_the_code_lists_them(project):
    project.compile(*COMMAND, TWO_TARGETS[0])
    assert project.check(*COMMAND, *TWO_TARGETS) == "steps"
    project.write({"include/value.h": "#define VALUE (__CUDA_ARCH_LIST__)\n"})
    project.compile(*COMMAND, "-w", TWO_TARGETS[0])
    assert project.check(*COMMAND, "-w", *TWO_TARGETS) == "miss"


def test_source_location_follows_its_line_and_its_header_alone_does_not_matter(project):
    project.flags = ["-std=c++20"]
    plain = "#include <source_location>\nint line() { return 1; }\n"
    project.write({"src/a.cu": plain})
    project.compile(*COMMAND)
    project.write({"src/a.cu": "\n" + plain})
    assert project.compile(*COMMAND) == "tokens"
    asks = plain.replace("1", "std::source_location::current().line()")
    project.write({"src/a.cu": asks})
    project.check_edit({"src/a.cu": "\n" + asks}, *COMMAND)


@pytest.mark.parametrize("text", [r'".INCBIN \"data\""', '".inc"\n"lude\\t\\"code\\""'])
def test_a_file_that_assembly_reads_is_seen(project, text):
    for data in ("first data", "other data"):
        project.write({"src/a.cu": f"asm({text});", "data": data, "code": f'.ascii "{data}"\n'})
        assert project.compile(*COMMAND) == "assembly that reads a file"
        assert data.encode() in (project.folder / "a.o").read_bytes()


def test_the_date_is_that_of_today(project):
    project.write({"src/a.cu": "const char *date = __DATE__;"})
    project.compile(*COMMAND, SOURCE_DATE_EPOCH="0")
    assert project.compile(*COMMAND, SOURCE_DATE_EPOCH="1") == "tokens"
    assert project.check(*COMMAND, SOURCE_DATE_EPOCH="86400") == "steps"
    assert b"Jan  2 1970" in project.seen["a.o"]


def test_an_edit_that_keeps_the_size_and_time_is_seen(project):
    header = project.folder / "include/value.h"
    project.compile(*COMMAND)
    assert project.compile(*COMMAND) == "direct"
    times = header.stat()
    header.write_text(TWO)
    os.utime(header, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert project.check(*COMMAND) == "miss"
    header.write_text("#define VALUE 1\n")
    assert project.check(*COMMAND) == "direct"


def test_a_header_edited_during_the_compile_is_not_recorded_with_the_old_object(project):
    """The source blocks the preprocessor, after it has read the header, on a pipe."""
    project.write({"src/a.cu": KERNEL + '#if __has_include("pause")\n#endif\n'})
    os.mkfifo(pause := project.folder / "src/pause")
    process = project.start("-Iinclude", "-ptx", "src/a.cu")
    with open(pause, "w"):
        project.write({"include/value.h": TWO, "src/plain": ""})
        os.replace(project.folder / "src/plain", pause)
    finish(process)
    assert project.outcome() == "miss"
    assert project.check("-Iinclude", "-ptx", "src/a.cu") == "miss"


def swap_folders(project):
    (project.folder / "include").rename(project.folder / "old")
    (project.folder / "new").rename(project.folder / "include")


def turn_link(project):
    (project.folder / "include").rename(project.folder / "old")
    (project.folder / "include").symlink_to("new")


def remove_optional_header(project):
    (project.folder / "include/optional.h").unlink()


@pytest.mark.parametrize("change", [swap_folders, turn_link, remove_optional_header])
def test_a_change_of_names_during_the_compile_is_not_recorded_with_the_old_object(project, change):
    """Every file is older than the compile. The preprocessor waits on a pipe, as above."""
    header = OPTIONAL % "__has_include(<optional.h>)"
    project.write({"include/value.h": header, "include/optional.h": "", "new/value.h": header})
    project.write({"src/a.cu": KERNEL + '#if __has_include("gate/pause")\n#endif\n'})
    project.write({"opened/pause": ""})
    (project.folder / "src/gate").mkdir()
    os.mkfifo(pause := project.folder / "src/gate/pause")
    process = project.start("-Iinclude", "-ptx", "src/a.cu")
    with open(pause, "w"):
        change(project)
        pause.parent.rename(project.folder / "closed")
        (project.folder / "opened").rename(pause.parent)
    finish(process)
    project.outcome()
    project.check("-Iinclude", "-ptx", "src/a.cu")
    assert b", 1;" in project.seen["a.ptx"]


def test_what_a_swapped_tool_made_is_not_stored_for_the_old_one(project, tmp_path):
    toolkit = moved_toolkit(project.nvcc.parents[1], tmp_path / "toolkit")
    project.nvcc = toolkit / "bin/nvcc"
    ptxas, kept = toolkit / "bin/ptxas", toolkit / "bin/ptxas-real"
    other = project.cudaenv.add_program("other", f'exec {kept} -O0 "$@"')
    swap = f"mv {ptxas} {kept}; mv {other} {ptxas}"
    late = f'case "$*" in *a.cpp1.ii*) [ ! -e {other} ] || {{ {swap}; }};; esac'
    project.cudaenv.add_program("gcc", f'{late}\nexec /usr/bin/gcc "$@"')
    project.compile(*COMMAND)
    kept.replace(ptxas)
    project.check(*COMMAND)


@pytest.mark.parametrize("condition", ["1", "defined __CUDA_ARCH__"])
@pytest.mark.parametrize("ir", ["never", "always"])
def test_code_that_moves_into_the_main_file_gets_its_warnings(project, condition, ir):
    helper = f"#if {condition}\nstatic __device__ int twice(int a) {{ return 2 * a; }}\n#endif\n"
    command = [*COMMAND, "-Werror", "all-warnings"]
    project.write({"include/value.h": "#define VALUE 1\n" + helper})
    assert project.compile(*command, CUDAENV_COMPILE_IR=ir) == "miss"
    project.write({"include/value.h": "#define VALUE 1\n", "src/a.cu": helper + KERNEL})
    assert project.check(*command, CUDAENV_COMPILE_IR=ir) == "error"


def test_flags_that_leave_the_tokens_alone_are_part_of_the_key(project):
    project.write(
        {"src/a.cu": "__global__ void k(float *x) { *x /= 3; }\nint f(int x) { return x * 8; }"}
    )
    project.compile(*COMMAND)
    for flags in (["--use_fast_math"], ["-Xptxas=-O0"], ["-Xcompiler=-fPIC,-O2"], ["-G"]):
        assert project.check(*COMMAND, *flags) in ("miss", "steps")
    assert project.check("-ptx", "src/a.cu", "-o", "a.o") == "miss"


def test_a_dependency_file_is_written_for_this_call(project):
    project.compile(*COMMAND, "-MD", "-MT", "one")
    assert project.check(*COMMAND[:-1], "b.o", "-MD", "-MT", "two", "-MF", "c.d", "-MP") == "direct"


def test_a_search_path_from_the_environment_is_part_of_the_key(project):
    project.write({"other/value.h": TWO})
    project.compile(*COMMAND[1:], CPATH="include")
    assert project.check(*COMMAND[1:], CPATH="other") == "miss"


def test_another_host_compiler_behind_the_same_command_is_seen(project):
    project.compile(*COMMAND)
    project.cudaenv.add_program("gcc", 'exec /usr/bin/gcc "$@" $MORE')
    assert project.check(*COMMAND) == "steps"
    assert project.compile(*COMMAND) == "tokens"
    assert project.check(*COMMAND, MORE="-O2") in ("steps", "miss")


def test_ccache_before_the_host_compiler_costs_no_direct_hit(project):
    (project.cudaenv.bin / "gcc").symlink_to(shutil.which("ccache"))
    assert [project.compile(*COMMAND), project.compile(*COMMAND)] == ["miss", "direct"]


def test_a_changed_tool_is_seen(project, tmp_path):
    toolkit = moved_toolkit(project.nvcc.parents[1], tmp_path / "toolkit")
    project.nvcc = toolkit / "bin/nvcc"
    project.compile(*COMMAND)
    ptxas = toolkit / "bin/ptxas"
    real = ptxas.rename(toolkit / "bin/ptxas-real")
    ptxas.write_text(f'#!/bin/sh\nexec {real} -O0 "$@"\n')
    ptxas.chmod(0o755)
    assert project.check(*COMMAND) == "miss"


@pytest.mark.parametrize("flag", ["-arch=native", "-Xcompiler=-march=native"])
def test_native_is_never_taken_for_a_name(project, flag):
    project.compile(*COMMAND, flag)
    assert project.check(*COMMAND, flag) == "tokens"


def stored_files(project):
    return [path for path in (project.cudaenv.home / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"123456789"])
def test_damaged_results_give_a_recompile(project, damage):
    project.compile(*COMMAND)
    for path in stored_files(project):
        content = damage(path.read_bytes())
        path.unlink()
        path.write_bytes(content if "stats" not in path.name else b"")
    assert project.check(*COMMAND) == "miss"
    assert project.compile(*COMMAND) == "direct"


@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_a_fault_at_any_write_gives_a_right_object_or_none(project, fault_library, kind):
    command = ["-Iinclude", "-cubin", "src/a.cu"]
    assert project.check(*command) == "miss"
    output, expected = project.folder / "a.cubin", project.seen["a.cubin"]
    arguments = ["compile", project.nvcc, *project.flags, *command]
    options = {"before": output.unlink, "FAULT_PROGRAM": project.cudaenv.program.name}
    for ran in project.cudaenv.each_fault(fault_library, kind, *arguments, **options):
        assert ran.returncode or output.read_bytes() == expected
        assert {path.name for path in project.folder.iterdir()} <= {"src", "include", "a.cubin"}
        project.cudaenv(*arguments)
        assert output.read_bytes() == expected


@pytest.mark.parametrize("failure", ["kill -ABRT $$", "echo No space left on device >&2; exit 1"])
def test_a_step_that_dies_gives_a_recompile(project, failure):
    once = f'case "$*" in *" -c "*) if mkdir failed 2>/dev/null; then {failure}; fi;; esac'
    project.cudaenv.add_program("gcc", f'{once}\nexec /usr/bin/gcc "$@"')
    assert project.compile(*COMMAND).startswith("a step that")
    assert (project.folder / "a.o").exists()
    assert project.check(*COMMAND) == "steps"


def test_verification_fails_on_a_difference(project):
    """This ptxas reads a variable, which no key can know of."""
    toolkit = moved_toolkit(project.nvcc.parents[1], project.cudaenv.folder / "toolkit")
    real = (toolkit / "bin/ptxas").rename(toolkit / "bin/ptxas-real")
    (toolkit / "bin/ptxas").symlink_to(project.cudaenv.add_program("p", f'exec {real} $MORE "$@"'))
    project.nvcc = toolkit / "bin/nvcc"
    project.compile(*COMMAND)
    (project.folder / "a.o").unlink()
    said = finish(project.start(*COMMAND, MORE="-O0", CUDAENV_COMPILE_VERIFY="1"), 1).stderr
    assert "differs from a fresh compile" in said
    assert sorted(path.name for path in project.folder.glob("a.*")) == ["a.o.cached", "a.o.fresh"]
    assert project.cudaenv.json("cache", "stats")["differences"] == 1


def random_sources(state):
    comment = "// A comment\n" * state["comments"]
    source = f"""{comment}#include "value.h"
__global__ void kernel(float *x) {{ *x = *x / VALUE + {state["device"]}; {state["statement"]} }}
void launch(float *x) {{ kernel<<<{state["host"]}, 1>>>(x); }}
{state["extra"]}
"""
    header = f"{comment}#define VALUE {state['value']}\n"
    return {"src/a.cu": source, "include/value.h": header}


CHOICES = {
    "comments": [0, 1, 2],
    "device": [1, 2],
    "host": [1, 2],
    "value": [3, 5, "__LINE__", "__builtin_LINE()"],
    "statement": ["", "int unused;", "x[1] = sizeof __FILE__;"],
    "extra": ["", "const char *file = __FILE__;", "inline __device__ int unused() { return 1; }"],
    "flags": [[], ["-O2"], ["--use_fast_math"], ["-lineinfo"], ["-DUNUSED"], TWO_TARGETS],
    "shadow": [False, False, True],
    "place": ["one", "two", "a longer name"],
}


@pytest.mark.parametrize("seed, headers", [(1, "real"), (2, "stand-in")])
def test_random_edits_flags_and_moves_always_give_nvccs_result(
    project, stand_ins, tmp_path, seed, headers
):
    if headers == "real":
        project.flags.remove(stand_ins)
    generator = random.Random(seed)
    state = {name: values[0] for name, values in CHOICES.items()}
    outcomes = set()
    for _ in range(int(os.environ.get("COMPILE_ROUNDS", "15"))):
        project.folder = root = tmp_path / state["place"]
        shutil.rmtree(root, ignore_errors=True)
        project.write(
            random_sources(state) | {"src/value.h": TWO}
            if state["shadow"]
            else random_sources(state)
        )
        command = [f"-I{root}/include", "-MD", "-c", root / "src/a.cu", *state["flags"]]
        outcomes.add(project.check(*command, CUDAENV_COMPILE_IR="always"))
        name = generator.choice(list(CHOICES))
        state[name] = generator.choice(CHOICES[name])
    assert {"direct", "miss"} < outcomes <= {"direct", "tokens", "device_ir", "steps", "miss"}


def test_pragma_once_takes_equal_headers_of_one_second_for_one_file(project):
    kernel = '__global__ void k(int *x) { *x = 0\n#include "a.h"\n#include "b.h"\n; }'
    header = "#pragma once\n+ 1\n"
    project.write({"src/a.cu": kernel, "include/a.h": header, "include/b.h": header})
    os.utime(project.folder / "include/a.h", (1000, 1000))
    objects = set()
    for second in (1000, 2000, 1000):
        os.utime(project.folder / "include/b.h", (second, second))
        project.check(*COMMAND)
        objects.add(project.seen["a.o"])
    assert len(objects) == 2
