"""A hit is this run's result, and nothing is saved under a key that is untrue."""

import os
import time

import pytest

from tests.support import trees

GIT = "git -c user.name=n -c user.email=e -c protocol.file.allow=always"
COPY = "rm -rf build; cp -rL src build"


@pytest.fixture
def cwd(cache):
    return cache.cudaenv.cwd


def run(cache, key, script, *options, path="build", **variables):
    arguments = ["run", "--key", key, "--path", path, *options, "--", "sh", "-c", script]
    return cache.json(*arguments, **variables)


def commit(cache, folder="."):
    script = f"cd {folder}; git init -q; git add -A; {GIT} commit -qm m; git rev-parse HEAD"
    return cache.cudaenv.shell(script).strip()


def test_each_command_keeps_its_own_result(cache):
    scripts = {name: f"mkdir -p build; echo {name} >build/{name}" for name in ("secret", "debug")}
    run(cache, "k", scripts["secret"])
    trees.remove(cache.build)
    missed = run(cache, "k", scripts["debug"], "--restore-key", "k")
    assert (missed["reason"], missed["matched_key"]) == ("other-command", None)
    assert missed["saved"] and "secret" not in str(missed)
    for name, script in scripts.items():
        assert run(cache, "k", script)["cache_hit"] and trees.names(cache.build) == [name]
    assert len(cache.keys()) == 2
    cache("rm", "k")
    assert cache.keys() == []


@pytest.mark.parametrize("key", ["k-{hash:src/**}", "x" * 448 + "{hash:src/**}"])
def test_the_names_of_hashed_files_count(cache, cwd, key):
    trees.write(cwd, {"src/a": "1"})
    first = run(cache, key, COPY)
    (cwd / "src/a").rename(cwd / "src/b")
    assert cache.restore(key)["reason"] == "other-files"
    explained = cache.json("explain", "--key", key)
    assert not explained["cache_hit"] and len(explained["differences"][0]["files"]) == 2
    assert run(cache, key, COPY)["key"] == first["key"]
    assert cache.json("explain", "--key", key)["cache_hit"]
    assert list(cache.fresh(key)) == [".", "b"]
    cache("export", "--key", key, "-o", "out.tar.gz")
    assert "build/b" in cache.cudaenv.shell("tar tf out.tar.gz")


def test_a_separate_save_keeps_a_variant_too(cache, cwd):
    trees.write(cwd, {"src/a": "1"})
    cache.save("k", "--inputs", "src", files={"out": "1"})
    trees.write(cwd, {"src/a": "2"})
    start = cache.restore("k", "--inputs", "src")
    assert (start["cache_hit"], start["matched_key"]) == (False, "k")
    assert cache.save("k", "--inputs", "src", files={"out": "2"})["saved"]
    assert not cache.save("k", "--inputs", "src")["saved"]
    for text in "12":
        trees.write(cwd, {"src/a": text})
        assert cache.restore("k", "--inputs", "src")["cache_hit"]
        assert (cache.build / "out").read_text() == text


def test_a_hashed_file_outside_the_checkout_has_one_name(cache, tmp_path):
    for name in ("one", "two"):
        trees.write(tmp_path / name, {"common/a.h": "1", "app/a.c": "2"})
        answer = run(cache, "{hash:*.c,../common}", "mkdir build", cwd=tmp_path / name / "app")
        assert answer["cache_hit"] == (name == "two")


@pytest.mark.parametrize("globs", ["src/**", "src/**/*.h", "src/a.h,src/linked/*.h"])
def test_files_behind_a_link_count_but_leave_the_key_as_it_is(cache, cwd, globs):
    trees.write(cwd, {"src/a.h": "", "real/b.h": "old"})
    (cwd / "src/linked").symlink_to("../real")
    (cwd / "real/loop").symlink_to(".")
    key, script = f"{{hash:{globs}}}", "mkdir -p build; cp src/linked/b.h build"
    assert run(cache, key, script)["key"] == cache.json("key", "{hash:src/a.h}")["key"]
    trees.write(cwd, {"real/b.h": "new"})
    assert run(cache, key, script)["saved"] and (cache.build / "b.h").read_text() == "new"
    assert run(cache, key, script)["cache_hit"]


def test_a_pattern_that_matches_nothing_keeps_the_build_out_of_the_cache(cache, cwd):
    trees.write(cwd, {"src/a": "1", "build.sh": ""})
    key = "{hash:build.sh,scr/**}"
    cache.save(cache.json("key", key)["key"], files={"a": "stale"})
    answer = run(cache, key, COPY)
    assert answer["reason"] == "untrue-key" and "scr" in answer["not_saved"]
    assert (cache.build / "a").read_text() == "1"
    assert not cache.save(key, "--replace")["saved"]


def test_a_commit_covers_what_is_not_committed(cache, cwd):
    trees.write(cwd, {"src/a": "1", "src/b": "", "other": "", ".gitignore": "*.log"})
    head = commit(cache)

    def key():
        return cache.json("key", "{git:src}", "--path", "src/build")["key"]

    trees.write(cwd, {"src/a.log": "", "other": "edited", "src/build/out": ""})
    keys = [key()]
    for change in ("echo 2 >a", "echo 3 >a", "chmod +x a", "rm b", "mkdir d; touch 'd/é x'"):
        cache.cudaenv.shell(f"cd src; {change}")
        keys.append(key())
    assert keys[0] == head and len(set(keys)) == len(keys)
    cache.cudaenv.shell("git add src/a src/b src/d")
    assert key() == keys[-1]


def test_a_submodule_has_its_own_commit(cache, cwd, tmp_path):
    trees.write(tmp_path, {"lib/a": "1"})
    pinned = commit(cache, tmp_path / "lib")
    cache.cudaenv.shell(f"git init -q; {GIT} submodule -q add {tmp_path}/lib deps/lib")
    commit(cache)
    keys = set()
    for text in "123":
        trees.write(cwd, {"deps/lib/a": text})
        keys.add(cache.json("key", "{git:.}")["key"])
    assert len(keys) == 3
    cache.cudaenv.shell("git submodule -q deinit -f deps/lib")
    assert cache.json("key", "{git:deps/lib}")["key"] == pinned
    trees.write(cwd, {"deps/lib/a": "unpacked by hand", "downloaded/a": ""})
    assert "has no .git" in cache.save("{git:deps/lib}", files={"a": ""})["not_saved"]
    assert "git tracks no file" in cache.error("key", "{git:downloaded}")


@pytest.mark.parametrize("key", ["{hash:src/**}", "{git:.}"])
@pytest.mark.parametrize(
    "edit", ["echo 2 >src/a", "touch src/new", "rm src/b", "echo 2 >src/a; echo 1 >src/a"]
)
def test_an_edit_during_the_build_is_not_saved(cache, cwd, key, edit):
    trees.write(cwd, {"src/a": "1\n", "src/b": ""})
    commit(cache)
    assert "during the build" in run(cache, key, f"{edit}; {COPY}")["not_saved"]
    assert cache.keys() == []
    assert run(cache, key, f"ln src/a build/link; {COPY}")["saved"]


def test_an_input_that_is_written_during_the_build_counts_as_changed(cache, cwd):
    trees.write(cwd, {"src/a": "1\n"})
    script = f'[ -z "$EDIT" ] || echo 2 >src/a; {COPY}; echo 1 >src/b; mv src/b src/a'
    run(cache, "k", script, "--inputs", "src", EDIT="1")
    assert not run(cache, "k", script, "--inputs", "src")["cache_hit"]
    assert (cache.build / "a").read_text() == "1\n"


def test_a_separate_save_declines_an_edit_that_was_never_built(cache, cwd):
    trees.write(cwd, {"src/a": "1"})
    cache.restore("{hash:src}")
    cache.cudaenv.shell(f"{COPY}; sleep 0.02; echo 2 >src/a")
    assert "src/a has changed since the restore" in cache.save("{hash:src}")["not_saved"]
    cache.cudaenv.shell(COPY)
    assert cache.save("{hash:src}")["saved"]


def test_a_toolkit_is_its_components(cache, toolkit):
    script = 'mkdir -p build; ls "$CUDA_HOME/lib64" >build/linked'
    run(cache, "{cuda}", script)
    cache.cudaenv.install("12.2", "--with", "cublas")
    assert run(cache, "{cuda}", script)["reason"] == "other-toolkit"
    assert "cublas" in (cache.build / "linked").read_text()
    assert run(cache, "{cuda}", script)["cache_hit"]


def test_a_lock_gets_its_own_components_or_nothing(cache, toolkit):
    script = 'mkdir -p build; ls "$CUDA_HOME/lib64" >build/linked'
    cache.cudaenv("lock", "12.2", "--profile", "compiler", "--with", "cublas")
    arguments = ["--key", "{cuda}", "--path", "build", "--", "sh", "-c", script]
    assert "install --locked" in cache.error("run", *arguments)
    cache.cudaenv.install("--locked")
    cache("run", *arguments)
    assert "cublas" in (cache.build / "linked").read_text()


def test_a_hit_removes_only_the_outputs_that_it_supersedes(cache, cwd):
    key, script = "{hash:src/**}", "mkdir -p build; cp -r src/. build"
    trees.write(cwd, {"src/core": ""})
    run(cache, key, script)
    trees.write(cwd, {"src/plugins/a": "", "src/b": "", "build/notes": "mine"})
    run(cache, key, script)
    run(cache, "docs", "touch build/manual")
    cache.cudaenv.shell("rm -r src/plugins src/b; echo edited >build/b")
    assert run(cache, key, script)["removed"] == 2
    assert sorted(os.listdir(cache.build)) == ["b", "core", "manual", "notes"]


def test_the_runs_of_a_matrix_land_in_one_folder(cache, cwd):
    trees.write(cwd, {"src/a": ""})
    key, script = "{env:SM}-{hash:src}", "mkdir -p build; touch build/$SM"
    for hit in (False, True):
        for sm in ("80", "90"):
            if not hit:
                trees.remove(cache.build)
            assert run(cache, key, script, SM=sm)["cache_hit"] == hit
    assert trees.names(cache.build) == ["80", "90"]


def test_a_matrix_keeps_what_an_incremental_build_left_alone(cache, cwd):
    key, script = ("{env:SM}-{hash:src}", "mkdir -p build; [ -e build/$SM ] || touch build/$SM")
    for text, sm in (("2", "90"), ("1", "80"), ("2", "80")):
        trees.write(cwd, {"src/a": text})
        run(cache, key, script, SM=sm)
        (cache.build / "90").unlink(missing_ok=True)
    assert run(cache, key, script, SM="90")["cache_hit"]
    assert trees.names(cache.build) == ["80", "90"]


def test_a_hit_overwrites_no_file_that_the_user_put_there(cache):
    trees.write(cache.build, {"config": "old"})
    script = "cp build/config build/out"
    run(cache, "k", script)
    trees.write(cache.build, {"config": "new"})
    assert run(cache, "k", script)["reason"] == "in-the-way"
    assert [(cache.build / name).read_text() for name in ("config", "out")] == ["new", "new"]
    assert run(cache, "k", script)["cache_hit"]


@pytest.mark.parametrize("key", ["k-{hash:src/*.c}", "k-{git:.}"])
@pytest.mark.parametrize("in_one_step", [True, False])
def test_a_build_beside_its_sources_loses_none(cache, cwd, key, in_one_step):
    trees.write(cwd, {"src/a.c": "old", "src/gone.c": "", "src/notes": "old", ".gitignore": "*.o"})
    commit(cache)
    options, script = ["--restore-key", "k-", "--clean"], "cp src/a.c src/a.o"

    def build():
        if in_one_step:
            return run(cache, key, script, *options, path="src")
        cache("restore", "--key", key, "--path", "src", *options)
        cache.cudaenv.shell(script)
        cache("save", "--key", key, "--path", "src")

    build()
    wanted = {"a.c": "new", "added.c": "", "notes": "old"}
    (cwd / "src/gone.c").unlink()
    for change in ({}, {"a.c": "newer", "notes": "new"}):
        wanted |= change
        trees.write(cwd / "src", wanted)
        build()
        found = {path.name: path.read_text() for path in (cwd / "src").iterdir()}
        assert found == wanted | {"a.o": wanted["a.c"]}


@pytest.mark.parametrize("key", ["k-{hash:a.c}", "k-{env:REVISION}", "k-{git:.}"])
def test_a_starting_point_is_older_than_an_earlier_edit(cache, tmp_path, key):
    makefile = "build/out: a.c\n\tmkdir -p build; cp a.c $@\n"
    for name in ("one", "two"):
        trees.write(tmp_path / name, {"a.c": name, "Makefile": makefile})
        os.utime(tmp_path / name / "a.c", (time.time() - 600,) * 2)
        commit(cache, tmp_path / name)
    for name in ("one", "two"):
        here = {"cwd": tmp_path / name, "REVISION": name}
        found = cache.restore(key, "--restore-key", "k-", **here)
        assert bool(found["matched_key"]) == (name == "two")
        assert cache.cudaenv.shell("make -s; cat build/out", **here) == name
        cache.save(key, **here)


@pytest.mark.parametrize("inputs", [".", "src"])
@pytest.mark.parametrize("beside", ["debug/out", "docs/manual"])
def test_another_build_still_sees_every_edit(cache, cwd, inputs, beside):
    trees.write(cwd, {"Makefile": f"build/out {beside}: src/a\n\tmkdir -p $(@D); cp $< $@\n"})
    for text in ("main", "branch", "main"):
        time.sleep(0.02)
        trees.write(cwd, {"src/a": text})
        run(cache, "k-{hash:src}", "make build/out", "--restore-key", "k-", "--inputs", inputs)
        assert cache.cudaenv.shell(f"make -s {beside}; cat build/out {beside}") == text * 2


def test_outputs_from_a_clock_that_is_ahead_hide_no_later_edit(cache, cwd):
    trees.write(cwd, {"a": "old", "Makefile": "build/out: a\n\tmkdir -p build; cp a $@\n"})
    script = "make; touch -d tomorrow build/out"
    run(cache, "{hash:a}", script)
    trees.remove(cache.build)
    assert run(cache, "{hash:a}", script)["cache_hit"]
    assert cache.cudaenv.shell("sleep 0.02; printf new >a; make -s; cat build/out") == "new"


def test_clean_replaces_no_folder_that_holds_an_excluded_file(cache):
    cache.saved("k", {"a": "file"})
    trees.remove(cache.build)
    trees.write(cache.build, {"a/b/my.notes": "mine"})
    assert cache.restore("k", "--clean", "--path", "!**/*.notes")["reason"] == "in-the-way"
    assert trees.names(cache.build) == ["a/b/my.notes"]


def test_cmake_gets_the_new_compiler(cache, cwd):
    project = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(p p.c)"
    trees.write(cwd, {"CMakeLists.txt": project, "p.c": "int main(void) { return N; }"})
    script = "cmake -B build -G Ninja && cmake --build build"
    for number in (3, 4):
        compiler = cache.cudaenv.add_program(f"cc{number}", f'exec cc -DN={number} "$@"')
        run(cache, "k-{env:CC}-{hash:p.c}", script, "--restore-key", "k-", CC=compiler)
        cache.cudaenv.shell("build/p", status=number)


def test_a_program_that_loads_from_its_checkout_stays_there(cache, tmp_path):
    script = (
        "mkdir -p build; cc -g -shared -fPIC -o build/libk.so $PWD/k.c;"
        'cc -o build/p p.c -Lbuild -lk -Wl,-rpath,"${RPATH:-$PWD/build}"'
    )
    files = {"k.c": "int k(void) { return 1; }", "p.c": "int k(); int main() { return k(); }"}
    for name in ("one", "two"):
        trees.write(tmp_path / name, files)
    for hit in (False, True):
        for name in ("one", "two"):
            assert run(cache, "k", script, cwd=tmp_path / name)["cache_hit"] == hit
    assert str(tmp_path / "one").encode() not in (tmp_path / "two/build/p").read_bytes()
    run(cache, "free", script, cwd=tmp_path / "one", RPATH="$ORIGIN")
    assert run(cache, "free", script, cwd=tmp_path / "two", RPATH="$ORIGIN")["cache_hit"]


def test_a_signer_without_a_list_trusts_only_itself(cache, tmp_path):
    cache("keygen", tmp_path / "key")
    signer = {"CUDAENV_CACHE_SIGNING_KEY": tmp_path / "key"}
    signed = cache.saved("k-signed", {"a": "1"}, **signer)
    cache.saved("k-unsigned", {"planted": ""})
    assert cache.restore("k-unsigned", **signer)["reason"] == "untrusted"
    assert cache.fresh("k", "--restore-key", "k-", **signer) == signed


def test_the_working_directory_is_no_glob(cache, tmp_path):
    folder = tmp_path / "p[1]/a*b"
    trees.write(folder, {"build/a": "1", "build/b.tmp": ""})
    paths = ["--path", f"{folder}/build", "--path", f"!{folder}/build/*.tmp"]
    cache("save", "--key", f"{{hash:{folder}/build/a}}", *paths, cwd=folder)
    cache("restore", "--key", cache.keys()[0])
    assert trees.names(cache.build) == ["a"]
