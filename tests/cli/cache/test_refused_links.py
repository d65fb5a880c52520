"""The shared folders of virtual machines refuse hard links with unusual codes."""

import os
import subprocess

import pytest

from tests.support import trees
from tests.support.cache import Cache

SHIM = """#include <errno.h>
int link(const char *from, const char *to) { errno = CODE; return -1; }
int linkat(int a, const char *from, int b, const char *to, int flags) { return link(from, to); }"""


@pytest.mark.parametrize("code", ["EINVAL", "EIO", "ENOENT"])
def test_files_are_copied_instead(cudaenv, tmp_path, code):
    command = ["cc", "-shared", "-fPIC", f"-DCODE={code}", "-o", tmp_path / "shim.so", "-xc", "-"]
    subprocess.run(command, input=SHIM, text=True, check=True)
    cache = Cache(cudaenv)
    trees.write(cache.build, {"a": "text"})
    os.link(cache.build / "a", cache.build / "b")
    cudaenv.shell("tar -cf build.tar build")
    cudaenv.env["LD_PRELOAD"] = tmp_path / "shim.so"
    assert cache.save("saved")["saved"]
    cache("import", "build.tar", "--key", "imported")
    for key in ("saved", "imported"):
        assert cache.fresh(key) and (cache.build / "b").read_text() == "text"
        assert (cache.build / "b").stat().st_nlink == 1
