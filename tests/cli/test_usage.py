"""Help, the manual and the command line's own errors."""

import re

import pytest

from tests.support.program import ROOT


def items_in(page, sections):
    """Gives the items of the outermost lists in these sections, each with its nested lists."""
    items, depth, section = [], 0, None
    for line in page.read_text().splitlines():
        section = line[4:] if line.startswith(".Sh ") else section
        depth += line.startswith(".Bl ") - (line == ".El")
        if section not in sections or not depth:
            continue
        if depth == 1 and line.startswith((".It ", ".Bl ")):
            items.append("")
        items[-1] += line + "\n"
    return items


def shared_options(page):
    items = items_in(page, ["DESCRIPTION", "OPTIONS"])
    return [item.splitlines()[0] for item in items if item.startswith(".It Fl ")]


def manual_of(name):
    """Returns the command's own items, and the options that its page or cudaenv(1) gives all."""
    for page in (ROOT / "man").glob("*.1"):
        own = [i for i in items_in(page, ["COMMANDS"]) if re.match(rf"\.It Cm {name}\s", i)]
        if own:
            return "\n".join(own + shared_options(page) + shared_options(ROOT / "man/cudaenv.1"))
    return ""


def test_every_option_is_under_its_own_command_in_the_manual(cudaenv):
    lacking = [
        f"{command['name']} --{option['name']}"
        for command in cudaenv.json("help")["commands"]
        for manual in [manual_of(command["name"])]
        for option in command["options"]
        if not re.search(rf"Fl -{option['name']}(?![-\w])", manual)
    ]
    assert not lacking, ", ".join(lacking)


def test_every_command_has_help_with_examples_and_its_options(cudaenv):
    for command in cudaenv.json("help")["commands"]:
        name = command["name"]
        said = cudaenv(*name.split(), "--help").stdout
        assert f"cudaenv {name}" in said.split("Examples:")[1]
        assert said == cudaenv("help", *name.split()).stdout
        assert len(command["summary"]) <= 62
        for option in command["options"]:
            listed = re.search(rf"^  (-., )?--{option['name']} ", said, re.M)
            assert bool(listed) == (command["hidden"] or not option["hidden"]), (name, option)


@pytest.mark.parametrize("arguments", ["", "--help", "cache --help"])
def test_the_help_fits_one_screen(cudaenv, arguments):
    lines = cudaenv(*arguments.split()).stdout.splitlines()
    assert 10 < len(lines) <= 24 and max(map(len, lines)) <= 80


def test_the_overview_has_each_command_once_and_the_everyday_ones_first(cudaenv):
    purpose, _, everyday, more, _ = cudaenv("--help").stdout.split("\n\n")
    assert "toolkits" in purpose and "builds" in purpose and "nvcc" in purpose
    names = [row[:17].strip() for row in everyday.splitlines()[1:]]
    assert {"install", "env", "cache run", "compile"} <= set(names)
    for row in more.splitlines()[1:]:
        first, *rest = re.split(r", |\|", row[17:])
        names += [first] + [first[: first.find(" ") + 1] + name for name in rest]
    shown = [each["name"] for each in cudaenv.json("help")["commands"] if not each["hidden"]]
    assert sorted([*names, "help"]) == sorted(shown)


def test_the_help_of_cache_says_which_cache_a_command_serves(cudaenv):
    _, build, entries, compiles, both = cudaenv("cache", "--help").stdout.split("\n\n")
    assert build.startswith("Build cache") and "cache save" in build and "cache list" in entries
    assert compiles.startswith("Compile cache") and "cache stats" in compiles
    assert "\n  compile " in compiles and both.startswith("Both") and "cache gc" in both


@pytest.mark.parametrize(
    "before, hidden, after",
    [
        ("", "vs", "list"),
        ("cache", "results", "--import=absent"),
        ("env", "--hook", "cd"),
        ("env", "--follow", ""),
        ("completions bash", "--line", "cudaenv"),
    ],
)
def test_plumbing_is_not_offered_and_still_works(cudaenv, before, hidden, after):
    assert not re.search(rf"  (cache )?{hidden} ", cudaenv(*before.split(), "--help").stdout)
    line = f"--line=cudaenv {before} {hidden[:-1]}"
    assert hidden not in cudaenv("completions", "bash", line).stdout.split()
    cudaenv(*before.split(), hidden, *after.split())


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("stats", "cache stats, list --disk"),
        ("status", "current, list --disk, cache stats"),
        ("info", "current, list --disk, cache stats"),
        ("du", "list --disk"),
        ("clean", "gc, cache gc"),
        ("prune", "gc, cache gc"),
        ("use 12.2", "env, pin, default"),
        ("remove 12.2", "uninstall, cache rm"),
        ("ls", "list"),
        ("activate", "env"),
        ("run nvcc", "exec, cache run"),
        ("save --key k", "cache save"),
        ("cache prune", "cache gc"),
        ("cache compile", "compile"),
        ("instal", "install"),
        ("cach", "cache"),
        ("cache rest", "cache restore"),
        ("frobnicate", ""),
        ("cache xx", ""),
    ],
)
def test_a_guess_leads_to_the_right_command(cudaenv, typed, meant):
    hint = cudaenv.error(*typed.split(), status=2).splitlines()[1]
    named = re.findall(r"'cudaenv (.*?)'", hint)
    assert ", ".join(named) == meant if meant else hint.endswith("--help' lists the commands")
    for words in named:
        cudaenv(*words.split(), "--help")


def test_every_variable_is_in_the_manual():
    manual = " ".join(page.read_text() for page in (ROOT / "man").iterdir())
    source = " ".join(file.read_text() for file in (ROOT / "src").rglob("*.[ch]"))
    for variable in set(re.findall(r'"(CUDAENV_[A-Z_]+)"', source)):
        assert f"Ev {variable}" in manual


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("list --bogus", "hint: run 'cudaenv list --help'"),
        ("install --profil x", "did you mean --profile?"),
        ("install --with", "--with needs a value"),
        ("install --with --dry-run", "--with needs a value"),
        ("list --json=yes", "takes no value"),
        ("list --disk --available", "--disk takes no --available"),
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
