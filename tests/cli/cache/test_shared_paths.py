"""The cached paths are shared with the user, with version control and with earlier builds."""

import pytest

from tests.cli.cache.test_results import commit, run
from tests.support import trees

PROJECT = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(p p.c)",
    "p.c": "#ifndef N\n#define N 0\n#endif\nint main(void) { return N; }",
}


@pytest.fixture
def cwd(cache):
    return cache.cudaenv.cwd


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_folder_that_was_configured_first_hits(cache, cwd, generator):
    def build(flags=""):
        trees.remove(cache.build)
        cache.cudaenv.shell(f"cmake -B build -G '{generator}' {flags}")
        options = ["--restore-key", "k-", "--inputs", "."]
        return run(cache, "k-{hash:p.c}", "cmake --build build", *options)

    trees.write(cwd, PROJECT)
    first = build()
    assert build()["cache_hit"]
    trees.write(cwd, {"p.c": "int main(void) { return 2; }"})
    assert build()["matched_key"] == first["key"]
    cache.cudaenv.shell("build/p", status=2)
    assert [build("-DCMAKE_C_FLAGS=-O1")["cache_hit"] for _ in range(2)] == [False, True]


def test_the_logs_of_a_configure_step_stay(cache):
    logs = ["config.log", "meson-logs/meson-log.txt", "meson-private/coredata.dat"]
    for text, options, hit in [("1", "a", False), ("2", "a", True), ("3", "b", False)]:
        trees.remove(cache.build)
        files = dict.fromkeys(logs, text) | {"meson-private/cmd_line.txt": options}
        trees.write(cache.build, files | {".deps/a.Po": "# dummy"})
        assert run(cache, "k", "echo a.h >build/.deps/a.Po")["cache_hit"] == hit
        assert {name: (cache.build / name).read_text() for name in files} == files


@pytest.mark.parametrize("folder", [".", "app"])
def test_the_repository_of_the_project_is_no_output(cache, cwd, folder):
    trees.write(cwd / folder, {"a.c": "1"})
    commit(cache, folder)
    key = f"{{hash:{folder}/a.c}}"
    script = f"cd {folder}; touch .git/index; git init -q build/dep"
    run(cache, key, script, path=folder)
    trees.remove(cwd / folder / "build")
    cache.cudaenv.shell(f"cd {folder}; touch new; git add new")
    assert run(cache, key, script, path=folder)["cache_hit"]
    assert cache.cudaenv.shell(f"git -C {folder} status -s new") == "A  new\n"
    assert (cwd / folder / "build/dep/.git/HEAD").exists()


def test_a_repository_that_is_named_is_cached(cache, cwd):
    run(cache, "k", "git init -q", path=".git")
    trees.remove(cwd / ".git")
    assert run(cache, "k", "git init -q", path=".git")["cache_hit"]
    assert (cwd / ".git/HEAD").exists()


@pytest.mark.parametrize("there_before", [True, False])
def test_a_hit_overwrites_no_edit_to_a_file_that_the_build_writes(cache, there_before):
    trees.write(cache.build, {"changes": "history\n"} if there_before else {"other": ""})
    script = "echo built >>build/changes"
    run(cache, "k", script)
    cache.cudaenv.shell("echo mine >>build/changes")
    assert run(cache, "k", script)["reason"] == "in-the-way"
    assert (cache.build / "changes").read_text().endswith("built\nmine\nbuilt\n")
    assert run(cache, "k", script)["cache_hit"]


def test_an_output_that_was_there_first_is_replaced_while_it_is_untouched(cache):
    trees.write(cache.build, {"out": "by hand"})
    for text, hit in [("1", False), ("2", False), ("1", True), ("2", True)]:
        assert run(cache, "{env:V}", "printf $V >build/out", V=text)["cache_hit"] == hit
        assert (cache.build / "out").read_text() == text


def test_an_edited_output_stays_here_and_out_of_the_entry(cache):
    script = "mkdir -p build; [ -e build/out ] || printf built >build/out"
    run(cache, "k", script)
    trees.write(cache.build, {"out": "edited"})
    assert "build/out" in run(cache, "k", script)["not_saved"]
    assert (cache.build / "out").read_text() == "edited"
    assert run(cache, "k", script, "--clean")["cache_hit"]
    assert (cache.build / "out").read_text() == "built"


@pytest.mark.parametrize(
    "path, evicted, stays", [(".", False, True), ("build", True, True), ("build", False, False)]
)
def test_a_hit_removes_only_what_an_entry_has_and_nothing_beside_sources(
    cache, cwd, path, evicted, stays
):
    script = 'mkdir -p build; cp a build; [ -z "$MEANWHILE" ] || echo mine >build/notes'
    for text, meanwhile in [("1", ""), ("2", "yes")]:
        trees.write(cwd, {"a": text})
        key = run(cache, "{hash:a}", script, path=path, MEANWHILE=meanwhile)["key"]
    if evicted:
        cache("rm", key)
    trees.write(cwd, {"a": "1"})
    said = cache("run", "--key", "{hash:a}", "--path", path, "--", "sh", "-c", script)
    assert "cache-hit=true" in said.stdout and (cache.build / "notes").exists() == stays
    assert (f"{key} still has: build/notes" in said.stderr) != stays


@pytest.mark.parametrize("fresh", [True, False])
@pytest.mark.parametrize("name, options", [("flags.mk", []), ("flags", ["--inputs", "."])])
def test_new_flags_in_a_script_rebuild_everything(cache, cwd, fresh, name, options):
    trees.write(cwd, {"a": "", "Makefile": "build/out: a\n\tmkdir -p build; printf $N >$@\n"})
    script = "make $(cat flags)" if options else "make $(cat *.mk)"
    for number in "12":
        trees.write(cwd, {name: f"N={number}"})
        if fresh:
            trees.remove(cache.build)
        run(cache, "k-{hash:a,flags*}", script, "--restore-key", "k-", *options)
        assert (cache.build / "out").read_text() == number


def test_cmake_forgets_an_option_that_its_script_has_dropped(cache, cwd):
    def build(files):
        trees.write(cwd, files)
        trees.remove(cache.build)
        return run(cache, "k-{hash:*.*}", "sh build.sh", "--restore-key", "k-", "--inputs", ".")

    script = "cmake -B build -G Ninja {} && cmake --build build"
    build(PROJECT | {"build.sh": script.format("-DCMAKE_C_FLAGS=-DN=1")})
    second = build({"build.sh": script.format("")})
    assert second["reason"] == "other-flags"
    cache.cudaenv.shell("build/p")
    edited = {"CMakeLists.txt": PROJECT["CMakeLists.txt"] + "\n# more"}
    assert build(edited)["matched_key"] == second["key"]


def test_other_paths_are_a_variant(cache, cwd):
    script = "mkdir -p build doc; touch build/a doc/b"
    for hit in (False, True):
        for options in ([], ["--path", "doc"]):
            cache.cudaenv.shell("rm -rf build doc")
            assert run(cache, "k", script, *options)["cache_hit"] == hit
    assert (cwd / "doc/b").exists()


def test_an_executable_bit_is_a_variant(cache, cwd):
    trees.write(cwd, {"tool": ""})
    for hit in (False, True):
        for mode in (0o644, 0o755):
            trees.remove(cache.build)
            (cwd / "tool").chmod(mode)
            assert run(cache, "{hash:tool}", "mkdir build; cp tool build")["cache_hit"] == hit
            assert (cache.build / "tool").stat().st_mode & 0o100 == mode & 0o100


@pytest.mark.parametrize("key", ["{git:.}", "{git:..}"])
def test_each_folder_of_a_repository_has_its_own_result(cache, cwd, key):
    trees.write(cwd, {"a/in": "a", "b/in": "b", ".gitignore": "out"})
    commit(cache)
    for hit in (False, True):
        for name in "ab":
            assert run(cache, key, "cp in out", path="out", cwd=cwd / name)["cache_hit"] == hit
            assert (cwd / name / "out").read_text() == name


@pytest.mark.parametrize("mark", ["assume-unchanged", "skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_counts(cache, cwd, mark):
    trees.write(cwd, {"src/a b": "1"})
    head = commit(cache)
    cache.cudaenv.shell(f"git update-index --{mark} 'src/a b'")
    for text in "12":
        trees.write(cwd, {"src/a b": text})
        assert (cache.json("key", "{git:src}")["key"] == head) == (text == "1")


MAKEFILE = """
build/out: build/a.o build/b.o
\tcat $^ >$@
build/%.o: %.c
\tmkdir -p build; printf $N >$@
"""


def test_other_text_in_the_key_rebuilds_the_folder(cache, cwd):
    trees.write(cwd, {"a.c": "", "b.c": "", "Makefile": MAKEFILE})
    for number in "12":
        run(cache, f"k-{number}-{{hash:*.c}}", "make", "--restore-key", "k-", N=number)
        assert (cache.build / "out").read_text() == number * 2


@pytest.mark.parametrize(
    "key, script, path, change",
    [
        ("%s-{hash:*.c}", "make N=%s", "build", ""),
        ("%s-{hash:*.c}", "make N=%s", "build", "sleep 0.02; echo >a.c"),
        ("{env:N}-{hash:*.c}", "make", "build/out", ""),
        ("{hash:*.c}", "make N=%s", "build", "move"),
    ],
)
def test_the_objects_of_other_flags_are_not_saved(cache, cwd, key, script, path, change):
    def build(number):
        words = [each.replace("%s", number) for each in (key, script)]
        return run(cache, *words, path=path, N=number, cwd=folder)

    folder = cwd / "one"
    trees.write(folder, {"a.c": "", "b.c": "", "Makefile": MAKEFILE})
    assert build("1")["saved"]
    if change == "move":
        folder = folder.rename(cwd / "two")
    else:
        cache.cudaenv.shell(change, cwd=folder)
    for _ in range(2):
        assert "has kept build/" in build("2")["not_saved"]
    trees.remove(folder / "build")
    assert build("2")["saved"] and (folder / "build/out").read_text() == "22"


def test_a_configuration_of_other_flags_is_neither_saved_nor_restored(cache, cwd):
    trees.write(cwd, {"a": "", "build/CMakeCache.txt": "1"})
    key = "k-{env:N}-{hash:a}"
    script = "mkdir -p build; cd build; [ -e CMakeCache.txt ] || echo $N >CMakeCache.txt; touch out"
    assert run(cache, key, script, N="1")["saved"]
    for _ in range(2):
        assert "CMakeCache.txt" in run(cache, key, script, N="2")["not_saved"]
    trees.remove(cache.build)
    assert run(cache, key, script, N="2")["saved"]
    trees.remove(cache.build)
    assert cache.restore(key, "--restore-key", "k-2", N="3")["reason"] == "other-flags"


def test_a_hit_leaves_a_link_that_the_user_put_in_place_of_a_folder(cache, cwd):
    script = "mkdir -p build/lib; touch build/lib/a"
    run(cache, "k", script)
    cache.cudaenv.shell("rm -r build/lib; mkdir disk; ln -s ../disk build/lib")
    assert run(cache, "k", script)["reason"] == "in-the-way"
    assert (cache.build / "lib").is_symlink() and (cwd / "disk/a").exists()


def test_inputs_within_the_paths_fail_before_the_build(cache, cwd):
    trees.write(cwd, {"a": ""})
    arguments = ["--key", "k", "--path", ".", "--inputs", ".", "--", "touch", "built"]
    assert "--inputs matches nothing" in cache.error("run", *arguments)
    assert not (cwd / "built").exists()
