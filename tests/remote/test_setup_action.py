"""The setup action, with stand-in releases of CUDA."""

import pytest

from tests.support import trees
from tests.support.job import Job
from tests.support.release import COMPILER, publish


@pytest.fixture
def job(service, server, tmp_path):
    publish(server.folder, cuda_nvprune={"bin/nvprune": "#!"})
    mirror = {"CUDAENV_MIRROR": server.url, "CUDAENV_TRUST_MIRROR": "1"}
    return lambda name, **changes: Job(tmp_path / name, **service.variables | mirror | changes)


def test_it_takes_the_inputs_of_the_action_that_it_replaces(job, server):
    inputs = {"cuda": "12.2.2", "method": "network", "non-cuda-sub-packages": '["libcublas-dev"]'}
    inputs |= {"sub-packages": '["nvcc", "visual_studio_integration", "cudart-dev", "driver-dev"]'}
    for runner in (job("first"), job("second")):
        server.requests.clear()
        outputs = runner.uses("setup", inputs | {"export-cache-token": "true"})
        assert outputs == {"cuda": "12.2.2", "CUDA_PATH": str(runner.machine.root())}
        assert runner.machine.installed() == {"12.2.2": sorted([*COMPILER, "cublas"])}
        exported = runner.written("ENV")
        assert exported["CUDA_PATH"] == exported["CUDA_PATH_V12_2"] == outputs["CUDA_PATH"]
        assert exported["CUDAENV_CACHE_REMOTE"] == "github"
        assert f"{outputs['CUDA_PATH']}/bin" in runner.added_to_path()
    assert server.requests == []
    summary = runner.summary()
    assert summary["Toolkit"] == "CUDA 12.2.2" and summary["Size"].endswith(" 0 B downloaded")
    assert "cublas" in summary["Components"] and "no GPU" in summary["Selftest"]
    runner.uses("setup", {"sub-packages": "nvcc"}, status=1)
    assert "JSON array" in runner.log


@pytest.mark.parametrize(
    "packages, beside_the_compiler",
    [
        ('["runtime"]', ["cublas", "cusolver"]),
        ('["nvcc", "libraries-dev"]', ["cublas", "cusolver"]),
        ('["minimal-build"]', ["nvprune"]),
        ('["toolkit"]', ["cublas", "cusolver", "nvprune"]),
        ('["thrust", "Display.Driver", "occupancy_calculator"]', []),
    ],
)
def test_groups(job, packages, beside_the_compiler):
    runner = job("runner")
    runner.uses("setup", {"cuda": "12.2.2", "sub-packages": packages, "selftest": "false"})
    assert runner.machine.installed() == {"12.2.2": sorted(COMPILER + beside_the_compiler)}


def test_several_steps_in_one_job(job, server):
    publish(server.folder, "12.4.1")
    runner = job("runner")
    trees.write(runner.machine.cwd, {".cuda-version": "12.4\n"})
    first = runner.uses("setup", {"cuda": "12.2", "profile": "compiler"})
    runner.next_step()
    second = runner.uses("setup", {"profile": "compiler"})
    runner.next_step()
    assert (first["cuda"], second["cuda"]) == ("12.2.2", "12.4.1")
    said = runner.machine.shell('command -v nvcc; echo "$CUDA_PATH_V12_2"; echo "$LD_LIBRARY_PATH"')
    nvcc, older, libraries = said.splitlines()
    assert (nvcc, older) == (f"{second['CUDA_PATH']}/bin/nvcc", first["CUDA_PATH"])
    assert first["CUDA_PATH"] not in libraries


def test_a_later_step_keeps_the_compile_cache(job):
    runner = job("runner")
    for inputs in ({"compile-cache": "true"}, {}):
        runner.uses("setup", {"cuda": "12.2", "profile": "compiler"} | inputs)
        runner.next_step()
    assert "cudaenv" in runner.machine.shell('echo "$CMAKE_CUDA_COMPILER_LAUNCHER"')


def test_the_variable_of_a_job_turns_the_compile_cache_on(job):
    runner = job("runner", CUDAENV_COMPILE_CACHE="1")
    runner.uses("setup", {"cuda": "12.2", "profile": "compiler"})
    assert "compile_cache" in runner.written("STATE")
    runner.next_step()
    assert "/launchers/" in runner.machine.shell("command -v nvcc")


def test_without_a_service_run_steps_get_the_local_cache(job):
    runner = job("runner", ACTIONS_RESULTS_URL=None, ACTIONS_CACHE_URL=None)
    runner.uses("setup", {"cuda": "12.2", "profile": "compiler", "export-cache-token": "true"})
    assert "CUDAENV_CACHE_REMOTE" not in runner.written("ENV")
    assert "::warning::This runner has no cache service" in runner.log


def test_a_lock_file_chooses_the_release(job, server):
    publish(server.folder, "12.4.1")
    runner = job("runner")
    runner.machine("lock", "12.2", "--profile", "compiler")
    outputs = runner.uses("setup", {"locked": "true"})
    assert (
        outputs["cuda"] == "12.2.2" and runner.written("ENV")["CUDA_PATH"] == outputs["CUDA_PATH"]
    )


def test_it_installs_without_a_cache_service(job):
    runner = job("runner", ACTIONS_RESULTS_URL=None, ACTIONS_CACHE_URL=None)
    assert runner.uses("setup", {"cuda": "12.2"})["cuda"] == "12.2.2"
    assert "::warning::" in runner.log


def test_a_failed_selftest_is_in_the_summary(job):
    runner = job("runner", NVCC_SAYS="error: broken")
    runner.uses("setup", {"cuda": "12.2"}, status=1)
    assert " 0 failed" not in runner.summary()["Selftest"] and runner.summary()["Error"]


def test_pytorch_chooses_the_release(job, server):
    libraries = ["cublas", "curand", "cusolver", "cusparse"]
    publish(server.folder, "12.4.1", **{f"lib{x}": {f"include/{x}.h": ""} for x in libraries})
    runner = job("runner")
    torch = {"site/torch/version.py": "cuda = '12.4'\n", "site/torch/__init__.py": ""}
    trees.write(runner.machine.folder, torch)
    outputs = runner.uses(
        "setup", {"for-torch": "python3"}, PYTHONPATH=runner.machine.folder / "site"
    )
    assert outputs["cuda"] == "12.4.1"
    assert (runner.machine.root("12.4") / "include/cusparse.h").exists()


@pytest.mark.parametrize("exporter", ["export-cache-token", "compile-cache"])
@pytest.mark.parametrize(
    "remote, secrets",
    [
        ("http://me:p%40ss@{}/cache", ["p%40ss", "p@ss"]),
        ("http://a-token@{}/t/another/cache", ["a-token", "another"]),
        ("http://{}/cache?mail=me@example.org&sig=a-signature", ["a-signature"]),
    ],
)
def test_an_exported_remote_is_masked(job, server, exporter, remote, secrets):
    runner, remote = job("runner", CUDAENV_RETRIES="0"), remote.format(server.url.split("/")[2])
    inputs = {"cuda": "12.2.2", "profile": "compiler", "selftest": "false"}
    runner.uses("setup", inputs | {"remote": remote, exporter: "true"})
    assert runner.written("ENV")["CUDAENV_CACHE_REMOTE"] == remote
    lines = runner.log.splitlines()
    shown = str([line for line in lines if "::add-mask::" not in line] + [runner.summary()])
    for secret in secrets:
        assert f"::add-mask::{secret.replace('%', '%25')}" in lines and secret not in shown
