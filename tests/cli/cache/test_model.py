"""Whatever users do between two cached builds, the outputs are those of a clean build.

Two machines share a remote. Each step changes one of them at random, runs "cache run" on real make
or ninja, and compares the result with a build of the same sources in an empty folder.
CUDAENV_MODEL_SEEDS and CUDAENV_MODEL_STEPS set the length of the slow test.
"""

import os
import random
import shutil
import time

import pytest

from tests.support import trees
from tests.support.program import Cudaenv
from tests.support.release import publish

# As with a real compiler, the build tool knows neither the toolkit nor the flags.
COMPILER = """
[ -z "$LOG" ] || echo "$1" >>"$LOG"
{ cat "$1" src/common.h; echo "$MODE $CUDAENV_VERSION"; ls "${CUDA_HOME:-.}"/lib64 2>&-; } >"$2"
true
"""
MAKEFILE = """
OBJECTS = $(patsubst src/%.c,$(OUT)/%.o,$(sort $(wildcard src/*.c)))
$(OUT)/app: $(OBJECTS)
\tcat $^ >$@
$(OUT)/%.o: src/%.c src/common.h
\tmkdir -p $(OUT); sh compile.sh $< $@
"""
NINJA = """
mkdir -p $OUT
{
    printf 'builddir = %s\\n' $OUT
    printf 'rule cc\\n command = sh compile.sh $in $out\\n restat = 1\\n'
    printf 'rule link\\n command = cat $in >$out\\n'
    for source in src/*.c; do
        name=${source#src/}
        echo "build $OUT/${name%.c}.o: cc $source | src/common.h"
        objects="$objects $OUT/${name%.c}.o"
    done
    echo "build $OUT/app: link $objects"
} >$OUT/build.ninja
ninja -f $OUT/build.ninja
"""
TOOLS = {"make": "make", "ninja": NINJA}
HASH = "{hash:src/**,Makefile,*.sh}"
KEYS = {
    "hash and inputs": ["--key", "app-{cuda}-" + HASH, "--inputs", "src"],
    "hash": ["--key", "app-{cuda}-" + HASH],
    "git and inputs": ["--key", "app-{cuda}-{git:.}", "--inputs", "."],
    "inputs": ["--key", "app-{cuda}-", "--inputs", "src"],
}
GIT = "git -c user.name=n -c user.email=e"
VERSIONS = ["12.2.2", "12.4.1"]


class Machine:
    def __init__(self, model, name):
        self.model, self.rng = model, model.rng
        remote = model.folder / "share"
        self.cudaenv = Cudaenv(model.folder / name, **model.settings, CUDAENV_CACHE_REMOTE=remote)
        self.cwd, self.log = self.cudaenv.cwd, model.folder / f"{name}.log"
        self.mode, self.version = "release", VERSIONS[0]
        for version in VERSIONS:
            self.cudaenv.install(version, "--profile", "compiler")
        self.cudaenv.shell(f"git clone -q {model.folder}/origin .")

    def sources(self):
        return sorted((self.cwd / "src").glob("*.c"))

    def new_source(self):
        return self.cwd / f"src/s{self.rng.randrange(10**6)}.c"

    def edit(self):
        """There are few texts, so that old states come back."""
        path = self.rng.choice([*self.sources(), self.cwd / "src/common.h"])
        path.write_text(f"{self.rng.randrange(3)}\n")
        return path

    def edit_with_an_old_time(self):
        os.utime(self.edit(), (time.time() - 600,) * 2)
        trees.remove(self.cwd / "debug")

    def add(self):
        self.new_source().write_text("new\n")

    def rename(self):
        self.rng.choice(self.sources()).rename(self.new_source())

    def delete(self):
        if len(self.sources()) > 2:
            self.rng.choice(self.sources()).unlink()

    def switch_branch(self):
        branch = self.rng.choice(["main", "other"])
        self.cudaenv.shell(f"git add -A; {GIT} commit -qm m; git checkout -q {branch}")

    def discard_changes(self):
        self.cudaenv.shell("git checkout -q .; git clean -qf src")

    def switch_toolkit(self):
        self.version = self.rng.choice(VERSIONS)

    def add_component(self):
        self.cudaenv.install(self.version, "--with", "cublas")

    def switch_flags(self):
        self.mode = self.rng.choice(["release", "fast"])

    def build_beside(self):
        """The folder "debug" is not cached, and its build tool has only the times to go by."""
        self.cudaenv.shell("sh build.sh", OUT="debug")
        header = (self.cwd / "src/common.h").read_text()
        for source in self.sources():
            built = (self.cwd / f"debug/{source.stem}.o").read_text()
            assert built == f"{source.read_text()}{header} \n"

    def copy_sources(self, folder):
        ignored = shutil.ignore_patterns("build", "debug")
        shutil.copytree(self.cwd, folder, ignore=ignored, copy_function=shutil.copy)

    def check_out_afresh(self):
        self.copy_sources(self.model.folder / "fresh")
        trees.remove(self.cwd)
        (self.model.folder / "fresh").rename(self.cwd)

    def command(self):
        return ["env", "OUT=build", f"MODE={self.mode}", "sh", "build.sh"]

    def run(self):
        """Returns the answer, and the sources that were compiled."""
        self.log.write_text("")
        options = [*self.model.key, "--restore-key", "app-", "--path", "build"]
        variables = {"CUDAENV_VERSION": self.version, "LOG": self.log}
        answer = self.cudaenv.json("cache", "run", *options, "--", *self.command(), **variables)
        return answer, self.log.read_text().split()

    def check_outputs(self):
        clean = self.model.folder / "clean"
        trees.remove(clean)
        shutil.copytree(self.cwd, clean, ignore=shutil.ignore_patterns("build", "debug", ".git"))
        self.cudaenv("exec", self.version, "--", *self.command(), cwd=clean)
        assert outputs(self.cwd) == outputs(clean)


def outputs(checkout):
    files = (checkout / "build").iterdir()
    return {file.name: file.read_text() for file in files if not file.name.startswith(".ninja")}


class Model:
    def __init__(self, cudaenv, server, tool, key, seed):
        self.folder, self.settings = cudaenv.folder, cudaenv.settings
        self.key, self.rng = KEYS[key], random.Random(f"{tool} {key} {seed}")
        for version in VERSIONS:
            publish(server.folder, version)
        files = {"compile.sh": COMPILER, "Makefile": MAKEFILE, "build.sh": TOOLS[tool]}
        files |= {f"src/{name}": "0\n" for name in ("a.c", "b.c", "c.c", "common.h")}
        trees.write(self.folder / "origin", files | {".gitignore": "/build\n/debug\n"})
        cudaenv.shell(
            f"git init -qb other; git add .; {GIT} commit -qm m; git checkout -qb main;"
            f"git mv src/c.c src/d.c; echo 1 >src/a.c; {GIT} commit -qam m",
            cwd=self.folder / "origin",
        )
        self.machines = [Machine(self, "one"), Machine(self, "two")]

    def step(self):
        machine = self.rng.choice(self.machines)
        changes = ["edit"] * 3 + ["switch_branch", "discard_changes", "build_beside"] * 2
        changes += ["edit_with_an_old_time", "add", "rename", "delete", "check_out_afresh"]
        changes += ["switch_toolkit", "add_component", "switch_flags"]
        for change in self.rng.choices(changes, k=self.rng.randrange(1, 4)):
            print(machine.cudaenv.folder.name, change)
            time.sleep(0.01)  # A build tool cannot order two files of one clock tick.
            getattr(machine, change)()
        answer, compiled = machine.run()
        print("   ", answer["matched_key"], answer["reason"], compiled)
        machine.check_outputs()
        if (machine.cwd / "debug").exists():
            machine.build_beside()
        elif self.rng.random() < 0.3:
            assert machine.run()[0]["cache_hit"]


@pytest.mark.parametrize("tool, key", [("make", "hash and inputs"), ("ninja", "git and inputs")])
def test_outputs_equal_a_clean_build(cudaenv, server, tool, key):
    model = Model(cudaenv, server, tool, key, 0)
    for _ in range(12):
        model.step()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("CUDAENV_MODEL_SEEDS", 1))))
@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("tool", TOOLS)
def test_outputs_equal_a_clean_build_at_length(cudaenv, server, tool, key, seed):
    model = Model(cudaenv, server, tool, key, seed)
    for _ in range(int(os.environ.get("CUDAENV_MODEL_STEPS", 25))):
        model.step()


@pytest.mark.parametrize("tool, key", [("make", "git and inputs"), ("ninja", "hash and inputs")])
def test_a_fresh_checkout_rebuilds_only_what_changed(cudaenv, server, tool, key):
    one, two = Model(cudaenv, server, tool, key, 0).machines
    assert len(one.run()[1]) == 3
    for change, rebuilt in [
        ("echo 7 >src/a.c", ["src/a.c"]),
        ("echo new >src/e.c", ["src/e.c"]),
        ("mv src/b.c src/f.c", ["src/f.c"]),
        ("rm src/d.c", []),
    ]:
        two.cudaenv.shell(change)
        two.check_out_afresh()
        assert two.run()[1] == rebuilt
        two.check_outputs()
