"""The actions under node, with a runner's variables and files."""

import re
import shutil

import pytest
import yaml

from tests.support import trees
from tests.support.program import PROGRAM, ROOT, Cudaenv, finish
from tests.support.real import node_tools
from tests.support.release import COMPILER, publish
from tests.support.trees import MIB, noise

NODE = shutil.which("node")


class Job:
    def __init__(self, folder, service, **variables):
        self.machine = Cudaenv(folder, RUNNER_TEMP=folder / "tmp", **service.variables, **variables)
        self.build = self.machine.cwd / "build"

    def node(self, script, *arguments, status=0, **variables):
        return finish(self.machine.spawn([NODE, script, *arguments], **variables), status).stdout

    def uses(self, action, inputs, status=0, **variables):
        """Runs the main step, and returns its outputs. `post` then runs the post step."""
        folder = ROOT / "action" / action
        described = yaml.safe_load((folder / "action.yml").read_text())
        assert set(inputs) <= set(described["inputs"])
        for name, declared in described["inputs"].items():
            variables[f"INPUT_{name.upper()}"] = inputs.get(name, declared.get("default", ""))
        for name in ("OUTPUT", "ENV", "STATE", "PATH"):
            variables[f"GITHUB_{name}"] = self.machine.folder / name
            variables[f"GITHUB_{name}"].write_text("")
        self.log = self.node(folder / described["runs"]["main"], status=status, **variables)
        state = {f"STATE_{name}": value for name, value in self.written("STATE").items()}
        self.post = lambda: self.node(folder / described["runs"]["post"], **variables, **state)
        assert set(self.written("OUTPUT")) <= set(described.get("outputs", []))
        return self.written("OUTPUT")

    def written(self, name):
        text = (self.machine.folder / name).read_text()
        found = re.findall(r"^([\w-]+)(?:=([^\n]*)|<<(\S+)\n(.*?)\n\3)$", text, re.M | re.S)
        return {name: plain or block for name, plain, _, block in found}


@pytest.fixture
def job(service, tmp_path):
    return lambda name, **variables: Job(tmp_path / name, service, **variables)


@pytest.mark.parametrize("size", [MIB, 130 * MIB], ids=["one put", "blocks"])
def test_githubs_own_client_accepts_the_stand_in(job, size):
    witness = node_tools() / "witness.mjs"
    first, second = job("first"), job("second")
    trees.write(first.build, {"a": noise(size)})
    assert re.search(r"result=\d+", first.node(witness, "save", "llvm-17"))
    assert "result=-1" in first.node(witness, "save", "llvm-17")
    assert "result=undefined" in second.node(witness, "restore", "gcc")
    assert "result=llvm-17" in second.node(witness, "restore", "llvm-18", "llvm-")
    assert trees.snapshot(second.build) == trees.snapshot(first.build)


def test_cache_saves_in_its_post_step_under_the_key_of_its_main_step(job, service):
    inputs = {
        "path": "build\n!build/*.tmp\n",
        "key": "a{{b}}-{hash:lock}",
        "restore-keys": "x\na{{",
    }
    first, second, third = job("first"), job("second"), job("third")
    for each, text in ((first, "a\n"), (second, "a\n"), (third, "new")):
        trees.write(each.machine.cwd, {"lock": text})
    key = first.uses("cache", inputs)["cache-primary-key"]
    assert key.startswith("a{b}-225f1bbb") and "cache-hit" not in first.written("OUTPUT")
    trees.write(first.machine.cwd, {"build/a": "1", "build/b.tmp": "", "lock": "changed"})
    first.post()
    assert second.uses("cache", inputs)["cache-hit"] == "true" and trees.names(second.build) == [
        "a"
    ]
    second.post()
    assert len(service.saved) == 1
    outputs = third.uses("cache", inputs)
    assert (outputs["cache-hit"], outputs["cache-matched-key"]) == ("false", key)
    third.post()
    assert len(service.saved) == 2


def test_restore_only_and_save_only(job, service):
    first, second, inputs = job("first"), job("second"), {"path": "build", "key": "k"}
    second.uses("cache/restore", inputs | {"fail-on-cache-miss": "TRUE"}, status=1)
    assert "::error::there is no cache entry for k" in second.log
    trees.write(first.build, {"a": "1"})
    first.uses("cache/save", inputs, ACTIONS_CACHE_MODE="read")
    assert service.saved == []
    first.uses("cache/save", inputs)
    assert second.uses("cache/restore", inputs | {"lookup-only": "true"})["cache-hit"] == "true"
    assert not second.build.exists()
    second.uses("cache/restore", inputs)
    assert trees.snapshot(second.build) == trees.snapshot(first.build)


def test_a_failing_restore_is_an_error_and_a_failing_save_a_warning(job):
    broken, inputs = job("broken"), {"path": "build", "key": "k"}
    broken.uses("cache", inputs, status=1, ACTIONS_RUNTIME_TOKEN="wrong")
    assert "::error::" in broken.log and "HTTP 401" in broken.log
    broken.uses("cache", inputs | {"ignore-errors": "true"}, ACTIONS_RUNTIME_TOKEN="wrong")
    assert "::warning::" in broken.post()


def test_setup_takes_the_inputs_of_the_action_that_it_replaces(job, server):
    publish(server.folder)
    mirror = {"CUDAENV_MIRROR": server.url, "CUDAENV_TRUST_MIRROR": "1"}
    inputs = {"cuda": "12.2.2", "method": "network", "non-cuda-sub-packages": '["libcublas-dev"]'}
    inputs |= {"sub-packages": '["nvcc", "visual_studio_integration", "cudart-dev", "driver-dev"]'}
    for runner in (job("first", **mirror), job("second", **mirror)):
        server.requests.clear()
        outputs = runner.uses("setup", inputs | {"export-cache-token": "true"})
        assert outputs == {"cuda": "12.2.2", "CUDA_PATH": str(runner.machine.root())}
        assert runner.machine.installed() == {"12.2.2": sorted([*COMPILER, "cublas"])}
        exported = runner.written("ENV")
        assert (exported["CUDA_PATH"], exported["CUDAENV_CACHE_REMOTE"]) == (
            outputs["CUDA_PATH"],
            "github",
        )
        assert f"{outputs['CUDA_PATH']}/bin\n" in (runner.machine.folder / "PATH").read_text()
    assert server.requests == []
    runner.uses("setup", {"sub-packages": "nvcc"}, status=1)
    assert "JSON array" in runner.log


@pytest.mark.parametrize("given", [str(PROGRAM), ""], ids=["from an input", "built"])
def test_without_a_cudaenv_on_the_path(job, given):
    runner = job("runner", PATH="/usr/bin:/bin", CFLAGS="-O0")
    runner.uses("cache/restore", {"path": "build", "key": "k", "cudaenv-path": given})
    folder = (runner.machine.folder / "PATH").read_text().strip()
    assert runner.machine.shell(f"{folder}/cudaenv --version").startswith("cudaenv ")
    assert folder == str(PROGRAM.parent if given else runner.machine.folder / "tmp/cudaenv-build")
