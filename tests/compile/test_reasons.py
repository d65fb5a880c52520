"""Every compile that is no direct hit says what differs from the nearest earlier one."""

import pytest

from tests.compile.project import COMMAND, KERNEL, PTX
from tests.compile.toolkits import toolkit
from tests.support.program import Cudaenv
from tests.support.server import Handler, Server

SECRET = "hunter2"


@pytest.fixture
def project(project, stand_ins):
    project.flags = [stand_ins]
    return project


def why(project, *arguments, **options):
    project.compile(*arguments, **options)
    return project.logged["reason"]


def test_files_are_named(project):
    assert why(project, *PTX, options=["--read-only"]).endswith("read-only compile keeps nothing")
    assert why(project, *PTX) == "first compile of this file"
    assert why(project, *PTX) == ""
    project.write({"include/value.h": "#define VALUE 2\n"})
    assert why(project, *PTX, options=["-v"]) == "include/value.h changed"
    assert "src/a.cu was a miss: include/value.h changed" in project.last.stderr
    project.write({"src/value.h": "#define VALUE 2\n", "src/a.cu": "// New.\n" + KERNEL})
    assert why(project, *PTX) == "src/a.cu changed, src/value.h is new"
    assert project.logged["outcome"] == "tokens"
    project.write({"src/value.h": "#define VALUE 3\n"})
    assert why(project, *PTX, "-DX") == "the macro X is new, src/value.h changed"
    project.write({"other/a.cu": "__global__ void other() {}"})
    assert why(project, "-ptx", "other/a.cu") == "first compile of this file"
    project.write({"other/a.cu": "__global__ void other() { undeclared(); }"})
    assert why(project, "-ptx", "other/a.cu", status=1) == "cicc failed"


def test_options_and_variables_are_named_without_their_secrets(project, tmp_path):
    def command(value):
        return [*PTX, f"-DA={value}", "-Xcompiler", f'-fPIC,-DB={value},-DC="x -{value}"']

    project.compile(*command(SECRET), "-std=c++17", NVVM_NOTE=SECRET)
    assert why(project, *command(SECRET * 2), "-std=c++17", NVVM_NOTE=SECRET) == (
        "the macro A changed, the macro B changed, the macro C changed"
    )
    assert why(project, *command(SECRET), "-std=c++20", NVVM_NOTE=SECRET * 2) == (
        "the variable NVVM_NOTE changed, the option -std changed from c++17 to c++20"
    )
    other = project.copy_to(tmp_path / "other")
    assert why(other, *command(SECRET), "-std=c++17", "-w", NVVM_NOTE=SECRET) == (
        f"the option -w is new (compared with {project.folder}/src/a.cu)"
    )
    assert why(project, "-std=c++17", *command(SECRET), NVVM_NOTE=SECRET) == (
        "the order of the options changed"
    )


def test_a_tool_is_named_even_behind_a_wrapper(project):
    def wrap(comment):
        project.cudaenv.add_program("gcc", f'# {comment}\nexec /usr/bin/gcc "$@"')

    never = "no direct hit can follow: nvcc or the host compiler is a wrapper"
    project.compile(*PTX)
    wrap("first")
    assert why(project, *PTX) == f"the tool gcc is now {project.cudaenv.bin}/gcc; {never}"
    assert why(project, *PTX) == never
    wrap("second")
    project.write({"include/value.h": "#define VALUE __TIME__[0]\n"})
    assert why(project, *PTX) == f"the tool gcc changed, include/value.h changed; {never}"
    (project.cudaenv.bin / "gcc").unlink()
    assert "no direct hit can follow: the source uses __DATE__, __TIME__" in why(project, *PTX)


def test_another_toolkit_is_named_beside_an_option(project):
    project.compile(*PTX)
    project.nvcc = toolkit("12.2") / "bin/nvcc"
    assert why(project, *PTX, "-w").startswith("the option -w is new, the tool cicc changed, ")


def test_a_path_is_named_with_advice_that_works(project, tmp_path):
    def command(checkout):
        return [f"-I{checkout.folder}/include", "-ptx", checkout.folder / "src/a.cu"]

    project.write({"src/a.cu": KERNEL + "const char *file = __FILE__;\n"})
    other = project.copy_to(tmp_path / "other")
    project.compile(*command(project))
    assert why(other, *command(other)) == (
        f"the earlier result is tied to the path {project.folder}/src, which is {other.folder}/src"
        " here (CUDAENV_COMPILE_SHARE_PATHS=1 can lift that)"
    )
    shared = {"CUDAENV_COMPILE_SHARE_PATHS": "1"}
    assert "CUDAENV_COMPILE_SHARE_PATHS is new" in why(project, *command(project), **shared)
    assert other.compile(*command(other), **shared) == "direct"


def test_a_reuse_that_saves_little_counts_as_a_miss(project):
    """The host compiler sleeps, so that on any machine it takes far longer than ptxas."""
    project.cudaenv.add_program(
        "gcc", 'case "$*" in *-E*) ;; *-c*) sleep "${PAUSE:-0}" ;; esac; exec /usr/bin/gcc "$@"'
    )
    project.compile(*COMMAND)
    first = project.logged
    names = {step["name"] for step in first["steps"]}
    assert names == {"preprocessor", "cudafe++", "cicc", "ptxas", "fatbinary", "host compiler"}
    assert all(step["peak_memory"] and step["seconds"] for step in first["steps"])
    project.write({"src/a.cu": KERNEL + "int host_only() { return 1; }\n"})
    pause = 4 * sum(step["seconds"] for step in first["steps"] if step["name"] == "ptxas")
    assert project.compile(*COMMAND, PAUSE=str(pause)) == "steps"
    assert project.logged["reuse"].startswith("reused ptxas; ran preprocessor, ")
    assert project.logged["outcome"] == "miss"
    assert (project.stats["misses"], project.stats["hits"]["steps"]) == (1, 0)


def test_the_front_end_of_cicc_is_a_step_of_its_own(project):
    project.compile(*COMMAND, "-arch=sm_90", CUDAENV_COMPILE_IR="always")
    steps = {(step["name"], step["target"]) for step in project.logged["steps"]}
    assert {("cicc front end", "compute_90"), ("cicc", "compute_90"), ("ptxas", "sm_90")} < steps


class RefusesWrites(Handler):
    def do_GET(self):
        self.head(404, 0)

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.head(403, 0)


def test_a_remote_that_refuses_is_counted(project, tmp_path):
    with Server(tmp_path / "served", handler=RefusesWrites) as server:
        project.cudaenv(
            "compile", f"--remote={server.url}/cache", project.nvcc, *project.flags, *PTX
        )
    assert "Refused writes" in project.cudaenv("cache", "stats").stdout
    remote = project.cudaenv.json("cache", "stats")["remote"]
    assert remote["refused_writes"] and remote["reads"] and not remote["writes"]


def test_another_machine_learns_the_header_from_the_remote(project, tmp_path):
    remote = {"CUDAENV_CACHE_REMOTE": f"file://{tmp_path}/remote"}
    (tmp_path / "remote").mkdir()
    project.compile(*PTX, **remote)
    machine = Cudaenv(tmp_path / "machine")
    other = project.copy_to(machine.cwd, machine)
    other.write({"include/value.h": "#define VALUE 2\n"})
    assert why(other, *PTX, **remote) == "include/value.h changed"
    assert other.stats["remote"]["hits"] and other.stats["remote"]["writes"]
