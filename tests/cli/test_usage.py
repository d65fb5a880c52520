"""Help, the manual and the command line's own errors."""

import re

import pytest

from tests.support.program import ROOT


def test_every_command_has_help_with_examples_and_is_in_the_manual(cudaenv):
    manual = " ".join(page.read_text() for page in (ROOT / "man").glob("*.1"))
    for command in cudaenv.json("help")["commands"]:
        name = command["name"]
        said = cudaenv(*name.split(), "--help").stdout
        assert f"cudaenv {name}" in said.split("Examples:")[1]
        assert said == cudaenv("help", *name.split()).stdout
        assert re.search(rf"^\.It Cm {name}\b", manual, re.M), name
        for option in command["options"]:
            assert f"--{option['name']}" in said
            assert re.search(rf"Fl -{option['name']}(?![-\w])", manual), option


def test_every_variable_is_in_the_manual():
    manual = " ".join(page.read_text() for page in (ROOT / "man").iterdir())
    source = " ".join(file.read_text() for file in (ROOT / "src").rglob("*.[ch]"))
    for variable in set(re.findall(r'"(CUDAENV_[A-Z_]+)"', source)):
        assert f"Ev {variable}" in manual


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("instal", "did you mean install?"),
        ("install --profil x", "did you mean --profile?"),
        ("install --with", "--with needs a value"),
        ("install --with --dry-run", "--with needs a value"),
        ("list --json=yes", "takes no value"),
        ("list extra", "does not expect 'extra'"),
        ("uninstall", "needs VERSION"),
        ("gc --jobs 0", "--jobs must be"),
        ("env --shell csh", "sh, bash, zsh, fish"),
    ],
)
def test_usage_errors(cudaenv, arguments, words):
    said = cudaenv.error(*arguments.split(), status=2)
    assert words in said and "\nhint: " in said


def test_errors_are_json_too(cudaenv):
    assert cudaenv.json("path", "12.2", status=1) == {
        "error": {"message": "CUDA 12.2 is not installed", "hint": "run 'cudaenv install 12.2'"}
    }
    assert '"error"' in cudaenv("list", "--bogus", "--json", status=2).stdout


def test_version(cudaenv):
    assert cudaenv("--version").stdout == f"cudaenv {cudaenv.json('--version')['version']}\n"


def test_lost_output_is_a_failure(cudaenv):
    assert "standard output" in cudaenv.shell("cudaenv help 2>&1 >/dev/full", status=1)
