"""A folder of sources that is compiled both through the cache and by plain nvcc."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.support.program import Cudaenv, finish

# Most of a small compile goes into CUDA's math and intrinsics, which these guards leave out.
GUARDS = """MATH_FUNCTIONS_H MATH_FUNCTIONS_HPP DEVICE_FUNCTIONS_HPP DEVICE_DOUBLE_FUNCTIONS_H
    DEVICE_ATOMIC_FUNCTIONS_H SM_20_ATOMIC_FUNCTIONS_H SM_32_ATOMIC_FUNCTIONS_H
    SM_60_ATOMIC_FUNCTIONS_H SM_20_INTRINSICS_H SM_30_INTRINSICS_H SM_32_INTRINSICS_H
    SM_61_INTRINSICS_H SM_70_RT_H SM_80_RT_H SM_90_RT_H SM_100_RT_H
    TEXTURE_INDIRECT_FUNCTIONS_H SURFACE_INDIRECT_FUNCTIONS_H""".split()
LIGHT = ["-Xcompiler=" + ",".join(f"-D__{guard}__" for guard in GUARDS)]
KERNEL = """#include "value.h"
__global__ void kernel(int *x) { *x = VALUE; }
void launch(int *x) { kernel<<<1, 1>>>(x); }
"""
SOURCES = {"src/a.cu": KERNEL, "include/value.h": "#define VALUE 1\n"}
COMMAND = ["-Iinclude", "-c", "src/a.cu", "-o", "a.o"]
PTX = ["-Iinclude", "-ptx", "src/a.cu"]
TWO_TARGETS = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]


class Project:
    def __init__(self, cudaenv: Cudaenv, toolkit: Path, folder=None):
        self.cudaenv = cudaenv
        self.nvcc = toolkit / "bin/nvcc"
        self.folder = folder or cudaenv.cwd
        self.flags = [*LIGHT, "-Wno-deprecated-gpu-targets"]

    def write(self, files):
        """A text of None removes the file."""
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.unlink()
            else:
                path.write_text(text)

    def copy_to(self, folder, cudaenv=None, toolkit=None):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        other = Project(cudaenv or self.cudaenv, toolkit or self.nvcc.parents[1], folder)
        other.flags = self.flags
        return other

    def start(self, *arguments, options=(), **variables):
        command = ["compile", *options, self.nvcc, *self.flags, *arguments]
        return self.cudaenv.start(*command, cwd=self.folder, **variables)

    def outcome(self):
        """The layer of the one call since the last time, or the reason for passing it through."""
        self.stats = self.cudaenv.json("cache", "stats", "--files", "--zero")
        [self.logged] = self.stats["files"]
        return self.logged["reason" if self.logged["layer"] == "passed_through" else "layer"]

    def compile(self, *arguments, status=0, **options):
        self.last = finish(self.start(*arguments, **options), status)
        return self.outcome()

    def plain(self, *arguments, **variables):
        """With --keep, nvcc's temporary names hold no process id, so its outputs are repeatable."""
        with tempfile.TemporaryDirectory(dir=self.cudaenv.folder) as kept:
            command = [self.nvcc, *self.flags, *arguments, "--keep", "--keep-dir", kept]
            return finish(self.cudaenv.spawn(command, cwd=self.folder, **variables), None)

    def outputs_of(self, action):
        """Runs it, and takes away the outputs that it left."""
        endings = (".o", ".d", ".ptx", ".cubin", ".fatbin", ".ltoir", ".optixir")
        paths = lambda: [p for p in self.folder.rglob("*") if p.suffix in endings]  # noqa: E731
        for path in paths():
            path.unlink()
        ran = action()
        files = {os.path.relpath(path, self.folder): path.read_bytes() for path in paths()}
        return {"status": ran.returncode, "stdout": ran.stdout, "stderr": ran.stderr} | files

    def check(self, *arguments, **variables):
        """Asserts that the cache does all that nvcc does, byte for byte. Returns the outcome."""
        ours = self.outputs_of(lambda: finish(self.start(*arguments, **variables), None))
        outcome = self.outcome()
        self.seen = self.outputs_of(lambda: self.plain(*arguments, **variables))
        different = [name for name in ours | self.seen if ours.get(name) != self.seen.get(name)]
        assert not different, f"{outcome}: {different}\n{ours['stderr']}\n{self.seen['stderr']}"
        assert outcome != "error" or ours["status"]
        assert not ours["status"] or outcome not in ("direct", "tokens", "miss")
        assert not list((self.cudaenv.folder / "tmp").glob("cudaenv*"))
        return outcome

    def check_edit(self, files, *arguments, **variables):
        """Asserts that the edit changes nvcc's object, and that the cache follows."""
        self.compile(*arguments, **variables)
        before = (self.folder / "a.o").read_bytes()
        self.write(files)
        outcome = self.check(*arguments, **variables)
        assert self.seen["a.o"] != before
        return outcome


def moved_toolkit(toolkit, folder):
    """A copy that shares its large files where it can."""

    def link_or_copy(source, target):
        linkable = os.stat(source).st_dev == os.stat(folder.parent).st_dev
        (os.link if linkable and os.path.getsize(source) > 1 << 20 else shutil.copy)(source, target)

    return Path(shutil.copytree(toolkit, folder, symlinks=True, copy_function=link_or_copy))
