"""How a lock file takes part in choosing the toolkit."""

import pytest

from tests.support import trees
from tests.support.release import publish


@pytest.fixture(autouse=True)
def locked(cudaenv, toolkit, server):
    """The default is 12.2.2, and the working directory has a lock for 12.4.1."""
    publish(server.folder, "12.4.1")
    cudaenv.install("12.4.1")
    cudaenv("lock", "12.4.1", "--profile", "compiler", "--platform", "linux-x86_64")


def chosen(cudaenv, **options):
    current = cudaenv.json("current", **options)
    return current["version"], current["chosen_by"]


def test_the_nearest_of_pin_and_lock_chooses(cudaenv):
    cudaenv.install("--locked")
    trees.write(cudaenv.folder, {".cuda-version": "12.2", "work/below/.cuda-version": "12.2"})
    assert chosen(cudaenv) == ("12.4.1", "lock")
    assert chosen(cudaenv, cwd=cudaenv.cwd / "below") == ("12.2.2", "pin")
    assert chosen(cudaenv, CUDAENV_VERSION="12.2") == ("12.2.2", "variable")
    assert "out of" in cudaenv("path", cwd=cudaenv.cwd / "below").stderr


def test_a_pin_must_agree_with_the_lock_beside_it(cudaenv):
    cudaenv.install()
    for version in ("12", "latest"):
        cudaenv("pin", version)
        assert "-lock-" in cudaenv("path").stdout
    assert "asks for 12.2" in cudaenv("pin", "12.2").stderr
    for command in ("path", "env", "install", "lock --with cublas"):
        assert "asks for 12.2" in cudaenv.error(*command.split())
    cudaenv("lock")
    assert chosen(cudaenv) == ("12.2.2", "pin")
    (cudaenv.cwd / "cudaenv.lock").write_text("{")
    assert "cudaenv.lock" in cudaenv.error("path")


def test_a_project_gets_no_other_archives_than_its_locks(cudaenv):
    shared = cudaenv.root("12.4", cwd=cudaenv.folder)
    assert "install --locked" in cudaenv.error("path")
    before = cudaenv("path", "12.4")
    assert before.stdout == f"{shared}\n" and "install --locked" in before.stderr
    cudaenv.install("--locked")
    after = cudaenv("path")
    assert after.stdout != before.stdout and after.stderr == ""
    assert cudaenv("path", "12.4").stdout == after.stdout
    assert cudaenv.root("12.4", cwd=cudaenv.folder) == shared


def test_the_hook_switches_between_two_trees_of_one_release(cudaenv):
    cudaenv.install("--locked")
    cudaenv("default", "12.4")
    script = 'eval "$(cudaenv init sh)"; echo "$CUDA_HOME"; cd ..; echo "$CUDA_HOME"'
    roots = [cudaenv.root("12.4"), cudaenv.root("12.4", cwd=cudaenv.folder)]
    assert cudaenv.shell(script).split() == list(map(str, roots))


def test_a_damaged_lock_stops_only_what_it_would_choose(cudaenv):
    cudaenv.install("--locked")
    (cudaenv.cwd / "cudaenv.lock").write_text("{")
    assert "cudaenv.lock" in cudaenv.error("path")
    assert "cudaenv.lock" in cudaenv.error("path", "12.4")
    assert "without the lock" in cudaenv("path", "12.2").stderr


def test_a_named_activation_keeps_its_tree_outside_the_project(cudaenv):
    cudaenv.install("--locked")
    script = 'eval "$(cudaenv env 12.4)"; cd ..; cudaenv exec -- printenv CUDA_HOME'
    assert cudaenv.shell(script) == f"{cudaenv.root('12.4')}\n"


def test_a_plain_copy_is_activated_by_its_folder(cudaenv):
    copy = cudaenv.folder / "copy"
    cudaenv.install("12.2", "--profile", "compiler", "--prefix", copy)
    script = 'eval "$(cudaenv env --prefix ../copy)"; command -v nvcc; cudaenv path'
    assert cudaenv.shell(script).split() == [f"{copy}/bin/nvcc", str(copy)]
    lines = cudaenv("env", "--prefix", copy, "--shell", "dockerfile").stdout
    assert f'ENV CUDA_HOME="{copy}"' in lines and str(cudaenv.home) not in lines
    assert "--prefix" in cudaenv.error("env", "--prefix", ".")
