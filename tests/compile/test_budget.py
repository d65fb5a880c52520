"""All compiles share the machine's cores and memory, and do shared work once.

cicc is a script here, which notes when it starts and ends around a run of the real one."""

import contextlib
import itertools
import os
import resource
import signal
import sys

import pytest

from tests.compile.project import TWO_TARGETS, Project
from tests.compile.toolkits import toolkit
from tests.support.program import PROGRAM, Cudaenv, finish, wait_until

CICC = """#!/bin/sh
echo "start $$" >>"$NOTES/log"
eval "$BEFORE"
{real} "$@" || exit
echo "end $$" >>"$NOTES/log"
"""
HOLD = 'until [ -e "$NOTES/go" ]; do sleep 0.05; done'
MEET = 'until [ "$(grep -c start "$NOTES/log")" -ge {} ]; do sleep 0.05; done'
GROW = f"{sys.executable} -Sc 'import time; x = b\"x\" * (300 << 20); time.sleep(1.5)'"
THREE_TARGETS = [*TWO_TARGETS, "-gencode=arch=compute_86,code=sm_86"]


@pytest.fixture(scope="module")
def noting_toolkit(tmp_path_factory):
    """Links to a real toolkit's files, but for the two that decide which cicc runs."""
    real, root = toolkit("13.2"), tmp_path_factory.mktemp("toolkit")
    for folder in (".", "bin", "nvvm", "nvvm/bin"):
        (root / folder).mkdir(exist_ok=True)
        for path in (real / folder).iterdir():
            if path.name not in ("bin", "nvvm", "nvcc", "cicc"):
                (root / folder / path.name).symlink_to(path)
    (root / "bin/nvcc").write_bytes((real / "bin/nvcc").read_bytes())
    (root / "nvvm/bin/cicc").write_text(CICC.format(real=real / "nvvm/bin/cicc"))
    for program in ("bin/nvcc", "nvvm/bin/cicc"):
        (root / program).chmod(0o755)
    return root


class Machine(Project):
    def begin(self, number=0, *flags, **variables):
        """Starts the compile of a source that has this number."""
        self.write({f"{number}.cu": f"__global__ void kernel(int *x) {{ *x = {number}; }}\n"})
        process = self.start(*flags, "-c", f"{number}.cu", options=["-v"], **variables)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def events(self):
        lines = (self.cudaenv.folder / "log").read_text().splitlines()
        return [line.split()[0] for line in lines]

    def most_at_once(self):
        return max(itertools.accumulate(1 if each == "start" else -1 for each in self.events()))

    def await_starts(self, count):
        wait_until(lambda: self.events().count("start") >= count)

    def go(self):
        (self.cudaenv.folder / "go").touch()


@pytest.fixture
def machine(tmp_path, noting_toolkit, stand_ins):
    settings = {"CUDAENV_COMPILE_JOBS": "4", "CUDAENV_COMPILE_MEMORY": "8G"}
    cudaenv = Cudaenv(tmp_path, NOTES=tmp_path, CUDAENV_COMPILE_IR="never", **settings)
    machine = Machine(cudaenv, noting_toolkit)
    machine.flags = [stand_ins]
    (tmp_path / "log").touch()
    with contextlib.ExitStack() as machine.stack:
        yield machine
        machine.go()


def test_architectures_run_side_by_side_without_threads(machine):
    finish(machine.begin(0, *THREE_TARGETS, BEFORE=MEET.format(3)))
    assert machine.most_at_once() == 3


def test_compiles_with_any_home_share_the_cores(machine, tmp_path):
    settings = {"CUDAENV_COMPILE_JOBS": "2", "BEFORE": MEET.format(2) + "; sleep 0.2"}
    homes = [{"CUDAENV_HOME": tmp_path / f"home{n}", "TMPDIR": tmp_path} for n in range(3)]
    for each in [machine.begin(n, *TWO_TARGETS, **settings, **homes[n]) for n in range(3)]:
        finish(each)
    assert machine.events().count("end") == 6 and machine.most_at_once() == 2


def test_a_step_that_outgrows_memory_waits_and_the_next_build_knows_it(machine):
    settings = {"CUDAENV_COMPILE_MEMORY": "500MiB", "BEFORE": f"{MEET.format(2)}; {GROW}"}
    assert "cicc was stopped" in finish(machine.begin(0, *TWO_TARGETS, **settings)).stderr
    assert sorted(machine.events()) == ["end", "end", "start", "start", "start"]
    settings["BEFORE"] = "sleep 0.3"
    finish(machine.begin(1, *TWO_TARGETS, **settings))
    assert machine.events()[5:] == ["start", "end", "start", "end"]


def test_the_memory_that_cicc_has_freed_goes_to_the_next_step(machine):
    finish(machine.begin(0, *TWO_TARGETS, BEFORE=GROW))
    settings = {"CUDAENV_COMPILE_MEMORY": "500MiB", "BEFORE": f"{GROW}; {MEET.format(4)}"}
    assert "was stopped" not in finish(machine.begin(1, *TWO_TARGETS, **settings)).stderr
    assert machine.events()[4:] == ["start", "start", "end", "end"]
    assert " s for memory" in machine.cudaenv("cache", "stats", "--files").stdout


def test_a_killed_step_runs_again_alone(machine):
    kill_one = f'{MEET.format(2)}; mkdir "$NOTES/killed" 2>/dev/null && kill -9 $$; sleep 0.5'
    said = finish(machine.begin(0, *TWO_TARGETS, BEFORE=kill_one)).stderr
    assert "will run again alone" in said and machine.outcome() == "miss"
    assert machine.events() == ["start", "start", "end", "start", "end"]
    assert machine.check("-c", "0.cu", *TWO_TARGETS) != "miss"


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "suspended"])
def test_a_compile_that_stands_still_keeps_neither_its_core_nor_its_turn(machine, fate):
    first = machine.begin(BEFORE=HOLD, CUDAENV_COMPILE_JOBS="1")
    machine.await_starts(1)
    first.send_signal(fate)
    finish(machine.begin(CUDAENV_COMPILE_JOBS="1"))
    assert machine.events() == ["start", "start", "end"] and machine.outcome() != "direct"


def test_a_suspended_tool_keeps_neither_its_core_nor_its_turn_and_the_wait_is_told(machine):
    first = machine.begin(BEFORE=HOLD, CUDAENV_COMPILE_JOBS="1")
    machine.await_starts(1)
    tool = int((machine.cudaenv.folder / "log").read_text().split()[1])
    os.kill(tool, signal.SIGSTOP)
    try:
        finish(machine.begin(CUDAENV_COMPILE_JOBS="1"))
        listed = machine.cudaenv("cache", "stats", "--files").stdout
    finally:
        os.kill(tool, signal.SIGCONT)
    assert " s for a core" in listed
    machine.go()
    assert "another compile of this file was still under way" in finish(first).stderr


def test_every_run_of_the_host_compiler_within_the_budget_is_a_step(machine):
    """Those are a pass for the host, one for the device, and one for the stub's headers."""
    finish(machine.begin())
    assert machine.outcome() == "miss"
    assert [step["name"] for step in machine.logged["steps"]].count("preprocessor") == 3


def test_a_direct_hit_needs_no_budget(machine, tmp_path):
    machine.write({"a.cu": "__global__ void kernel() {}\n"})
    machine.compile("-c", "a.cu")
    assert machine.compile("-c", "a.cu", CUDAENV_COMPILE_BUDGET_DIR=tmp_path / "new") == "direct"
    assert not (tmp_path / "new").exists()


def test_without_a_ledger_a_compile_has_one_step_at_a_time(machine):
    unusable = {"CUDAENV_COMPILE_BUDGET_DIR": "/dev/null/budget"}
    finish(machine.begin(0, *TWO_TARGETS, BEFORE="sleep 0.3", **unusable))
    assert machine.most_at_once() == 1 and machine.outcome() == "miss"


def test_two_checkouts_at_once_run_each_cicc_once(machine, tmp_path):
    first = machine.begin(0, *TWO_TARGETS, BEFORE=HOLD)
    machine.await_starts(2)
    with machine.copy_to(tmp_path / "other").start(
        *TWO_TARGETS, "-c", "0.cu", options=["-v"]
    ) as two:
        assert any("Waiting for another compile" in line for line in two.stderr)
        machine.go()
        finish(first), finish(two)
    assert machine.events().count("start") == 2
    assert not list(tmp_path.rglob("turn-*"))


def test_a_compile_that_stores_nothing_is_not_waited_for(machine):
    for each in [machine.begin(BEFORE=MEET.format(2), CUDAENV_COMPILE_READ_ONLY="1") for _ in "ab"]:
        assert "Waiting for another" not in finish(each).stderr


def test_an_error_stops_the_later_architectures(machine):
    fail = f'case "$*" in *compute_80*) {MEET.format(2)}; echo error: no >&2; exit 3;; esac; {HOLD}'
    assert "error: no\n" in finish(machine.begin(0, *TWO_TARGETS, BEFORE=fail), 3).stderr


@pytest.mark.parametrize("prefix, at_once", [("+", 2), ("", 3)], ids=["open", "closed"])
def test_further_steps_take_makes_tokens(machine, prefix, at_once):
    """Before 4.4, make names its pipe to every recipe, and leaves it open only to one with a +."""
    if not prefix and "GNU Make 4.3" not in machine.cudaenv.shell("make --version"):
        pytest.skip("this make has no pipe that it closes")
    command = [PROGRAM, "compile", machine.nvcc, *machine.flags, *THREE_TARGETS, "-c", "a.cu"]
    recipe = f"all:\n\t{prefix}{' '.join(map(str, command))}\n"
    machine.write({"Makefile": recipe, "a.cu": "__global__ void kernel() {}\n"})
    before = MEET.format(at_once) + "; sleep 0.3"
    assert not finish(machine.cudaenv.spawn(["make", "-j2"], BEFORE=before)).stderr
    assert machine.most_at_once() == at_once


@pytest.mark.parametrize("fate", [signal.SIGINT, signal.SIGQUIT], ids=["INT", "QUIT"])
def test_a_signal_gives_a_named_pipe_its_tokens_back(machine, tmp_path, fate):
    os.mkfifo(tmp_path / "tokens")
    with open(os.open(tmp_path / "tokens", os.O_RDWR | os.O_NONBLOCK), "r+b", 0) as tokens:
        tokens.write(b"x")
        flags = f"-j2 --jobserver-auth=fifo:{tmp_path}/tokens"
        process = machine.begin(0, *THREE_TARGETS, BEFORE=f"ulimit -c 0; {HOLD}", MAKEFLAGS=flags)
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        machine.await_starts(2)
        assert tokens.read() is None
        process.send_signal(fate)
        finish(process, -fate)
        assert tokens.read() == b"x" and machine.events() == ["start", "start"]


@pytest.mark.parametrize("name, value", [("JOBS", "0"), ("MEMORY", "much"), ("MEMORY", "1M")])
def test_a_wrong_setting_is_named(machine, name, value):
    name = f"CUDAENV_COMPILE_{name}"
    said = finish(machine.begin(**{name: value}), 2).stderr
    assert name in said and ("JOBS" in name or "1MiB or more" in said)
    assert (
        f"problem  budget         {name}"
        in machine.cudaenv("doctor", status=1, **{name: value}).stdout
    )


def test_doctor_shows_the_budget(machine):
    assert "compiles share 4 cores and up to " in machine.cudaenv("doctor", status=None).stdout
