"""doctor says whether the compile cache is on, and what would get round it."""

import json

import pytest

ON = 'eval "$(cudaenv env --compile-cache)"'
LINK = 'mkdir links; cp /bin/true {0}; ln -s ../{0} links/nvcc; PATH="$PWD/links:$PATH"'
CMAKE = "mkdir -p build/debug; printf '%s\\r\\n' {} >build/debug/CMakeCache.txt"
COMPILER = "CMAKE_CUDA_COMPILER:FILEPATH=/cuda/bin/nvcc"
LAUNCHER = "CMAKE_CUDA_COMPILER_LAUNCHER:STRING="


def findings(cudaenv, script):
    said = json.loads(cudaenv.shell(f"{script}; cudaenv doctor --json || true"))
    return [each for each in said["findings"] if each["check"] == "compile-cache"]


def statuses(cudaenv, script):
    return [each["status"] for each in findings(cudaenv, script)]


@pytest.mark.parametrize(
    "script, status, message",
    [
        ("true", "skipped", "it is off"),
        (f"{ON}; CUDAENV_COMPILE_CACHE=off", "skipped", "CUDAENV_COMPILE_CACHE is off"),
        (f"{ON}; CUDAENV_COMPILE_CACHE=2", "problem", "must be 1 or 0"),
        (f"{ON}; touch f; export CUDAENV_CACHE_DIR=f/cache", "warning", "keeps nothing"),
        (ON, "ok", "it is on"),
    ],
)
def test_whether_it_is_on(cudaenv, toolkit, script, status, message):
    [found] = findings(cudaenv, script)
    assert found["status"] == status and message in found["message"]


@pytest.mark.parametrize(
    "script, message",
    [
        ("export CUDAENV_COMPILE_CACHE=1", "no launcher is on PATH"),
        (f"{ON}; {LINK.format('other')}", "links/nvcc comes before the launcher"),
        (f"{ON}; {LINK.format('sccache')}", "which is sccache"),
        (f"export NVCC=/bin/true; {ON}", "NVCC is /bin/true"),
        (f"{ON}; NVCC='sccache nvcc'", "NVCC is sccache nvcc"),
        (f"{ON}; CMAKE_CUDA_COMPILER_LAUNCHER=ccache", "so CMake goes round"),
        (f"{ON}; unset PYTORCH_NVCC", "PYTORCH_NVCC is not set"),
        (f"{ON}; export CUDAENV_COMPILE_READ_ONLY=1", "nothing is kept"),
        (f"{ON}; export CUDAENV_COMPILE_VERIFY=1", "compiled again"),
        (f"{ON}; touch Cargo.toml; export RUSTC_WRAPPER=sccache", "RUSTC_WRAPPER"),
    ],
)
def test_a_way_round_it_and_its_cure(cudaenv, toolkit, script, message):
    _, found = findings(cudaenv, script)
    assert found["status"] == "warning" and message in found["message"]
    again = script.replace("mkdir links;", "rm -r links; mkdir links;")
    assert statuses(cudaenv, f"{again}; {found['cure'].removeprefix('run: ')}") == ["ok"]


@pytest.mark.parametrize(
    "script, message",
    [
        ("export PTXAS_FLAGS=-v", "the variable PTXAS_FLAGS"),
        ("export NVCC_APPEND_FLAGS=--keep", "NVCC_APPEND_FLAGS: the option --keep"),
        (CMAKE.format(COMPILER), "build/debug runs /cuda/bin/nvcc, without"),
        (CMAKE.format(f"{COMPILER} {LAUNCHER}sccache"), "runs sccache /cuda/bin/nvcc"),
        (CMAKE.format("CUDA_NVCC_EXECUTABLE:FILEPATH=/old/nvcc"), "runs /old/nvcc"),
        ('touch meson.build; cp /bin/true sccache; PATH="$PATH:$PWD"', "Meson"),
        (
            "mkdir -p lib/python3/site-packages/torch; export VIRTUAL_ENV=$PWD; "
            'PATH="${PATH%:/usr/bin:/bin}"',
            "no ninja",
        ),
    ],
)
def test_builds_and_variables_that_go_round_it(cudaenv, toolkit, script, message):
    _, found = findings(cudaenv, f"{ON}; {script}")
    assert found["status"] == "warning" and message in found["message"]


@pytest.mark.parametrize(
    "script",
    [
        LINK.format("ccache"),
        "NVCC='ccache nvcc'",
        CMAKE.format(f'{COMPILER} "{LAUNCHER}sccache;$CMAKE_CUDA_COMPILER_LAUNCHER"'),
        CMAKE.format('"CUDA_NVCC_EXECUTABLE:FILEPATH=$CUDA_NVCC_EXECUTABLE"'),
    ],
)
def test_what_leads_to_it_is_no_finding(cudaenv, toolkit, script):
    assert statuses(cudaenv, f"{ON}; {script}") == ["ok"]


def test_a_toolkit_with_stand_ins_needs_no_ninja(cudaenv, toolkit):
    start = f"""{ON}; cd "$CUDA_HOME"; mkdir -p lib/python3/site-packages/torch
        cp /bin/true bin/cudafe++; export VIRTUAL_ENV=$PWD
        echo "$1" >bin/nvcc.profile; PATH="${{PATH%:/usr/bin:/bin}}" """
    _, lacking, ninja = findings(cudaenv, start)
    assert "has no stand-ins" in lacking["message"] and "no ninja" in ninja["message"]
    start = f"set -- CUDAENV_NVCC_STEPS; {start}"
    assert statuses(cudaenv, start) == ["ok"]
    _, lost, _ = findings(cudaenv, f"{start}; CUDAENV_NVCC_STEPS_PROGRAM=/gone")
    assert "do not lead to cudaenv" in lost["message"]
