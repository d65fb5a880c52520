"""The options that builds pass are cached, and give what nvcc gives."""

import os
import re

import pytest

from tests.compile.conftest import project_with
from tests.compile.project import COMMAND, KERNEL, PTX, moved_toolkit
from tests.support.program import finish

FORWARD = "-forward-unknown-to-host-compiler"
# The options of each kind go together in one compile.
ORDINARY = {
    "nvcc": """--jobserver --m64 --no-align-double -nodlink -Xarchive=x -arbin=/usr/bin/ar -pg
        -run-args=x --use-local-env -aug-hls -Wconversion""",
    "host": """-s -static -static-libstdc++ -pie -libverbs -fuse-ld=gold -fno-profile-arcs
        -frandom-seed=out/a.o -finput-charset=UTF-8 -Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3
        -Wa,--noexecstack,--compress-debug-sections -Wstrict-prototypes -no-canonical-prefixes
        -Xcompiler=--param,ssp-buffer-size=4 -Xcompiler=-L,/none,-lm,-Xlinker,-zdefs,-z,now""",
    "tools": """-Xptxas=--preserve-relocs,--return-at-end,--sp-bounds-check,-lineinfo
        -Xptxas=--split-compile=2,--override-directive-values,--dont-merge-basicblocks
        -Xcudafe=--pending_instantiations=300,--brief_diagnostics,--error_limit=9""",
}
RARE = """-r -lto -concat -simt-only --utf-8 -prune -Xnvprune=-v -Xtileiras=-O3 -hls=use-lcs -p
    -safety-compat -skip-ptx-semantics-check -fmax-errors=3 -fdevice-sanitize=memcheck --Wconversion
    --sanitize=memcheck -stdlib=libstdc++
    -force-cl-env-setup -nostdlib -no-pie -Xptxas=-g -Xptxas=-ewp -Xfatbin=-g
    -Xptxas=-pic=false -Xptxas=-opt-fp-atomics -Xptxas=-e=_Z6kernelPi -Xptxas=-sanitize=memcheck
    -Xptxas=-func-maxrregcount=32 -Xptxas=-make-errors-visible-at-exit -Xfatbin=-no-asm -Xcicc=-g
    -Xptxas=-legacy-bar-warp-wide-behavior -Xptxas=-g-tmem-access-check -Xptxas=-jobserver
    -Xcudafe=--remarks,--no_wrap_diagnostics -Xcompiler=--std=c++17 -Wa,--fatal-warnings""".split()
PHASES = {
    "ltoir": "-ltoir -dlto -arch=sm_80",
    "optix-ir": "-optix-ir",
    "odir": "-ptx -odir out/ -MD",
    "odir and names": "-c --output-directory=out -o b.o -MMD -MT /c",
}
RARE_PHASES = ["-cubin -astoolspatch", "-dc -dlto -gen-opt-lto", "-c -jobserver -split-compile=2"]
SOURCE = ["-Iinclude", "src/a.cu"]
WARNING = "__global__ void warns() { int unused; }\n"


@pytest.fixture
def project(project, stand_ins):
    project.flags.append(stand_ins)
    (project.folder / "out").mkdir()
    return project


def check_miss_and_hit(project, *arguments, **variables):
    assert project.check(*arguments, **variables) == "miss"
    assert project.seen["status"] == 0 and len(project.seen) > 3
    again = project.outputs_of(lambda: finish(project.start(*arguments, **variables)))
    assert (project.outcome(), again) == ("direct", project.seen)


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_options(project, kind):
    check_miss_and_hit(project, FORWARD, *COMMAND, *ORDINARY[kind].split())


@pytest.mark.parametrize("phase", PHASES)
def test_kinds_and_places_of_output(project, phase):
    check_miss_and_hit(project, *SOURCE, *PHASES[phase].split())


@pytest.mark.skipif(
    not os.environ.get("COMPILE_EACH_OPTION"),
    reason="it takes minutes; COMPILE_EACH_OPTION=1 asks for it",
)
@pytest.mark.parametrize("release", ["12.2", "13.0", "13.5"])
@pytest.mark.parametrize(
    "options",
    [f"-c {each}" for each in [*ORDINARY.values(), *RARE]] + [*PHASES.values(), *RARE_PHASES],
    ids=lambda options: options[:40],
)
def test_each_option_with_each_release(tmp_path, stand_ins, release, options):
    project = project_with(release, tmp_path)
    project.flags += [stand_ins, FORWARD, "-arch=sm_80"]
    (project.folder / "out").mkdir()
    arguments = [*SOURCE, *options.replace("-arch=sm_80", "").split()]
    if project.plain(*arguments).returncode:
        pytest.skip(f"nvcc {release} refuses it")
    check_miss_and_hit(project, *arguments)
    project.write({"src/a.cu": "\n\n" + KERNEL})
    assert project.check(*arguments) in ("tokens", "steps", "miss")


@pytest.mark.parametrize("options", ["-g3", "-flto=auto,-ffat-lto-objects,-frandom-seed=1"])
def test_host_options_that_record_positions_and_macros(project, options):
    """These objects name the temporary folder, so nvcc is given the one that the cache used."""
    log = project.cudaenv.folder / "log"
    project.cudaenv.add_program("gcc", f'echo "$@" >{log}; exec /usr/bin/gcc "$@"')
    command = [*COMMAND, f"-Xcompiler={options}"]
    objects = set()
    for text in ("#define VALUE 1\n", "#define VALUE 1\n#define UNUSED\n"):
        project.write({"include/value.h": text, "src/a.cu": text.count("\n") * "\n" + KERNEL})
        ours = project.outputs_of(lambda: finish(project.start(*command)))
        assert project.outcome() in ("miss", "steps")
        os.mkdir(kept := re.search(r"-fdebug-prefix-map=(\S+)=/tmp", log.read_text())[1])
        plain = [project.nvcc, *project.flags, *command, "--keep", "--keep-dir", kept]
        plain.append(f"-Xcompiler=-fdebug-prefix-map={kept}=/tmp")
        assert ours == project.outputs_of(lambda: finish(project.cudaenv.spawn(plain)))
        assert ours == project.outputs_of(lambda: finish(project.start(*command)))
        assert project.outcome() == "tokens"
        objects.add(ours["a.o"])
    assert len(objects) == 2


def test_a_header_that_is_forced_on_the_host_compiler(project):
    """Only the last step sees what is outside __CUDACC__."""
    command = [*COMMAND, "-Xcompiler=-include,fix.h", "-MD"]
    only_last = '#if !defined __CUDACC__\n#include "more.h"\n#if __has_include("flag.h")\n'
    only_last += "#define launch flagged\n#endif\n#endif\n"
    project.write({"fix.h": only_last, "include/more.h": "int one = 1;\n"})
    check_miss_and_hit(project, *command)
    for edit in ({"include/more.h": "int one = 2;\n"}, {"more.h": ""}, {"flag.h": ""}):
        before = project.seen["a.o"]
        project.write(edit)
        assert project.check(*command) == "steps" and project.seen["a.o"] != before
    project.write({"fix.h.gch": ""})
    assert project.compile(*command, "-DOTHER") == "a precompiled header"


def test_a_forced_header_never_brings_another_checkouts_path(project):
    project.write({"include/fix.h": "#ifndef __CUDACC__\nconst char *here = __FILE__;\n#endif\n"})
    command = [f"-I{project.folder}/include", *COMMAND[1:], "-Xcompiler=-include,fix.h"]
    assert project.compile(*command) == "a path in a header that is forced on the host compiler"


def test_a_file_in_cpath_costs_only_the_host_compilers_warnings(project):
    check_miss_and_hit(project, *PTX, CPATH="src/a.cu")
    assert "not a directory" in project.seen["stderr"]


def check_several(project, *arguments):
    """Returns the counts of direct hits, misses, errors and calls of plain nvcc."""
    ours = project.outputs_of(lambda: finish(project.start(*arguments), None))
    stats = project.cudaenv.json("cache", "stats", "--zero")
    project.seen = project.outputs_of(lambda: project.plain(*arguments))
    assert ours == project.seen
    return stats["hits"]["direct"], stats["misses"], stats["errors"], stats["passed_through"]


def test_several_sources_are_compiles_of_their_own(project):
    command = [
        "-ptx",
        "-MD",
        "-G",
        "-lineinfo",
        "src/a.cu",
        "-Iinclude",
        "b.cu",
        "c.cu",
        "-odir=out",
    ]
    project.write({"b.cu": WARNING, "c.cu": "\n" + WARNING})
    assert check_several(project, *command) == (0, 3, 0, 0)
    assert project.seen["stderr"].count("nvcc warning") == 1
    project.write({"b.cu": "int broken = ;\n"})
    assert check_several(project, *command) == (1, 0, 1, 0)
    assert project.seen["status"] and "out/c.ptx" not in project.seen
    project.write({"b.cu": 'void f() { asm(".incbin \\"b.cu\\""); }\n'})
    assert check_several(project, *command) == (2, 0, 0, 1)


@pytest.mark.parametrize("more", ["c.cu -o x.ptx", "a.cu", "c.cu -t2"])
def test_several_sources_that_depend_on_each_other_go_to_nvcc(project, more):
    project.write({"a.cu": "", "c.cu": ""})
    assert check_several(project, *PTX, *more.split()) == (0, 0, 0, 1)


def test_nvcc_may_have_another_name(project, tmp_path):
    real = moved_toolkit(project.nvcc.parents[1], tmp_path / "cuda") / "bin/nvcc.real"
    project.nvcc = real.with_name("nvcc").rename(real)
    check_miss_and_hit(project, *PTX)
    project.cudaenv.add_program("nvcc-13.2", f'exec {real.with_name("nvcc")} "$@"')
    real.rename(real.with_name("nvcc"))
    project.nvcc = project.cudaenv.bin / "nvcc-13.2"
    assert project.check(*PTX) == "tokens"
    project.nvcc = project.nvcc.rename(project.nvcc.with_name("nvcc_wrapper"))
    assert project.compile(*PTX) == "a program that is not named nvcc"
