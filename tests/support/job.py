"""Runs the actions under node, with the variables and files that a runner gives them."""

import html
import re
import shutil

import yaml

from tests.support.program import ROOT, Cudaenv, finish

NODE = shutil.which("node")
VERSION = re.search(r"VERSION := (\S+)", (ROOT / "Makefile").read_text())[1]
STEP_FILES = ("OUTPUT", "ENV", "STATE", "PATH", "STEP_SUMMARY")


def copy_checkout(folder):
    """Copies what a runner gets of this repository when a workflow uses one of its actions."""
    left_out = shutil.ignore_patterns(".git", "build", "node_modules", "__pycache__")
    return shutil.copytree(ROOT, folder, ignore=left_out)


class Job:
    """One job on a new machine. `checkout` is where the actions come from."""

    def __init__(self, folder, checkout=ROOT, **variables):
        self.machine = Cudaenv(folder, **{"RUNNER_TEMP": folder / "tmp", **variables})
        self.checkout = checkout
        self.build = self.machine.cwd / "build"

    def node(self, script, *arguments, status=0, **variables):
        process = finish(self.machine.spawn([NODE, script, *arguments], **variables), status)
        return process.stdout + process.stderr

    def uses(self, action, inputs, status=0, **variables):
        """Runs the main step and returns its outputs. `post` then runs the post step."""
        folder = self.checkout / "action" / action
        described = yaml.safe_load((folder / "action.yml").read_text())
        assert set(inputs) <= set(described["inputs"])
        for name, declared in described["inputs"].items():
            variables[f"INPUT_{name.upper()}"] = inputs.get(name, declared.get("default", ""))
        for name in STEP_FILES:
            variables[f"GITHUB_{name}"] = self.machine.folder / name
            variables[f"GITHUB_{name}"].write_text("")
        self.log = self.node(folder / described["runs"]["main"], status=status, **variables)
        state = {f"STATE_{name}": value for name, value in self.written("STATE").items()}
        self.post = lambda: self.node(folder / described["runs"]["post"], **variables, **state)
        assert set(self.written("OUTPUT")) <= set(described.get("outputs", []))
        return self.written("OUTPUT")

    def written(self, name):
        text = (self.machine.folder / name).read_text()
        found = re.findall(r"^([\w-]+)(?:=([^\n]*)|<<(\S+)\n(.*?)\n\3)$", text, re.M | re.S)
        return {name: plain or block for name, plain, _, block in found}

    def added_to_path(self):
        return (self.machine.folder / "PATH").read_text().splitlines()

    def next_step(self):
        """Takes over the last step's variables and PATH, as a runner does between steps."""
        path = [*reversed(self.added_to_path()), self.machine.env["PATH"]]
        self.machine.env |= self.written("ENV") | {"PATH": ":".join(path)}

    def summary(self):
        """Returns the rows of the last step's summary tables, by their first cell."""
        text = (self.machine.folder / "STEP_SUMMARY").read_text()
        rows = re.findall(r"^\| ([^|]*) \| ([^|]*) \|$", text, re.M)
        return {name: html.unescape(value) for name, value in rows}
