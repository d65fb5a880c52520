"""A build that calls the toolkit's nvcc by its path still reuses the device steps."""

import pytest

from tests.compile.behind import STAND_INS, ProjectBehind, without_process
from tests.compile.headers import HEADERS
from tests.compile.project import COMMAND, KERNEL, SOURCES, TWO_TARGETS, Project
from tests.compile.toolkits import toolkit
from tests.support.program import Cudaenv, finish

INSTANCES = """template <int N> __global__ void fill(int *x) { *x = N; }
namespace { __global__ void hidden(int *x) { *x = 2; } }
template __global__ void fill<1>(int *);
"""
REPORTING = """namespace { __global__ void hidden(int *x) { assert(*x); } }
const char *launch(int *x) { hidden<<<1, 1>>>(x); return __FILE__; }
"""


def behind(release, folder):
    project = ProjectBehind(Cudaenv(folder), toolkit(release))
    project.flags = ["-Wno-deprecated-gpu-targets", "-no-compress"]
    project.write(SOURCES | HEADERS)
    return project


@pytest.fixture
def project(tmp_path):
    return behind("13.2", tmp_path)


def absolute(project):
    return [f"-I{project.folder}/include", "-c", project.folder / "src/a.cu", "-o", "a.o"]


@pytest.mark.parametrize("release", ["12.2", "13.2"])
def test_a_call_is_one_compile_with_a_reason(release, tmp_path):
    project, command = behind(release, tmp_path), [*COMMAND, *TWO_TARGETS, "-t2", "-MD"]
    assert project.check(*command) == "miss"
    assert project.logged["reason"].startswith("first compile of this file")
    assert len(project.logged["steps"]) == project.stats["steps_run"]["here"] == 5
    assert project.check(*command) == "steps" and project.ran() == []
    assert project.logged["reason"].startswith("no direct hit can follow")
    assert project.check_edit({"include/value.h": "#define VALUE 2\n"}, *command) == "miss"
    assert project.logged["reason"].startswith("include/value.h changed")
    assert not list((project.cudaenv.folder / "tmp").iterdir())


def test_both_ways_share_their_results_and_count_once(project):
    front = Project(project.cudaenv, project.nvcc.parents[1])
    front.flags = project.flags
    assert front.compile(*COMMAND, **STAND_INS) == "miss"
    assert project.check(*COMMAND) == "steps" and not {"cicc", "ptxas"} & set(project.ran())
    project.write({"include/value.h": "#define VALUE 2\n"})
    assert project.compile(*COMMAND) == "miss"
    assert front.check(*COMMAND) == "steps"
    assert {"cicc", "ptxas"} <= {step["name"] for step in front.logged["steps"] if step["reused"]}
    assert front.compile(*COMMAND, "--time=t.csv", **STAND_INS) == "the option --time"


@pytest.mark.parametrize("options", ["-lineinfo", "-dc", "-dc -dlto"])
def test_moved_lines_and_another_checkout_give_nvccs_object(project, tmp_path, options):
    project.compile(*absolute(project), *options.split())
    project.write({"src/a.cu": "// moved\n\n" + KERNEL})
    outcome = project.check(*absolute(project), *options.split())
    assert options != "-dc" or (outcome == "steps" and "cicc" not in project.ran())
    other = project.copy_to(tmp_path / "other")
    other.check(*absolute(other), *options.split())


def test_debug_information_has_the_present_lines(project):
    """The order of its strings varies with nvcc's process id, so the lines are read out."""
    project.compile(*COMMAND, "-g")
    project.write({"src/a.cu": "// moved\n\n" + KERNEL})
    assert project.compile(*COMMAND, "-g") == "steps" and "cicc" not in project.ran()
    ours = without_process(project.cudaenv.shell("objdump -dlsr -j .text -j .nv_fatbin a.o"))
    project.plain(*COMMAND, "-g")
    theirs = without_process(project.cudaenv.shell("objdump -dlsr -j .text -j .nv_fatbin a.o"))
    assert ours == theirs and "a.cu:4" in ours


def test_device_debug_information_is_that_of_kept_files(project):
    """It names ptxas's input, which has no process id in its name with --keep."""
    command = ["-Iinclude", "-G", "-cubin", "src/a.cu"]
    project.compile(*command)
    project.write({"src/a.cu": "// moved\n\n" + KERNEL})
    command += ["-o", "output"]
    project.compile(*command)
    ours = (project.folder / "output").read_bytes()
    Project.plain(project, *command)
    assert ours == (project.folder / "output").read_bytes()


def test_the_host_compilers_messages_about_a_stub_have_the_present_lines(project):
    source = "struct [[deprecated]] Old {};\n__global__ void kernel(Old) {}\n"
    project.write({"src/a.cu": source})
    project.compile(*COMMAND, "-Xcudafe=--no_warnings")
    project.write({"src/a.cu": "\n\n\n" + source})
    assert project.check(*COMMAND, "-Xcudafe=--no_warnings") == "steps"
    assert "a.cu:5:" in project.seen["stderr"] and "__device_stub" in project.seen["stderr"]


def test_another_checkout_hits_and_its_host_code_keeps_its_path(project, tmp_path):
    project.write({"src/a.cu": REPORTING})
    project.compile(*absolute(project))
    other = project.copy_to(tmp_path / "other")
    assert other.compile(*absolute(other), CUDAENV_COMPILE_VERIFY="1") == "steps"
    assert other.stats["verified"] == 1
    assert {"cicc", "ptxas"} <= {step["name"] for step in other.logged["steps"] if step["reused"]}
    made = (other.folder / "a.o").read_bytes()
    assert bytes(other.folder / "src/a.cu") in made and bytes(project.folder) not in made


def test_a_file_of_instances_hits_and_each_object_has_names_of_its_own(project):
    project.write({"src/a.cu": INSTANCES})
    assert project.compile(*COMMAND) == "miss"
    assert project.compile(*COMMAND) == "steps" and project.ran() == []
    assert project.compile(*COMMAND[:-1], "b.o") == "steps" and project.ran() == ["cudafe++"]
    first, second = (project.cudaenv.shell(f"nm {name} | grep hidden") for name in ("a.o", "b.o"))
    assert first != second


@pytest.mark.parametrize("phase", ["-ptx", "-cubin", "-fatbin"])
def test_a_call_without_host_code_counts_once(project, phase):
    assert project.check("-Iinclude", phase, "src/a.cu") == "miss"
    assert project.check("-Iinclude", phase, "src/a.cu") == "steps"


def test_each_source_of_a_link_is_cached(project):
    project.write({"src/b.cu": "__global__ void other() {}\n", "c.cpp": "int c;\n"})
    for layer in ("miss", "steps"):
        finish(
            project.start(
                "-Iinclude", "-shared", "-Xcompiler=-fPIC", "src/a.cu", "src/b.cu", "c.cpp"
            )
        )
        files = project.cudaenv.json("cache", "stats", "--files", "--zero")["files"]
        assert [(each["source"][-4:], each["layer"]) for each in files] == [
            ("a.cu", layer),
            ("b.cu", layer),
        ]


@pytest.mark.parametrize("wrong", ["int x = y;", "__global__ void k() { wrong(); }"])
def test_an_error_is_nvccs_and_counts_once(project, wrong):
    project.write({"src/a.cu": f"void wrong();\n{wrong}\n"})
    assert project.check(*COMMAND, *TWO_TARGETS) == "error"
    assert "error" in project.seen["stderr"]
    assert not list((project.cudaenv.folder / "tmp").iterdir())


@pytest.mark.parametrize(
    "options, reason",
    [
        ("--keep", "intermediate files that are kept"),
        ("-src-in-ptx -lineinfo", "the option -src-in-ptx"),
        ("-Xptxas=-optf=ptxas.txt", "the option -optf"),
        ("-Xcompiler=-C", "the host compiler's option -C"),
    ],
)
def test_what_is_not_understood_runs_the_real_tools(project, options, reason):
    project.write({"ptxas.txt": "-O1"})
    assert project.check(*COMMAND, *options.split()) == reason
    assert project.stats["steps_run"]["here"] == 0 and project.seen["status"] == 0


@pytest.mark.parametrize(
    "variables", [{"CUDAENV_COMPILE_CACHE": "0"}, {"CUDAENV_NVCC_STEPS_PROGRAM": "/gone/cudaenv"}]
)
def test_nvcc_works_with_the_cache_off_or_cudaenv_gone(project, variables):
    ours = project.outputs_of(lambda: finish(project.start(*COMMAND, **variables)))
    assert ours == project.outputs_of(lambda: project.plain(*COMMAND)) and "a.o" in ours
    assert project.cudaenv.json("cache", "stats", "--files")["files"] == []


def test_another_machine_gets_the_steps_from_a_remote(project, tmp_path):
    remote = {"CUDAENV_CACHE_REMOTE": f"file://{tmp_path}/remote"}
    project.compile(*COMMAND, **remote)
    other = project.copy_to(tmp_path / "other", Cudaenv(tmp_path / "machine"))
    assert other.check(*COMMAND, **remote) == "steps" and other.ran() == ["cudafe++"]


def test_only_an_activation_with_the_cache_leads_there(project):
    """The toolkit that is kept for the tests has stand-ins, whoever adopts it."""
    cudaenv = project.cudaenv
    cudaenv("adopt", project.nvcc.parents[1])
    script = f'"$CUDA_HOME/bin/nvcc" {" ".join(COMMAND)}'
    cudaenv("exec", "--compile-cache", "--", "sh", "-c", script)
    assert project.outcome() == "miss"
    cudaenv("exec", "--", "sh", "-c", script)
    assert cudaenv.json("cache", "stats", "--files")["files"] == []
