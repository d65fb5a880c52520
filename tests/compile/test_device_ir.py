"""Chosen edits to device code, for each release that may use the IR layer.

Every edit below must reach the object. One that the key did not show would give a stale hit.
The real headers make a compile ten times dearer, so all the tests have them only for a release that
COMPILE_RELEASES names.
"""

import os
import re

import pytest

from tests.compile.conftest import project_with
from tests.support.program import ROOT

PROVED = re.findall(
    r"\d+\.\d+", re.search("proved.*", (ROOT / "src/compile/nvcc/device_ir.c").read_text())[0]
)
LOOP = "for (int i = 0; i < n; i++) x[i] = x[i] * 5 + 2;"
NAN = 'K k(int *x, int v) { float f = «¦-»__builtin_nanf(""); if (v != *(int *)&f) %s; *x = v; }'
# «before¦after» marks the edit, K stands for "__global__ void" and D for "__device__".
EDITS = {
    "last bit of a constant": "K k(float *x) { *x = «0x1.000002p0f¦0x1.000004p0f»; }",
    "unrolling": "constexpr int u = «1¦4»; K k(float *x, int n) {\n#pragma unroll u\n" + LOOP + "}",
    "launch bounds": "__launch_bounds__(64, «2¦3») K k(int *x) { *x = 0; }",
    "cluster size": "__cluster_dims__(1, «2¦4», 1) K k(int *x) { *x = 0; }",
    "inlining": "«¦__noinline__» D int f(int *x) { return *x + 7; } K k(int *x) { *x = f(x); }",
    "aliasing": "K k(int *«¦__restrict__» x, const int *«¦__restrict__» y) { *x = *y; x[1] = *y; }",
    "alignment": "struct alignas(«4¦8») P { int a, b; }; K k(P *x) { x[2] = x[3]; }",
    "packing": "#pragma pack(«2¦8»)\nstruct P { short a; long b; }; K k(P *x) { x->b = 9; }",
    "assembly": 'K k(int *x) { int c; asm «¦volatile»("mov.u32 %0, %%clock;" : "=r"(c)); *x = 0; }',
    "constant memory": "__constant__ int table[] = {4, «5¦6»}; K k(int *x) { *x = table[*x]; }",
    "assumption": "K k(int *x) { int v = *x; __builtin_assume(v >= «0¦-5»); *x = v % 8; }",
    "grid constant": "struct P { int a[9]; }; __noinline__ D int f(const P *p, int i) "
    "{ return p->a[i]; } K k(«¦__grid_constant__» const P p, int *x) { *x = f(&p, *x); }",
    "extended lambda": "template <class F> K k(F f, int *x) { *x = f(); } "
    "void go(int *x) { k<<<1, 1>>>([] D() { return «1¦2»; }, x); }",
    "instance made by host code": "template <int N> K k(int *x) { *x = N; } "
    "void go(int *x) { k<«1¦2»><<<1, 1>>>(x); }",
}
DROPPED = [
    "K k(int *x, int n) { if (n > «3¦100») __builtin_unreachable(); *x = n > 5 ? 111 : 222; }",
    NAN % "__builtin_unreachable()",
    NAN % "__builtin_assume(0)",
    "K k(int *x, int v, int w) { int n = 1; if (w) «¦[[likely]]» n = w * w * w / 7; "
    "else n = v / 9; if (v != n) __builtin_unreachable(); *x = v; }",
]
COMMAND = ["-arch=sm_90", "-std=c++20", "--extended-lambda", "-w", "src/a.cu"]
IR = {"CUDAENV_COMPILE_IR": "always"}


def choose(text, side):
    return re.sub("«(.*?)¦(.*?)»", lambda match: match[side], text, flags=re.S)


def source(text, side):
    text = choose(text, side)
    text = re.sub(r"\bD\b", "__device__", re.sub(r"\bK\b", "__global__ void", text))
    return {"src/a.cu": f"int first() {{ return 0; }}\n{text}\n"}


@pytest.fixture(params=os.environ.get("COMPILE_RELEASES", " ".join(PROVED)).split())
def real_project(request, tmp_path):
    return project_with(request.param, tmp_path)


@pytest.fixture
def project(real_project, stand_ins):
    if "COMPILE_RELEASES" not in os.environ:
        real_project.flags.append(stand_ins)
    return real_project


def test_every_device_edit_changes_the_ir(project):
    """A miss means that ptxas ran too, so the edit did change the PTX."""
    parts = [
        f"namespace n{i} {{\n{text}\n}}\n#pragma pack()" for i, text in enumerate(EDITS.values())
    ]
    for count, name in enumerate(["none", *EDITS]):
        edited = "\n".join(choose(part, 2) for part in parts[:count])
        project.write(source("\n".join([edited, *parts[count:]]), 1))
        assert project.compile("-c", *COMMAND, **IR) == "miss", name


def test_what_both_the_ir_and_the_listing_could_drop_is_seen(project):
    for text in DROPPED:
        project.write(source(text, 1))
        project.compile("-c", *COMMAND, **IR)
        project.write(source(text, 2))
        project.check("-c", *COMMAND, **IR)


def test_a_host_edit_hits_and_gives_nvccs_object_and_warnings(real_project):
    project = real_project
    text = """«¦static int early(int a) { for (int i = 0; i < 3; i++) a += i; return a; }
    inline D int never_called() { return 3; }
    »namespace { K k(float *x, int n) { __shared__ float s[4]; int unused; s[n] = 1; %s *x = *s; } }
    void go(float *x) { k<<<«first()¦early(2)», 1>>>(x, 4); }"""
    command = ["-c", *(word for word in COMMAND if word != "-w")]
    project.write(source(text % LOOP, 1))
    project.compile(*command, **IR)
    project.write(source(text % LOOP, 2))
    assert project.check(*command, **IR) == "device_ir"
    assert "a.cu(4): warning" in project.seen["stderr"]


def test_a_comment_that_grows_beside_a_host_edit_keeps_the_hit(project):
    """The preprocessor writes a marker in place of eight or more empty lines."""
    text = "int host = «1¦2»;\n«¦" + "// A comment\n" * 9 + "»"
    text += "K k(int *x) { int a[3] = {x[0], x[1], x[2]}; *x = a[x[3]]; }"
    project.write(source(text, 1))
    project.compile("-c", *COMMAND, **IR)
    project.write(source(text, 2))
    assert project.check("-c", *COMMAND, **IR) == "device_ir"


def test_a_hit_on_code_without_warnings_runs_the_front_end_once(project):
    """Renumbering must not bring warnings of its own, which would cost a second run."""
    text = "«¦int other() { return 1; }\n»K k(int *x) { if (*x) __builtin_unreachable(); ++*x; }"
    command = ["-c", *(word for word in COMMAND if word != "-w")]
    project.write(source(text, 1))
    project.compile(*command, **IR)
    project.write(source(text, 2))
    assert project.compile(*command, options=["-v"], **IR) == "device_ir"
    assert project.last.stderr.count("Ran cicc") == 1
