"""The cache actions, against the stand-in for GitHub's cache service."""

import re

import pytest

from tests.support import trees
from tests.support.job import Job
from tests.support.real import node_tools
from tests.support.stored import each_release, unpack
from tests.support.trees import MIB, noise

BUILD = {"path": "build", "key": "k"}


@pytest.fixture
def job(service, tmp_path):
    return lambda name, **changes: Job(tmp_path / name, **service.variables | changes)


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
    assert second.uses("cache", inputs)["cache-hit"] == "true"
    assert trees.names(second.build) == ["a"]
    second.post()
    assert len(service.saved) == 1
    outputs = third.uses("cache", inputs)
    assert (outputs["cache-hit"], outputs["cache-matched-key"]) == ("false", key)
    third.post()
    assert len(service.saved) == 2


def test_restore_only_and_save_only(job, service):
    first, second = job("first"), job("second")
    second.uses("cache/restore", BUILD | {"fail-on-cache-miss": "TRUE"}, status=1)
    assert "::error::there is no cache entry for k" in second.log
    trees.write(first.build, {"a": "1"})
    first.uses("cache/save", BUILD, ACTIONS_CACHE_MODE="read")
    assert service.saved == []
    first.uses("cache/save", BUILD)
    assert second.uses("cache/restore", BUILD | {"lookup-only": "true"})["cache-hit"] == "true"
    assert not second.build.exists()
    second.uses("cache/restore", BUILD)
    assert trees.snapshot(second.build) == trees.snapshot(first.build)


@pytest.mark.parametrize(
    "variables",
    [{"ACTIONS_RUNTIME_TOKEN": "wrong"}, {"ACTIONS_RESULTS_URL": None, "ACTIONS_CACHE_URL": None}],
    ids=["refused", "no service"],
)
def test_a_failing_cache_is_a_warning_unless_the_workflow_needs_it(job, variables):
    runner = job("runner", **variables)
    assert "cache-hit" not in runner.uses("cache", BUILD) and "::warning::" in runner.log
    assert runner.summary()["Result"] == "Miss" and runner.summary()["Why"] in runner.log
    trees.write(runner.build, {"a": "1"})
    assert "::warning::" in runner.post()
    for strict in ({"ignore-errors": "false"}, {"fail-on-cache-miss": "true"}):
        runner.uses("cache", BUILD | strict, status=1)
        assert "::error::" in runner.log


def test_a_mistyped_placeholder_fails_the_step(job):
    runner = job("runner")
    runner.uses("cache", BUILD | {"key": "{os}-{cdua}"}, status=1)
    assert "::error::{cdua}" in runner.log


def test_the_workspace_and_the_temporary_folder_may_differ(job, tmp_path):
    first, second = job("first"), job("second", RUNNER_TEMP=tmp_path / "elsewhere/_temp")
    for runner, action in ((first, "cache/save"), (second, "cache/restore")):
        folders = [runner.machine.env["RUNNER_TEMP"] / "llvm", runner.build]
        if runner is first:
            trees.write(tmp_path, {folder / "a": folder.name for folder in folders})
        outputs = runner.uses(action, {"key": "k", "path": "\n".join(map(str, folders))})
    assert outputs["cache-hit"] == "true"
    assert [(folder / "a").read_text() for folder in folders] == ["llvm", "build"]


@pytest.mark.parametrize("linked", ["first", "second"])
def test_the_workspace_may_be_behind_a_link(job, linked):
    for name, action in (("first", "cache/save"), ("second", "cache/restore")):
        runner = job(name)
        workspace = runner.machine.cwd
        if name == linked:
            (workspace := runner.machine.folder / "user/work").symlink_to(runner.machine.cwd)
        if name == "first":
            trees.write(runner.build, {"a": "1"})
        runner.uses(action, {"key": "k", "path": f"{workspace}/build"}, GITHUB_WORKSPACE=workspace)
    assert trees.names(runner.build) == ["a"]


def test_a_key_can_be_replaced_and_removed_by_its_name(job, service):
    for text in "12":
        runner = job(text)
        runner.uses("cache", BUILD | {"replace": "true"})
        trees.write(runner.build, {"a": text})
        runner.post()
    runner.uses("cache/save", BUILD | {"key": "k2"})
    reader = job("reader")
    reader.uses("cache/restore", BUILD)
    assert (reader.build / "a").read_text() == "2"
    reader.machine("cache", "rm", "k", "--remote=github")
    assert reader.uses("cache/restore", BUILD)["cache-matched-key"] == "k2"
    assert "no entry k" in reader.machine.error("cache", "rm", "k", "--remote=github")


@each_release("github")
def test_an_entry_of_a_release_restores_for_the_same_paths_only(job, service, stored, tmp_path):
    old = unpack(stored, tmp_path / "old")
    for key, version, data in old["blobs"]:
        service.add(key, version, bytes.fromhex(data))
    exact, by_prefix, more = job("exact"), job("by prefix"), job("more")
    assert exact.uses("cache", BUILD)["cache-hit"] == "true"
    assert (
        by_prefix.uses("cache", BUILD | {"key": "x", "restore-keys": "k"})["cache-hit"] == "false"
    )
    assert trees.snapshot(exact.build) == trees.snapshot(by_prefix.build) == old["k"]
    assert "cache-hit" not in more.uses("cache", BUILD | {"path": "build\ntools"})


def test_a_run_step_finds_what_the_action_saved(job):
    first, second = job("first"), job("second")
    trees.write(first.build, {"a": "1"})
    first.uses("cache/save", BUILD)
    assert second.machine.json(*"cache restore --key k --path build --remote github".split())[
        "cache_hit"
    ]


def test_the_summary_tells_what_happened(job):
    first, second = job("first"), job("second")
    inputs = BUILD | {"key": "<b>|*1*", "restore-keys": "<b>"}
    first.uses("cache", inputs)
    assert first.summary()["Result"] == "Miss" and first.summary()["Why"]
    assert "<b>" not in (first.machine.folder / "STEP_SUMMARY").read_text()
    trees.write(first.build, {"a": noise(2_000_000), "b": ""})
    first.post()
    saved = first.summary()
    assert (saved["Cache save"], saved["Result"]) == (inputs["key"], "Saved")
    assert (saved["Size"], saved["Stored"]) == ("2 files, 2.0 MB", "2.0 MB")
    second.uses("cache", inputs | {"key": "other"})
    assert second.summary()["Result"] == f"Partial hit on {inputs['key']}"
    assert second.summary()["Written"] == "2.0 MB" and second.summary()["Time"].endswith(" s")
    second.uses("cache", inputs | {"job-summary": "false"})
    assert second.summary() == {}


@pytest.mark.parametrize("length", [470, 500])
def test_a_very_long_restore_key_finds_its_own_entry(job, length):
    keys = {name: f"{'x' * length};{name};" for name in "ab"}
    for name, key in keys.items():
        saver = job(name)
        trees.write(saver.build, {name: ""})
        saver.uses("cache/save", BUILD | {"key": f"{key}1"})
    reader = job("reader")
    found = reader.uses("cache/restore", BUILD | {"key": "new", "restore-keys": keys["a"]})
    assert found["cache-matched-key"] == keys["a"] + "1" and trees.names(reader.build) == ["a"]


def test_a_renamed_source_is_no_hit(job):
    for number, (name, hit) in enumerate(
        [("a", None), ("b", "false"), ("b", "true"), ("a", "true")]
    ):
        each = job(f"job{number}")
        trees.write(each.machine.cwd, {f"src/{name}": "same"})
        assert each.uses("cache", BUILD | {"key": "k-{hash:src}"}).get("cache-hit") == hit
        if hit == "true":
            assert trees.names(each.build) == [name]
        trees.remove(each.build)
        trees.write(each.build, {name: ""})
        each.post()
