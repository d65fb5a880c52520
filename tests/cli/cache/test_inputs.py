"""After a fresh checkout and a restore, real build tools redo exactly what changed."""

import os
import re
import time

import pytest

from tests.support import trees

SOURCES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(p C)\n"
    "add_executable(p main.c a.c b.c)\n",
    "main.c": '#include <stdio.h>\nint a(void), b(void);\nint main() { printf("%d", a() + b()); }',
    "a.c": '#include "a.h"\nint a(void) { return A; }\n',
    "a.h": "#define A 1\n",
    "b.c": "int b(void) { return 10; }\n",
}


def check_out(cache, changes, date):
    trees.remove(cache.cudaenv.cwd)
    trees.write(cache.cudaenv.cwd, SOURCES | changes)
    for name in SOURCES:
        os.utime(cache.cudaenv.cwd / name, (date, date))


def build(cache):
    said = cache.cudaenv.shell("cmake --build build && echo && build/p")
    assert "Configuring" not in said
    return (sorted(re.findall(r"Building C object \S+/(\w+)\.c\.o", said)), said.split()[-1])


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_only_what_changed_is_rebuilt(cache, generator):
    check_out(cache, {}, time.time() - 60)
    cache.cudaenv.shell(f"cmake -B build -G '{generator}'")
    assert build(cache) == (["a", "b", "main"], "11")
    cache.save("k", "--inputs", ".")
    for date in (1000, time.time(), time.time() + 9999):
        check_out(cache, {}, date)
        assert cache.restore("k", "--inputs", ".")["inputs_changed"] == 0
        assert build(cache) == ([], "11")
        check_out(cache, {"a.h": "#define A 2\n"}, date)
        assert cache.restore("k", "--inputs", ".")["inputs_changed"] == 1
        assert build(cache) == (["a"], "12")
        assert build(cache) == ([], "12")


def test_an_output_that_the_entry_lacks_is_not_taken_for_fresh(cache):
    files = {"Makefile": "build/%: src/%\n\tcp $< $@\n", "src/b": "old", "build/a": ""}
    trees.write(cache.cudaenv.cwd, files)
    cache.save("k", "--inputs", "src")
    cache.cudaenv.shell("printf new >src/b; make build/b; printf old >src/b")
    cache.restore("k", "--inputs", "src")
    assert cache.cudaenv.shell("make -s build/b; cat build/b") == "old"


def test_an_entry_without_inputs_makes_every_source_new(cache):
    trees.write(cache.cudaenv.cwd, {"src/a.c": "x"})
    os.utime(cache.cudaenv.cwd / "src/a.c", (1000, 1000))
    cache.save("k", files={"a.o": "y"})
    assert "saved without --inputs" in cache("restore", "--key", "k", "--inputs", "src").stderr
    times = [(cache.cudaenv.cwd / name).stat().st_mtime_ns for name in ("build/a.o", "src/a.c")]
    assert times[0] < times[1]
    assert "--inputs matches nothing" in cache.error("restore", "--key", "k", "--inputs", "typo")
