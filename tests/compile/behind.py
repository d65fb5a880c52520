"""A project whose build calls the toolkit's own nvcc, so that the cache is reached from behind."""

import re

from tests.compile.project import Project
from tests.support.program import PROGRAM, finish

STAND_INS = {"CUDAENV_NVCC_STEPS": "-cached", "CUDAENV_NVCC_STEPS_PROGRAM": PROGRAM}


def without_process(content):
    """nvcc writes its process id into every object, as part of its temporary names."""
    if isinstance(content, bytes):
        return re.sub(rb"tmpxft_[0-9a-f]{8}", b"tmpxft_00000000", content)
    return re.sub(r"tmpxft_[0-9a-f]{8}", "tmpxft_00000000", content)


class ProjectBehind(Project):
    def start(self, *arguments, options=(), **variables):
        command = [self.nvcc, *self.flags, *arguments]
        return self.cudaenv.spawn(command, cwd=self.folder, **STAND_INS | variables)

    def plain(self, *arguments, **variables):
        return finish(self.start(*arguments, **variables | dict.fromkeys(STAND_INS)), None)

    def outputs_of(self, action):
        outputs = super().outputs_of(action)
        return {
            name: each if name == "status" else without_process(each)
            for name, each in outputs.items()
        }

    def copy_to(self, folder, cudaenv=None, toolkit=None):
        other = super().copy_to(folder, cudaenv, toolkit)
        other.__class__ = ProjectBehind
        return other

    def ran(self):
        """The tools that the last call did not get from the cache."""
        return sorted({step["name"] for step in self.logged["steps"] if not step["reused"]})
