"""What a cluster makes is what nvcc makes here, and only the right steps go there."""

import os

import pytest

from tests.compile.project import TWO_TARGETS
from tests.compile.toolkits import toolkit
from tests.support.program import finish

BOTH = ["cicc", "ptxas"]
MATH = """#include "value.h"
__device__ float table[4];
static __global__ void hidden(float *x) { int unused; *x = sinf(*x) + pow((double)table[1], 1.5); }
void launch(float *x) { hidden<<<1, VALUE>>>(x); }
"""
RELEASES = os.environ.get("CLUSTER_TOOLKITS", "12.2 13.2").split()


@pytest.fixture(autouse=True)
def on_buildbox(client, buildbox):
    client.cudaenv.env["CUDAENV_COMPILE_CLUSTER"] = buildbox.address


def test_workers_need_no_cuda_and_no_sources(client, buildbox):
    if not buildbox.is_sandboxed:
        pytest.skip("bubblewrap cannot run here, so the workers see this machine's files")
    assert client.build(*client.new_source()) == BOTH


@pytest.mark.parametrize("release", RELEASES)
def test_real_headers_math_warnings_and_line_information(client, release):
    client.nvcc, client.flags = toolkit(release) / "bin/nvcc", ["-arch=sm_80"]
    client.write({"a.cu": MATH, "value.h": "#define VALUE 1\n"})
    assert client.build("-lineinfo", "-Xptxas=-v", "-c", client.folder / "a.cu") == BOTH
    assert "never referenced" in client.said and "registers" in client.said


def test_line_information_from_a_ptxas_that_does_not_look_at_sources(client):
    client.nvcc = toolkit("13.5") / "bin/nvcc"
    client.new_source()
    assert client.build("-lineinfo", "-c", client.folder / "a.cu") == BOTH


def test_the_check_of_ptx_goes_there_though_it_has_no_output(client):
    client.nvcc = toolkit("13.2") / "bin/nvcc"
    client.new_source()
    assert client.build("-ptx", "-arch=sm_90", "a.cu") == ["ptxas"]


def test_results_enter_the_store_and_the_remote(client, tmp_path):
    arguments = [*client.new_source(), *TWO_TARGETS, "-rdc=true"]
    remote = {"CUDAENV_CACHE_REMOTE": tmp_path / "remote"}
    assert client.build(*arguments, **remote) == ["cicc", "cicc", "ptxas", "ptxas"]
    alone = {"CUDAENV_COMPILE_CLUSTER": None}
    assert client.compile(*arguments, **alone) in ("direct", "tokens")
    client.cudaenv.env["CUDAENV_HOME"] = tmp_path / "other-home"
    assert client.check(*arguments, **alone, **remote) in ("direct", "tokens")


def test_the_front_end_alone_goes_there_too(client):
    arguments, always = client.new_source(), {"CUDAENV_COMPILE_IR": "always"}
    assert client.build(*arguments, **always) == ["cicc", *BOTH]
    client.write({"a.cu": (client.folder / "a.cu").read_text() + "int more() { return 1; }\n"})
    assert client.check(*arguments, **always) == "device_ir"


@pytest.mark.parametrize(
    "flags, variables, there",
    [
        (["-G", "-cubin"], {}, []),
        (["-lineinfo"], {}, ["ptxas"]),
        (["-cubin"], {}, ["ptxas"]),
        ([], {"NVVM_ANYTHING": "1"}, []),
        ([], {"CUDAENV_COMPILE_CLUSTER_USE": None, "CUDAENV_COMPILE_JOBS": "1"}, []),
    ],
    ids=["debug", "relative source", "module id", "variable", "short"],
)
def test_steps_that_stay_here(client, flags, variables, there):
    arguments = client.new_source()[1:] if "-cubin" in flags else client.new_source()
    assert client.build(*flags, *arguments, **variables) == there and not client.notices
    assert all((f"Keeping {tool} here: " in client.said) != (tool in there) for tool in BOTH)


def test_line_information_with_a_path_outside_ascii_keeps_ptxas_here(client):
    client.write({"é/a.cu": "__global__ void kernel(int *x) { *x = 1; }\n"})
    assert client.build("-lineinfo", "-c", client.folder / "é/a.cu") == ["cicc"]
    assert "Keeping ptxas here: -lineinfo records a path that is not plain ASCII" in client.said


@pytest.mark.parametrize("cores, there", [("1", ["cicc"]), ("2", [])])
def test_a_long_step_goes_there_unless_a_core_is_to_spare(client, cores, there):
    client.flags = [*client.flags, "-include", "long.h"]
    client.write({"long.h": f'#define TEXT "{"x" * 1000}"\nconst char *text = {"TEXT " * 600};\n'})
    auto = {"CUDAENV_COMPILE_CLUSTER_USE": "auto", "CUDAENV_COMPILE_JOBS": cores}
    assert client.build(*client.new_source(), **auto) == there


def test_an_error_in_the_code_is_nvccs_and_no_fault(client):
    client.write({"a.cu": '__global__ void kernel() { asm("no_such_instruction;"); }\n'})
    plain = client.plain("-c", "a.cu")
    said = finish(client.start("-c", "a.cu"), plain.returncode).stderr
    assert "no_such_instruction" in said and "notice" not in said
    assert client.outcome() == "error" and client.build(*client.new_source()) == BOTH


def test_verification_does_not_ask_the_cluster(client, gateway):
    arguments = client.new_source()
    client.build(*arguments)
    gateway.behave("well")
    client.compile(*arguments, CUDAENV_COMPILE_VERIFY="1")
    assert not gateway.calls()


def test_only_a_step_on_the_cluster_loads_its_libraries(client):
    def loaded():
        said = finish(client.start(*arguments, LD_DEBUG="files", LD_DEBUG_OUTPUT=log)).stderr
        text = "".join(path.read_text() for path in log.parent.glob("loader.*"))
        for path in log.parent.glob("loader.*"):
            path.unlink()
        return not said and ["libcurl" in text, "libprotobuf-c" in text]

    arguments, log = client.new_source(), client.cudaenv.folder / "loader"
    assert loaded() == [True, True] and loaded() == [False, False]
