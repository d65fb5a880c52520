"""A CUDA library through the cache."""

import re

from tests.support import trees

SOURCES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(k CUDA)\n"
    "add_library(k a.cu b.cu)\n",
    "a.cu": "__global__ void a(int *x) { *x = 1; }\n",
    "b.cu": "__global__ void b(int *x) { *x = 2; }\n",
}
JOB = """eval "$(cudaenv env 12.2)"
cudaenv cache run --key 'k-{cuda}-{hash:*.cu}' --restore-key 'k-{cuda}-' --path build --inputs . \\
    -- sh -ec '[ -e build ] || cmake -B build -G Ninja; ninja -C build'
ninja -C build -n"""


def test_a_fresh_checkout_compiles_only_the_changed_kernel(homes, tmp_path):
    def job(changes):
        checkout = tmp_path / "checkout"
        trees.remove(checkout)
        trees.write(checkout, SOURCES | changes)
        said = homes["conda"].shell(f"set -e; {JOB}", cwd=checkout)
        assert "cache-matched-key=" in said and said.endswith("ninja: no work to do.\n")
        return sorted(re.findall(r"Building CUDA object \S+/(\w)\.cu", said))

    assert job({}) == ["a", "b"]
    assert job({}) == []
    assert job({"b.cu": "__global__ void b(int *x) { *x = 3; }\n"}) == ["b"]
