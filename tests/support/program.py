"""Runs the real program in a clean environment."""

import itertools
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CUDAENV_PROGRAM", ROOT / "build/cudaenv"))
SANITIZER_STATUS = 99
# The kinds that faults.c injects. The last has so many steps that "make test-slow" runs it.
FAULT_KINDS = ["kill", "enospc", "eio", pytest.param("metadata", marks=pytest.mark.slow)]


class Cudaenv:
    def __init__(self, folder, program=PROGRAM, **variables):
        self.folder = folder
        self.program = program
        self.settings = variables
        self.home = folder / "home"
        self.cwd = folder / "work"
        self.bin = folder / "bin"
        for each in (self.cwd, self.bin, folder / "tmp", folder / "user"):
            each.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": f"{self.bin}:{program.parent}:/usr/bin:/bin",
            "HOME": str(folder / "user"),
            "TMPDIR": str(folder / "tmp"),
            "CI": "true",
            "LC_ALL": "C.UTF-8",
            "CUDAENV_HOME": str(self.home),
            "CUDAENV_COMPILE_BUDGET_DIR": str(folder / "budget"),
            "CUDAENV_SOURCES": "nvidia",
            "CUDAENV_MIRROR": str(folder / "no-mirror"),
            "ASAN_OPTIONS": f"verify_asan_link_order=0:handle_sigill=1:exitcode={SANITIZER_STATUS}",
            "TSAN_OPTIONS": f"halt_on_error=1:exitcode={SANITIZER_STATUS}",
            **variables,
        }

    def environment(self, changes):
        return {k: os.fspath(v) for k, v in (self.env | changes).items() if v is not None}

    def spawn(self, command, cwd=None, **variables):
        return subprocess.Popen(
            command,
            cwd=cwd or self.cwd,
            env=self.environment(variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="surrogateescape",
        )

    def start(self, *arguments, **options):
        return self.spawn([self.program, *arguments], **options)

    def __call__(self, *arguments, status=0, **options):
        """Upper-case keywords set variables; None unsets one."""
        return finish(self.start(*arguments, **options), status)

    def json(self, *arguments, **options):
        return json.loads(self("--json", *arguments, **options).stdout)

    def error(self, *arguments, status=1, **options):
        """Returns stderr, having checked that it has exactly one error line."""
        said = self(*arguments, status=status, **options).stderr
        assert sum(line.startswith("error: ") for line in said.splitlines()) == 1, said
        return said

    def shell(self, script, shell="sh", status=0, **options):
        return finish(self.spawn([shell, "-c", script], **options), status).stdout

    def install(self, *arguments, **options):
        return self("install", "--no-selftest", *arguments, **options)

    def root(self, version="12.2", **options):
        return Path(self("path", version, **options).stdout[:-1])

    def installed(self):
        return {each["version"]: each["components"] for each in self.json("list")["toolkits"]}

    def add_program(self, name, script):
        path = self.bin / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def each_fault(self, library, kind, *arguments, before=lambda: None, **variables):
        """Runs the command with a fault at its first write, then at its second, and so on."""
        mark = self.folder / "fault-happened"
        for step in itertools.count(1):
            before()
            mark.unlink(missing_ok=True)
            fault = {"FAULT": kind, "FAULT_AT": str(step), "FAULT_MARK": mark}
            if kind == "metadata":
                fault["CI"] = None  # With CI set, nothing is flushed.
            result = self(*arguments, status=None, LD_PRELOAD=library, **fault, **variables)
            if not mark.exists():
                assert step > 3 and result.returncode == 0, result.stderr
                return
            assert result.returncode in ((-9,) if kind == "kill" else (0, 1)), result.stderr
            yield result


def finish(process, status=0):
    """A status of None accepts any that is not a sanitizer's."""
    try:
        out, err = process.communicate(timeout=900)
    finally:
        process.kill()
    assert process.returncode != SANITIZER_STATUS, err
    assert status in (None, process.returncode), f"status {process.returncode}\n{out}\n{err}"
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
