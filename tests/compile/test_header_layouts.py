"""The way in which headers are found changes, and the cache must go on giving nvcc's results.

COMPILE_ROUNDS sets the steps of each random chain, and COMPILE_SEED gives other chains.
"""

import os

import pytest

from tests.compile.header_layouts import BARE, HAS, KERNEL, World, part

ROUNDS = int(os.environ.get("COMPILE_ROUNDS", "22"))
SEED = os.environ.get("COMPILE_SEED", "1")
CHAINS = {"gcc-1": [], "gcc-2": [], "gcc-3": [], "clang": ["-ccbin", "clang++"]}
# A shorter chain may well change too little, and serves only to repeat a failure.
ENOUGH_ROUNDS = 15


@pytest.mark.parametrize("chain", CHAINS)
def test_random_changes_to_the_search_always_give_nvccs_result(project, tmp_path, request, chain):
    project.flags = [*BARE, *CHAINS[chain]]
    world = World(tmp_path, f"{SEED} {chain}")
    steps, outputs, visited, hits, hits_in_new_checkouts = [], [], set(), 0, 0
    for number, said in enumerate(world.steps(ROUNDS)):
        steps.append(f"{number}: {said}")
        arguments, variables = world.command()
        project.folder = world.working_folder
        try:
            outcome = project.check(*arguments, **variables)
        except AssertionError as error:
            settings = [f"{name}={value}" for name, value in variables.items()]
            call = " ".join([*settings, str(project.nvcc), *project.flags, *arguments])
            repeat = f"COMPILE_SEED={SEED} COMPILE_ROUNDS={number + 1} python3 -m pytest"
            report = [f"The seed is {SEED}, and the steps in {world.top} were:", *steps]
            report += [f"In {project.folder}, the cache differs from:", call, str(error)]
            report += [f"Repeat it with: {repeat} '{request.node.nodeid}'"]
            raise pytest.fail.Exception("\n".join(report), pytrace=False) from None
        steps[-1] += f" ({outcome})"
        outputs.append(project.seen.get("k.ptx"))
        hits += outcome == "direct"
        hits_in_new_checkouts += outcome == "direct" and world.root not in visited
        visited.add(world.root)
    if ROUNDS < ENOUGH_ROUNDS:
        return
    story = "\n".join([f"The seed is {SEED}.", *steps])
    assert hits, story
    # With Clang as the host compiler, a result serves only the place in which it was made.
    assert hits_in_new_checkouts or chain == "clang", story
    assert sum(map(bool, outputs)) >= ROUNDS * 3 // 4, story
    assert sum(old != new for old, new in zip(outputs, outputs[1:])) >= ROUNDS // 5, story


def including(operand):
    return f"#include {operand}\n{KERNEL}"


def first_result(project, *arguments):
    def action():
        assert project.compile(*arguments) == "miss"
        return project.last

    return project.outputs_of(action)


B = including("<b.h>")
LIBRARY = {
    "k.cu": including("<lib/lib.h>"),
    "v1/lib.h": '#include "b.h"\n',
    "v2/lib.h": '#include "b.h"\n',
    "v1/b.h": part(1),
    "v2/b.h": part(2),
}
# Each row has the files, a script to run before the first compile, the options, and a script that
# changes nvcc's result. In the options, {} stands for the working folder.
CHANGES = {
    "link below a system folder is re-pointed": (
        LIBRARY,
        "mkdir system; ln -s ../v1 system/lib",
        "-isystem {}/system",
        "ln -sfn ../v2 system/lib",
    ),
    "linked system header is re-pointed": (
        LIBRARY,
        "mkdir -p system/lib; ln -s ../../v1/lib.h system/lib",
        "-isystem {}/system",
        "ln -sf ../../v2/lib.h system/lib",
    ),
    "system folder moves behind a link": (
        {"k.cu": B, "system/b.h": part(1)},
        "",
        "-MD -isystem {}/system",
        "mv system v1; ln -s v1 system",
    ),
    "duplicate folder becomes distinct": (
        {"k.cu": B, "a/other.h": "", "c/b.h": part(1), "new/b.h": part(2)},
        "ln -s a b",
        "-Ia -Ib -Ic",
        "rm b; mv new b",
    ),
    "duplicate of a system folder becomes distinct": (
        {"k.cu": B, "system/b.h": part(1), "c/b.h": part(2)},
        "ln -s system a",
        "-Ia -Ic -isystem system",
        "rm a; cp -r system a",
    ),
    # Clang reports a folder that has two names by the first alone, whichever of them it drops.
    "Clang's duplicate folder becomes distinct": (
        {"k.cu": B, "a/other.h": "", "c/b.h": part(1), "new/b.h": part(2)},
        "ln -s a b",
        "-ccbin clang++ -Ia -Ib -Ic",
        "rm b; mv new b",
    ),
    "Clang's duplicate of a system folder becomes distinct": (
        {"k.cu": B, "system/b.h": part(1), "c/b.h": part(2)},
        "ln -s system a",
        "-ccbin clang++ -Ia -Ic -isystem system",
        "rm a; cp -r system a",
    ),
    "folder becomes a duplicate of a system folder": (
        {"k.cu": B, "a/b.h": part(1), "c/b.h": part(2), "system/other.h": ""},
        "",
        "-Ia -Ic -isystem system",
        "rm -r system; ln -s a system",
    ),
    "folder behind include_next becomes a duplicate": (
        {"k.cu": B, "a/b.h": part(1) + "#include_next <b.h>\n", "c/b.h": part(2)},
        "mkdir b; ln a/b.h b",
        "-Ia -Ib -Ic",
        "rm -r b; ln -s a b",
    ),
    "file in the place of a folder becomes a folder": (
        {"k.cu": B, "a": "", "c/b.h": part(1), "new/b.h": part(2)},
        "",
        "-Ia -Ic",
        "rm a; mv new a",
    ),
    "folder that was searched in vain becomes a file": (
        {"k.cu": B, "c/b.h": part(1)},
        "mkdir a",
        "-Ia -Ic",
        "rmdir a; touch a",
    ),
    "parent of a missing folder becomes a file": (
        {"k.cu": B, "c/b.h": part(1)},
        "",
        "-Ia/include -Ic",
        "touch a",
    ),
    "__has_include of a name with a macro in it": (
        {
            "k.cu": f"{HAS}#define DIR lib\n#if HAS(<DIR/x.h>)\n{part(2)}#endif\n{B}",
            "a/b.h": part(1),
        },
        "mkdir a/lib",
        "-Ia",
        "touch a/lib/x.h",
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_to_the_search_is_seen(project, name):
    files, preparation, options, change = CHANGES[name]
    project.flags = BARE
    project.write(files)
    project.cudaenv.shell(f"set -e; {preparation}")
    command = ["k.cu", *(word.format(project.folder) for word in options.split())]
    before = first_result(project, *command)
    project.cudaenv.shell(f"set -e; {change}")
    project.check(*command)
    assert project.seen != before


def test_a_copy_whose_host_option_names_the_first_checkout_sees_an_edit_there(project):
    project.flags = [*BARE, f"-Xcompiler=-isystem,{project.folder}/lib"]
    project.write({"k.cu": B, "lib/b.h": part(1)})
    before = first_result(project, project.folder / "k.cu")
    other = project.copy_to(project.cudaenv.folder / "other")
    project.write({"lib/b.h": part(2)})
    other.check(other.folder / "k.cu")
    assert other.seen["k.ptx"] != before["k.ptx"]


def test_a_link_into_the_first_checkout_is_no_duplicate_in_a_copy(project):
    project.flags = BARE
    project.write({"k.cu": B, "a/b.h": part(1) + "#include_next <b.h>\n", "c/b.h": part(2)})
    (project.folder / "b").symlink_to(project.folder / "a")
    before = first_result(project, "k.cu", "-Ia", "-Ib", "-Ic")
    project.cudaenv.shell("cp -a . ../other")
    project.folder = project.cudaenv.folder / "other"
    project.check("k.cu", "-Ia", "-Ib", "-Ic")
    assert project.seen["k.ptx"] != before["k.ptx"]


def test_a_system_header_behind_a_link_into_the_first_checkout_keeps_its_name_in_a_copy(project):
    project.flags = [*BARE, "-MD"]
    project.write({"k.cu": B, "v1/b.h": part(1)})
    (project.folder / "system").symlink_to(header_folder := project.folder / "v1")
    first_result(project, project.folder / "k.cu", "-isystem", project.folder / "system")
    project.cudaenv.shell("cp -a . ../other")
    project.folder = project.cudaenv.folder / "other"
    project.check(project.folder / "k.cu", "-isystem", project.folder / "system")
    assert f"{header_folder}/b.h".encode() in project.seen["k.d"]
