"""How the actions choose, download and keep the program."""

import os

import pytest

from tests.support import trees
from tests.support.job import VERSION, Job, copy_checkout
from tests.support.program import PROGRAM

LOOKUP = {"path": "build", "key": "k", "remote": "local"}


@pytest.fixture
def job(published, tmp_path):
    """Makes jobs on one runner, which has no cudaenv on its PATH."""
    runner = {"PATH": "/usr/bin:/bin", "RUNNER_TOOL_CACHE": tmp_path / "tools"}
    runner["CUDAENV_RELEASE_URL"] = published.url
    return lambda name, **changes: Job(tmp_path / name, **runner | changes)


@pytest.fixture
def unbuildable(tmp_path):
    """A checkout whose build stops at once. The Debian root has the test of a whole one."""
    checkout = copy_checkout(tmp_path / "checkout")
    (checkout / "scripts/install-build-deps").write_text("#!/bin/sh\nexit 1\n")
    return checkout


def test_the_release_of_the_actions_repository_is_downloaded_once(
    job, published, release, tmp_path
):
    below = published.folder / f"me/cudaenv/releases/download/v{VERSION}"
    below.parent.mkdir(parents=True)
    below.symlink_to(release)
    published.faults[".tar.gz"] = [503, "cut"]
    github = {"GITHUB_SERVER_URL": published.url, "GITHUB_ACTION_REPOSITORY": "me/cudaenv"}
    for name in ("first", "second"):
        published.requests.clear()
        runner = job(name, CUDAENV_RELEASE_URL=None, **github)
        runner.uses("cache/restore", LOOKUP)
        assert runner.added_to_path() == [str(tmp_path / f"tools/cudaenv/{VERSION}/x64/bin")]
    assert published.requests == []
    assert os.listdir(tmp_path / f"tools/cudaenv/{VERSION}") == ["x64"]
    runner.next_step()
    assert runner.machine.shell("cudaenv --version") == f"cudaenv {VERSION}\n"


def test_a_wrong_digest_fails_the_step_and_keeps_nothing(job, tampered, tmp_path):
    runner = job("runner")
    runner.uses("cache/restore", LOOKUP, status=1)
    assert "SHA-256" in runner.log and trees.names(tmp_path / "tools") == []


def test_a_release_in_a_folder(job, unbuildable, release):
    runner = job("runner", checkout=unbuildable, CUDAENV_RELEASE_URL=release.as_uri())
    runner.uses("cache/restore", LOOKUP | {"lookup-only": "yes"})
    assert "from source" not in runner.log and "'yes' counts as false" in runner.log


def test_a_read_only_tool_cache_is_passed_over(job, tmp_path):
    (tmp_path / "tools").mkdir(mode=0o555)
    runner = job("runner")
    runner.uses("cache/restore", LOOKUP)
    assert runner.added_to_path()[0].startswith(str(runner.machine.env["RUNNER_TEMP"]))


def test_a_ref_that_changed_only_the_docs_gets_the_release(job, unbuildable):
    trees.write(unbuildable, {"README.md": "changed"})
    job("runner", checkout=unbuildable).uses("cache/restore", LOOKUP)


def test_a_ref_that_changed_the_program_builds_it(job, unbuildable):
    trees.write(unbuildable, {"src/cli/main.c": "changed"})
    runner = job("runner", checkout=unbuildable)
    runner.uses("cache/restore", LOOKUP, status=1)
    assert "from source, because this ref has changed" in runner.log
    assert "::error::cannot build cudaenv" in runner.log


def test_without_a_release_it_is_built(job, unbuildable, published):
    runner = job("runner", checkout=unbuildable, CUDAENV_RELEASE_URL=f"{published.url}/none")
    runner.uses("cache/restore", LOOKUP, status=1)
    assert "from source, because" in runner.log and "HTTP 404" in runner.log


def test_a_program_that_the_workflow_names_is_used(job, published):
    runner = job("runner")
    runner.uses("cache/restore", LOOKUP | {"cudaenv-path": PROGRAM})
    assert runner.added_to_path() == [str(PROGRAM.parent)] and published.requests == []


def test_an_older_program_on_the_path_is_passed_over(job, tmp_path):
    runner = job("runner", PATH=f"{tmp_path}/runner/bin:/usr/bin:/bin")
    runner.machine.add_program("cudaenv", "echo cudaenv 0.0.10")
    runner.uses("cache/restore", LOOKUP)
    assert "::warning::" in runner.log and "/tools/" in runner.added_to_path()[0]
