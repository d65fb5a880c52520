"""init and completions, in real shells."""

import shutil

import pytest

from tests.support import trees
from tests.support.release import publish


def needs(shell):
    return pytest.param(
        shell, marks=pytest.mark.skipif(not shutil.which(shell), reason=f"no {shell}")
    )


@pytest.mark.parametrize("shell", ["sh", "bash", needs("zsh"), needs("fish")])
def test_cd_switches_the_toolkit(cudaenv, toolkit, server, shell):
    publish(server.folder, "11.8.0")
    cudaenv.install("11.8")
    pins = {"old/sub/x": "", "old/.cuda-version": "11.8\r\n", "absent/.cuda-version": "13"}
    trees.write(cudaenv.cwd, pins | {"evil/.cuda-version": "$(touch ran)"})
    start = "cudaenv init fish | source" if shell == "fish" else f'eval "$(cudaenv init {shell})"'
    steps = (
        f'cd {to} && echo "[$CUDAENV_ACTIVE]"' for to in "old/sub .. ../absent ../evil ..".split()
    )
    said = cudaenv.shell("; ".join([start, *steps, "printenv PATH"]), shell).split()
    assert said[:-1] == ["[11.8.0]", "[11.8.0]", "[]", "[]", "[12.2.2]"]
    assert said[-1] == f"{toolkit}/bin:{cudaenv.env['PATH']}" and not list(cudaenv.cwd.rglob("ran"))


def test_a_named_version_outlasts_a_cd(cudaenv, toolkit):
    trees.write(cudaenv.cwd, {"project/.cuda-version": "13"})
    script = 'eval "$(cudaenv init bash)"; eval "$(cudaenv env 12.2)"; cd project; cd none 2>&-'
    script += '; echo $? "$CUDAENV_ACTIVE"; cudaenv exec -- cudaenv current'
    assert cudaenv.shell(script, "bash") == "1 12.2.2\n12.2.2 (chosen by CUDAENV_VERSION)\n"


@pytest.mark.parametrize(
    "line, words",
    [
        ("cudaenv in", "install init"),
        ("cudaenv cache ru", "run"),
        ("cudaenv cache save --rep", "--replace"),
        ("cudaenv cache save --rem", "--remote"),
        ("cudaenv init t", "tcsh"),
        ("cudaenv install --profile ", "compiler default full runtime"),
        ("cudaenv install --with cublas,cusp", "cublas,cusparse cublas,cusparselt"),
        ("cudaenv install --profile=f", "--profile=full"),
        ("cudaenv install 11.3", "11.3.0 11.3.1"),
        ("cudaenv env ", "12.2.2"),
        ("cudaenv help vs ", "list install uninstall"),
        ("cudaenv exec -- ", ""),
        ("cudaenv nonsense ", ""),
    ],
)
def test_candidates(cudaenv, toolkit, line, words):
    assert cudaenv("completions", "bash", f"--line={line}").stdout.split() == words.split()


COMPLETING = {
    "bash": 'eval "$(cudaenv completions bash)"; COMP_LINE="cudaenv cache rest --x" COMP_POINT=18'
    '; $(complete -p cudaenv | cut -d" " -f5); echo "${COMPREPLY[@]}"',
    "zsh": 'eval "$(cudaenv completions zsh)"'
    "; compadd() { print ${(P)2} }; words=(cudaenv cache rest) CURRENT=3; $_comps[cudaenv]",
    "fish": "cudaenv completions fish | source; complete -C 'cudaenv cache rest'",
}


@pytest.mark.parametrize("shell", ["bash", needs("zsh"), needs("fish")])
def test_completion(cudaenv, shell):
    assert cudaenv.shell(COMPLETING[shell], shell).split() == ["restore"]


@pytest.mark.parametrize("own", ["alias cd=z", 'cd() { z "$@"; }'])
def test_the_users_own_cd_stays_in_bash(cudaenv, toolkit, own):
    trees.write(cudaenv.cwd, {"project/.cuda-version": "13"})
    lines = ['z() { builtin cd "$@"; echo mine; }', own, 'eval "$(cudaenv init bash)"']
    lines += ["cd project", 'echo "[$CUDAENV_ACTIVE]"', "cd ..; false", 'echo $? "$CUDAENV_ACTIVE"']
    trees.write(cudaenv.cwd, {"typed": "\n".join(lines) + "\n"})
    assert cudaenv.shell("bash --norc -i <typed").split() == ["mine", "[]", "mine", "1", "12.2.2"]
