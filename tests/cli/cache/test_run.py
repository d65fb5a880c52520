"""What "cache run" is to its command: a transparent parent that gives it the key's toolkit."""

import os
import pty
import signal
from pathlib import Path

from tests.support import trees
from tests.support.program import PROGRAM, finish, wait_until

RUN = ["run", "--key", "k", "--path", "out", "--"]
# It logs each signal, and ends when the file "stop" appears.
LOGGER = """
import os, signal, time
for each in (signal.SIGINT, signal.SIGTERM):
    signal.signal(each, lambda number, _: print(number, file=open("log", "a")))
open("log", "w")
while not os.path.exists("stop"): time.sleep(0.01)
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_no_part_of_the_build_outlives_a_termination(cache):
    script = "sh -c 'echo $$ >pid.new; mv pid.new pid; exec sleep 99'; touch out"
    job = cache.cudaenv.start("cache", *RUN, "sh", "-c", script)
    pid = cache.cudaenv.cwd / "pid"
    wait_until(pid.exists)
    job.terminate()
    finish(job, -signal.SIGTERM)
    wait_until(lambda: not is_running(int(pid.read_text())))
    assert cache.keys() == []


def test_each_signal_is_passed_on(cache):
    log = cache.cudaenv.cwd / "log"
    job = cache.cudaenv.start("cache", *RUN, "python3", "-c", LOGGER)
    wait_until(log.exists)
    for count in (1, 2):
        job.terminate()
        wait_until(lambda: len(log.read_text().split()) >= count)
    (cache.cudaenv.cwd / "stop").touch()
    finish(job, -signal.SIGTERM)
    assert log.read_text().split() == ["15", "15"] and cache.keys() == []


def test_one_ctrl_c_arrives_once(cache):
    log = cache.cudaenv.cwd / "log"
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(cache.cudaenv.cwd)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        command = [PROGRAM, "cache", *RUN, "python3", "-c", LOGGER]
        os.execve(PROGRAM, command, cache.cudaenv.environment({}))
    wait_until(log.exists)
    os.write(terminal, b"\x03")
    wait_until(log.read_text)
    # A second SIGINT would be sent before this signal is passed on.
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: "15" in log.read_text())
    (cache.cudaenv.cwd / "stop").touch()
    assert os.WIFSIGNALED(os.waitpid(pid, 0)[1])
    os.close(terminal)
    assert log.read_text().split() == ["2", "15"]


def test_a_script_needs_no_first_line(cache):
    trees.write(cache.cudaenv.cwd, {"build.sh": "echo $1 >out"})
    (cache.cudaenv.cwd / "build.sh").chmod(0o755)
    cache(*RUN, "./build.sh", "word")
    assert (cache.cudaenv.cwd / "out").read_text() == "word\n"


def test_the_command_gets_the_toolkit_that_the_key_names(cache, toolkit):
    other = cache.cudaenv.add_program("nvcc", "echo other")
    script = ["--path", "out", "--", "sh", "-c", "command -v nvcc >out"]
    assert str(other) in cache("run", "--key", "k-{cuda}", *script).stderr
    assert (cache.cudaenv.cwd / "out").read_text() == f"{cache.cudaenv.root()}/bin/nvcc\n"
    cache("run", "--key", "plain", *script)
    assert (cache.cudaenv.cwd / "out").read_text() == f"{other}\n"
    assert str(other) in cache.json("save", "--key", "s-{cuda}", "--path", "out")["not_saved"]


def test_the_command_can_get_the_compile_cache(cache, toolkit):
    command = ["--path", "out", "--", "sh", "-c", "command -v nvcc >out"]
    cache("run", "--compile-cache", "--key", "{cuda}", *command)
    first = (cache.cudaenv.cwd / "out").read_text()
    cache("run", "--key", "{cuda}-by-variable", *command, CUDAENV_COMPILE_CACHE="1")
    assert (cache.cudaenv.cwd / "out").read_text() == first
    assert first.startswith(f"{cache.cudaenv.home}/launchers/")


def test_every_variable_of_the_build_leads_to_the_keys_toolkit(cache, toolkit, tmp_path):
    trees.write(tmp_path, {"other/bin/nvcc": ""})
    others = {"NVCC": tmp_path / "other/bin/nvcc", "CUDA_ROOT": tmp_path / "deleted"}
    build = ["sh", "-c", 'echo "$NVCC" "$CUDA_ROOT" >out']
    said = cache("run", "--key", "k-{cuda}", "--path", "out", "--", *build, **others)
    assert "the command gets the toolkit of the key" in said.stderr
    assert (cache.cudaenv.cwd / "out").read_text() == f"{toolkit}/bin/nvcc {toolkit}\n"


def test_read_only_reaches_the_compiles_of_any_build(cache):
    command = [*RUN[1:], "sh", "-c", "mkdir -p out; echo is=$CUDAENV_COMPILE_READ_ONLY"]
    assert "is=1\n" in cache("run", "--read-only", *command).stdout and cache.keys() == []
    assert "is=\n" in cache("run", *command).stdout and cache.keys() == ["k"]


def test_what_the_command_leaves_running_is_waited_for_or_keeps_the_save_back(cache):
    late = "echo 1 >out; (until [ -e go ]; do sleep 0.05; done; echo 2 >>out) >/dev/null 2>&1 &"
    assert "left a process running" in cache(*RUN, "sh", "-c", late).stderr
    (cache.cudaenv.cwd / "go").touch()
    wait_until(lambda: (cache.cudaenv.cwd / "out").read_text() == "1\n2\n")
    for said in ("Saved", "Restored"):
        (cache.cudaenv.cwd / "out").unlink()
        assert said in cache(*RUN, "sh", "-c", late).stderr
        assert (cache.cudaenv.cwd / "out").read_text() == "1\n2\n"


def test_a_daemon_and_the_shells_own_children_do_not_keep_the_save_back(cache):
    daemon = "setsid sh -c 'until [ -e go ]; do sleep 0.05; done' >/dev/null 2>&1 & touch out"
    script = f'exec cudaenv cache {" ".join(RUN)} sh -c "$DAEMON" > >(exec cat &>/dev/null)'
    cache.cudaenv.shell(script, "bash", DAEMON=daemon)
    (cache.cudaenv.cwd / "go").touch()
    assert cache.keys() == ["k"]
