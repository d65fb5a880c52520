"""The hook beside tools that edit PATH or the prompt, in real interactive shells."""

import shutil
import sys

import pytest

from tests.support import trees
from tests.support.program import PROGRAM
from tests.support.release import publish

SHELLS = {
    "bash": ("bash --norc -i", 'eval "$(cudaenv init bash)"', "activate"),
    "zsh": ("zsh -f -i", 'eval "$(cudaenv init zsh)"', "activate"),
    "tcsh": ("tcsh -f -i", "cudaenv init tcsh | source /dev/stdin", "activate.csh"),
}
NOTE = 'sh -c \'echo "$(command -v nvcc) $CUDA_HOME" >>"$HOME/seen"\''


@pytest.fixture
def projects(cudaenv, toolkit, server):
    """What NOTE writes in the folder "old", and where the default applies."""
    publish(server.folder, "11.8.0")
    cudaenv.install("11.8", "--profile", "compiler")
    trees.write(cudaenv.cwd, {"old/.cuda-version": "11.8"})
    return [f"{root}/bin/nvcc {root}" for root in (cudaenv.root("11.8"), toolkit)]


def typed(cudaenv, shell, *lines, **variables):
    """Types the lines at a prompt, and returns what each NOTE among them saw."""
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    trees.write(cudaenv.folder, {"typed": "\n".join(lines) + "\n"})
    said = cudaenv.shell(f"{SHELLS[shell][0]} <../typed 2>&1", **variables)
    assert "not found" not in said and "syntax error" not in said
    return (cudaenv.folder / "user/seen").read_text().splitlines()


@pytest.mark.parametrize("shell", SHELLS)
def test_a_path_that_venv_puts_back_is_repaired(cudaenv, projects, shell):
    cudaenv.shell(f"{sys.executable} -m venv --without-pip venv")
    _, init, activate = SHELLS[shell]
    steps = [init, init, f"source venv/bin/{activate}", "cd old", NOTE, "deactivate", NOTE]
    steps += ["printenv PATH >../path", "cd ..", NOTE]
    assert typed(cudaenv, shell, *steps) == [projects[0], projects[0], projects[1]]
    assert "12.2.2" not in (cudaenv.cwd / "path").read_text()


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_repairs_at_its_prompt(cudaenv, projects):
    steps = ["cudaenv init fish | source", "set saved $PATH", "cd old", "set PATH $saved"]
    cudaenv.shell("; ".join([*steps, "emit fish_prompt", NOTE]), "fish")
    assert (cudaenv.folder / "user/seen").read_text() == f"{projects[0]}\n"


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh", "fish", "tcsh"])
def test_the_hook_needs_no_cudaenv_on_path(cudaenv, projects, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    program = cudaenv.folder / "it's a! $x `y` \\/cudaenv"
    program.parent.mkdir()
    shutil.copy(PROGRAM, program)
    cudaenv.env["PATH"] = "/usr/bin:/bin"
    cudaenv.shell(f'"$P" init {shell} >hook', P=program)
    cudaenv.shell(f"{'.' if shell == 'sh' else 'source'} ./hook\ncd old\n{NOTE}", shell)
    assert (cudaenv.folder / "user/seen").read_text() == f"{projects[0]}\n"


@pytest.mark.skipif(not shutil.which("direnv"), reason="direnv is not installed")
@pytest.mark.parametrize("order", [1, -1])
def test_direnv(cudaenv, projects, order):
    trees.write(cudaenv.cwd, {"old/.envrc": "PATH_add tools\n"})
    hooks = [SHELLS["bash"][1], 'eval "$(direnv hook bash)"'][::order]
    steps = ["direnv allow old", "cd old", NOTE, "cd ..", NOTE]
    assert typed(cudaenv, "bash", *hooks, *steps) == projects


@pytest.mark.parametrize("theirs", ["PROMPT_COMMAND='PATH=$P;'", "PROMPT_COMMAND=(true 'PATH=$P')"])
def test_the_hook_runs_after_the_users_prompt_command(cudaenv, projects, theirs):
    steps = ["set -u; P=$PATH", theirs, SHELLS["bash"][1], NOTE]
    assert typed(cudaenv, "bash", *steps) == [projects[1]]


def test_child_shells(cudaenv, projects):
    other = cudaenv.add_program("nvcc", "").parent
    profile = f"PATH={other}:$PATH; {SHELLS['bash'][1]}"
    steps = ["export PROMPT_COMMAND=true", profile, "cd old", "bash --norc -i", NOTE, profile, NOTE]
    assert typed(cudaenv, "bash", *steps) == [projects[0], projects[0]]


def test_unset_holds_until_the_next_cd(cudaenv, projects):
    steps = [SHELLS["bash"][1], 'eval "$(cudaenv env --unset)"', NOTE, "cd old", NOTE]
    assert typed(cudaenv, "bash", *steps) == [" ", projects[0]]


def test_a_toolkit_that_a_module_loaded_is_left_alone(cudaenv, projects):
    root = cudaenv.root("11.8")
    load = f"export PATH={root}/bin:$PATH CUDA_HOME={root} CUDAENV_ACTIVE=11.8.0"
    assert typed(cudaenv, "bash", SHELLS["bash"][1], load, "cd /", NOTE) == [projects[0]]


def test_tcsh_keeps_the_users_aliases_and_takes_an_eval(cudaenv, projects):
    steps = ["alias cwdcmd 'set last = $cwd:t'", 'eval "`cudaenv init tcsh`"', "cd old"]
    steps += ["echo $last >>~/seen", NOTE, 'eval "`cudaenv env 12.2 --shell tcsh`"', NOTE]
    assert typed(cudaenv, "tcsh", *steps) == ["old", *projects]
