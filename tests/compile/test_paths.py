"""Paths and positions: what another checkout reuses, and that it gets what nvcc would give it."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.compile.project import moved_toolkit

SHARE = {"CUDAENV_COMPILE_SHARE_PATHS": "1"}
IR = {"CUDAENV_COMPILE_IR": "always"}
HEADER = """#pragma once
namespace { __device__ int total; __device__ inline int twice(int x) { return 2 * x + total; } }
__device__ inline void fail(const char *file, int line) { printf("%s:%d", file, line); (void)file; }
"""
KERNEL = """#include "checks.h"
__global__ void kernel(int *x) { *x = twice(*x); }
void launch(int *x) { kernel<<<1, 1>>>(x); }
"""
REPORTS = """__global__ void reports(int *x) {
    assert(x);
    if (*x) fail(__FILE__, __LINE__);
    printf("at "
           __FILE__ ": %d", *x);
}
"""
IN_HOST = "const char *name() { return __FILE__; }\n"
POSITION = """struct Place {
    int line;
    const char *file;
    __host__ __device__ static constexpr Place here(int line = __builtin_LINE(),
        const char *file = __builtin_FILE()) { return {line, file}; }
};
"""
LENGTH = "__host__ __device__ constexpr int length(const char *s) { return *s ? 1 + length(s + 1) : 0; }\n"  # noqa: E501
SIZED = "template <int N> __global__ void sized(int *x) { *x = N; }\n"


@pytest.fixture
def checkouts(project, tmp_path, stand_ins):
    """Makes two checkouts whose paths differ in length."""

    def make(text, folders=("one", "the other")):
        project.flags = [stand_ins, "-Wno-deprecated-gpu-targets"]
        project.write({"src/a.cu": KERNEL + text, "include/checks.h": HEADER})
        return [project.copy_to(tmp_path / name) for name in folders]

    return make


def command(project, *flags):
    return [*flags, f"-I{project.folder}/include", "-c", project.folder / "src/a.cu", "-o", "a.o"]


def ran(project, *flags, **variables):
    """The names of the device steps that a compile runs."""
    project.compile(*command(project, *flags), options=["-v"], **variables)
    return re.findall(r"^Ran (cicc|ptxas)", project.last.stderr, re.M)


def device_code(content, folder):
    (folder / "whole").write_bytes(content)
    objcopy = ["objcopy", "-Obinary", "-j.nv_fatbin", "-j__nv_relfatbin", "whole", "part"]
    subprocess.run(objcopy, cwd=folder, check=True)
    part = (folder / "part").read_bytes()
    assert part
    return part


@pytest.mark.parametrize("flag", ["-rdc=false", "-rdc=true", "-g"])
def test_file_is_relative_in_device_code_and_nvccs_in_host_code(checkouts, tmp_path, flag):
    first, second = checkouts(REPORTS + IN_HOST)
    assert ran(first, flag) == ["cicc", "ptxas"]
    assert ran(second, flag) == []
    ours = (second.folder / "a.o").read_bytes()
    assert bytes(second.folder / "src/a.cu") in ours and bytes(first.folder) not in ours
    second.plain(*command(second, flag, f'-Xcompiler="-fmacro-prefix-map={second.folder}/src=."'))
    assert device_code(ours, tmp_path) == device_code(
        (second.folder / "a.o").read_bytes(), tmp_path
    )


def test_the_assert_of_a_new_c_library_is_like_the_old_one(checkouts):
    text = "#undef assert\n#define assert(c) ((c) ? void(0) : __assert_fail(#c, "
    text += "__builtin_FILE (), __builtin_LINE (), __extension__ __PRETTY_FUNCTION__))\n"
    text += (
        "void in_host(int x) { assert(x &&\n x > 1); }\n__global__ void f(int x) { assert(x); }\n"
    )
    first, second = checkouts(text)
    assert ran(first) == ["cicc", "ptxas"]
    assert ran(second) == []
    relative = ["-Iinclude", "-c", "src/a.cu", "-o", "a.o"]
    first.check(*relative)
    first.check_edit({"src/a.cu": "\n" + KERNEL + text}, *relative)


def test_a_call_of_what_another_source_defines_is_harmless_only_where_it_is_dropped(checkouts):
    text = "__device__ void elsewhere(const char *);\n"
    first, second = checkouts(
        text + "__global__ void f(int x) { if (x * 0) elsewhere(__FILE__); }\n"
    )
    assert ran(first) == ["cicc", "ptxas"]
    assert ran(second) == []
    second.write({"src/a.cu": KERNEL + text + "__global__ void f() { elsewhere(__FILE__); }\n"})
    second.check(*command(second, "-dc"))


DISAGREEMENTS = {
    "a kernel's name": SIZED + "void f(int *x) { sized<sizeof(__FILE__)><<<1, 1>>>(x); }",
    "a constant": LENGTH + SIZED + "void f(int *x) { sized<length(__FILE__)><<<1, 1>>>(x); }",
    "a variable's size": "__device__ char name[] = __FILE__;",
    "a parameter's size": "struct S { char c[sizeof __FILE__]; }; __global__ void f(S, int) {}",
    "a deduced size": SIZED
    + "template <int N> void g(const char (&)[N]) { sized<N><<<1, 1>>>(0); }\n"
    "void f() { g(__FILE__); }",
    "a deduced type": "template <class T> __global__ void typed() {}\n"
    "template <class T> void g(T &) { typed<T><<<1, 1>>>(); } void f() { g(__FILE__); }",
    "a value at run time": LENGTH + "__global__ void f(int *x) { *x = length(__FILE__); }",
    "an offset": "__global__ void f() { fail((__FILE__) + 12, 1); }",
    "a value through a pointer": "__device__ void g(int *n, const char *s) { while (*s++) ++*n; }\n"
    "__global__ void f(int *x) { g(x, __FILE__); }",
    "an offset further down": '__device__ void h(const char *s) { printf("%s", 12 + s); }\n'
    "__device__ void g(int, const char *s) { h(s); } __global__ void f() { g(1, __FILE__); }",
    "a character": "__device__ void g(const char *s) { fail(s, s[11]); }\n"
    "__global__ void f() { g(__FILE__); }",
    "a returned pointer": "__device__ const char *g(const char *s) { return s; }\n"
    "__global__ void f() { fail(g(__FILE__) + 3, 1); }",
    "a call through a pointer": "__global__ void f(void (**g)(const char *)) { (*g)(__FILE__); }",
    "a stored pointer": "__global__ void f(const char **x) { *x = __FILE__; }",
    "a line": POSITION + "__global__ void f(int *x) { *x = Place::here().line; }",
    "a file": POSITION + "__global__ void f() { fail(Place::here().file, 1); }",
    "a constant line": POSITION + SIZED + "void f() { sized<Place::here().line><<<1, 1>>>(0); }",
}


@pytest.mark.parametrize("text", DISAGREEMENTS.values(), ids=DISAGREEMENTS)
def test_device_code_that_depends_on_its_path_or_line_gets_nvccs(checkouts, text):
    first, second = checkouts(text + "\n")
    first.compile(*command(first), **IR)
    second.check(*command(second), **IR)
    if "().line" in text:
        second.check_edit({"src/a.cu": "\n" + KERNEL + text + "\n"}, *command(second), **IR)


def test_a_position_that_only_host_code_asks_for_spares_the_device_steps(checkouts):
    text = POSITION + "Place f(Place source_location) { return Place::here(); }\n"
    first, second = checkouts(text)
    first.compile(*command(first))
    assert second.check(*command(second)) == "steps"
    second.check_edit({"src/a.cu": "\n" + KERNEL + text}, *command(second))
    assert {step["name"] for step in second.logged["steps"] if step["reused"]} >= {"cicc", "ptxas"}
    elsewhere = second.copy_to(second.folder / "build")
    assert elsewhere.compile(*command(second)) == "direct"


def test_source_location_in_device_code_counts(project, tmp_path):
    text = "#include <cuda/std/source_location>\nusing namespace cuda::std;\n"
    text += "typedef source_location Place;\n"
    text += "__global__ void f(int *x) { *x = Place::current().line(); }\n"
    project.write({"src/a.cu": text})
    project.check_edit({"src/a.cu": "\n" + text}, *command(project, "-std=c++20"))


@pytest.mark.parametrize("flags", ["-lineinfo", "-lineinfo -g -dc"])
def test_line_information_is_nvccs_without_a_run_of_cicc(each_project, stand_ins, tmp_path, flags):
    """The header is found by a relative path, from a working folder that is reached by a link."""
    each_project.flags = [stand_ins, "-Wno-deprecated-gpu-targets"]
    each_project.write({"src/a.cu": KERNEL + "__global__ void warns() { int unused; }\n"})
    each_project.write({"include/checks.h": HEADER})
    each_project = each_project.copy_to(tmp_path / "zoë")
    other = each_project.copy_to(tmp_path / "josé")
    (tmp_path / "link").symlink_to(other.folder)
    for each, folder in ((each_project, each_project.folder), (other, tmp_path / "link")):
        words = [*flags.split(), "-Iinclude", "-c", each.folder / "src/a.cu", "-o", "a.o"]
        ours = each.outputs_of(lambda: each.compile(*words, PWD=folder) and each.last)
        theirs = each.outputs_of(lambda: each.plain(*words, PWD=folder))
        assert ours["stderr"] == theirs["stderr"] != ""
        assert device_code(ours["a.o"], tmp_path) == device_code(theirs["a.o"], tmp_path)
        assert "-g" in flags or ours == theirs
    assert bytes(each_project.folder) not in ours["a.o"]
    assert "cicc" not in {step["name"] for step in other.logged["steps"] if not step["reused"]}


def test_with_line_information_the_ir_hits_only_while_the_kernels_stay_on_their_lines(checkouts):
    first, second = checkouts("")
    first.compile(*command(first, "-lineinfo"), **IR)
    host = "inline int host() { return 1; }\n"
    second.write({"include/checks.h": HEADER + host})
    assert second.check(*command(second, "-lineinfo"), **IR) == "device_ir"
    second.write({"include/checks.h": HEADER + host + "// A comment\n"})
    assert second.check(*command(second, "-lineinfo"), **IR) == "steps"
    for text in (host + HEADER, "\n\n" + HEADER, HEADER.replace("{ return", "{ ; return")):
        second.write({"include/checks.h": text})
        assert second.check(*command(second, "-lineinfo"), **IR) == "miss"


def test_the_ir_hits_in_another_checkout_after_host_code_before_the_device_code(checkouts):
    """The front end names the loop's variable after its line in the preprocessed file."""
    text = "struct T { int a; __device__ T() : a(1) {} };\n"
    text += "__global__ void f(int *x) {\n T t;\n for (int i = 0; i < *x; i++) {\n"
    text += " __shared__ int s[4];\n const int k[] = {i, 2};\n x[i] = s[k[*x]] + t.a; }\n}\n"
    first, second = checkouts(text + REPORTS.split("\n")[0] + "}\n")
    first.compile(*command(first), **IR)
    host = "inline int host(int x)\n{\n    return x;\n}\n"
    second.write({"include/checks.h": host + HEADER})
    assert second.check(*command(second), **IR) == "device_ir"


@pytest.mark.parametrize("flags", ["", "-g -lineinfo", "-dc"])
def test_with_shared_paths_another_checkout_is_a_direct_hit(checkouts, tmp_path, flags):
    text = REPORTS + IN_HOST + POSITION + "Place f() { return Place::here(); }\n"
    first, second = checkouts(text + "namespace { __global__ void hidden() {} }\n")
    for each in (first, second):
        each.write({"CMakeLists.txt": ""})
    second.nvcc = moved_toolkit(first.nvcc.parents[1], tmp_path / "toolkit") / "bin/nvcc"
    words = ["-w", "--no-compress", *flags.split()]
    first.compile(*command(first, *words), **SHARE)
    verify = {"CUDAENV_COMPILE_VERIFY": "1"}
    assert second.compile(*command(second, *words), **SHARE, **verify) == "direct"
    assert (second.stats["verified"], second.stats["seconds_saved"]) == (1, 0)
    assert bytes(tmp_path) not in (second.folder / "a.o").read_bytes()


@pytest.mark.parametrize("flag", ["-G", "-Xcompiler=-fsanitize=undefined", "-Xcompiler=-g,-gz"])
def test_shared_paths_never_give_another_checkouts(checkouts, flag):
    first, second = checkouts("int add(int a, int b) { return a + b; }\n")
    first.compile(*command(first, flag), **SHARE)
    assert second.compile(*command(second, flag), **SHARE) in ("miss", "steps")


@pytest.mark.parametrize("mark", ["README", "CMakeLists.txt"])
def test_with_shared_paths_two_folders_of_one_project_export_two_ids(checkouts, tmp_path, mark):
    both = checkouts("", ["project/x", "project/y"])
    (tmp_path / "project" / mark).touch()
    for each in both:
        each.write(
            {mark: "", "src/a.cu": "namespace { __global__ void k() {} void *p = (void *)k; }"}
        )
        each.compile(*command(each, "-w"), **SHARE)
    objects = [each.folder / "a.o" for each in both]
    subprocess.run(["ld", "-r", *objects, "-o", tmp_path / "both.o"], check=True)


def test_pip_gets_a_direct_hit_with_positions_and_a_stringized_file(checkouts, tmp_path):
    text = "#define TEXT(x) #x\n#define QUOTED(x) TEXT(x)\n" + POSITION
    text += 'const char *f() { return "at " QUOTED(__FILE__); }\n'
    text += "Place g() { return Place::here(); }\nnamespace { __global__ void hidden() {} }\n"
    folders = [Path(tempfile.mkdtemp(prefix="pip-install-", dir=tmp_path / "tmp")) for _ in "12"]
    first, second = checkouts(text, [each / f"demo_{each.name[-8:]}" for each in folders])
    first.compile(*command(first, "-w"))
    assert second.compile(*command(second, "-w")) == "direct"
    content = (second.folder / "a.o").read_bytes()
    assert b'at "./a.cu"' in content and bytes(tmp_path) not in content


@pytest.mark.parametrize("flag", ["-rdc=true", "-lineinfo"])
def test_only_templates_get_a_new_id_and_the_same_device_code(checkouts, flag):
    """Without an external symbol, nvcc makes the id up."""
    text = (
        "namespace { __device__ int total; }\ntemplate <class T> __global__ void f() { total++; }\n"
    )
    first, second = checkouts("")
    ids = []
    for each in (first, second):
        each.write({"src/a.cu": text + "template __global__ void f<int>();\n"})
        steps = ran(each, flag, CUDAENV_COMPILE_VERIFY="1")
        found = re.findall(
            rb"_[0-9a-f]{8}_4_a_cu_[0-9a-f]{8}_\d{7}", (each.folder / "a.o").read_bytes()
        )
        ids.append(set(found))
    assert second.stats["verified"] == 1 and len(steps) == 2 + (flag == "-lineinfo")
    assert len(ids[0]) == len(ids[1]) == 1 and ids[0] != ids[1]
