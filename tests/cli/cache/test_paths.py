"""Which files a save takes, and where a restore may write."""

import os
from pathlib import Path

import pytest

from tests.support import trees
from tests.support.entry import FILE, FOLDER, HARDLINK, SYMLINK, node, plant

FILES = ["build/.hidden", "build/a.o", "build/sub/b.o", "build/sub/c.tmp", "other/d.o"]


def paths(*patterns):
    return [word for pattern in patterns for word in ("--path", pattern)]


@pytest.mark.parametrize(
    "patterns, chosen",
    [
        (["./build/"], "0123"),
        (["build", "!build/sub"], "01"),
        (["build/**", "!**/*.tmp"], "012"),
        (["build", "!build/sub", "build/sub/b.o"], "012"),
        (["**/*.o"], "124"),
        (["*/?.o"], "14"),
        (["build/*"], "0123"),
        (["build/*/"], "23"),
        (["**/[a-b].o"], "12"),
        (["\ufeffbuild\r\n\r\n  # a comment\r\n! build/sub\r\nother\r\n"], "014"),
        (["build/sub", "build", "build"], "0123"),
    ],
)
def test_patterns(cache, tmp_path, patterns, chosen):
    trees.write(cache.cudaenv.cwd, dict.fromkeys(FILES, "x"))
    cache("save", "--key", "k", *paths(*patterns))
    for name, given in (("same", patterns), ("none", [])):
        (tmp_path / name).mkdir()
        cache("restore", "--key", "k", *paths(*given), cwd=tmp_path / name)
        assert trees.names(tmp_path / name) == [FILES[int(i)] for i in chosen]


def test_an_idle_pattern_warns_and_no_match_at_all_fails(cache):
    trees.write(cache.build, {"a": "1"})
    said = cache("save", "--key", "k", *paths("build", "!build/typo")).stderr
    assert "build/typo' matches nothing" in said
    assert "nothing matches" in cache.error("save", "--key", "none", *paths("absent"))


def test_paths_move_with_the_home_and_the_working_directory(cache, tmp_path):
    trees.write(Path(cache.cudaenv.env["HOME"]), {".ccache/x": "1"})
    trees.write(cache.build, {"a": "2"})
    cache("save", "--key", "k", *paths("~/.ccache", str(cache.build)))
    elsewhere = {"cwd": tmp_path / "w2", "HOME": tmp_path / "h2"}
    for folder in elsewhere.values():
        folder.mkdir()
    assert "outside the paths" in cache.error("restore", "--key", "k", **elsewhere)
    cache("restore", "--key", "k", *paths("~/.ccache", "build"), **elsewhere)
    assert [trees.names(folder) for folder in elsewhere.values()] == [
        ["build/a"],
        [".ccache/x"],
    ]


def test_entries_merge_and_clean_keeps_to_the_paths(cache):
    cache.saved("cu118", {"lib/118.so": "a"})
    cache.saved("cu122", {"lib/122.so": "b"})
    cache.restore("cu118")
    assert trees.names(cache.build) == ["lib/118.so", "lib/122.so"]
    trees.write(
        cache.cudaenv.cwd, {"source.c": "", "build/old/x": "", "build/old/keep.log": ""}
    )
    cache.restore("cu118", "--clean", "--path", "!**/*.log")
    assert trees.names(cache.cudaenv.cwd) == [
        "build/lib/118.so",
        "build/old/keep.log",
        "source.c",
    ]
    cache("restore", "--key", "cu122", "--clean")
    assert trees.names(cache.cudaenv.cwd) == ["build/lib/122.so", "source.c"]


def test_clean_spares_the_repository(cache):
    trees.write(cache.cudaenv.cwd, {"a": "1"})
    cache("save", "--key", "k", "--path", ".")
    trees.write(cache.cudaenv.cwd, {".git/HEAD": "", "extra": ""})
    cache("restore", "--key", "k", "--clean")
    assert trees.names(cache.cudaenv.cwd) == [".git/HEAD", "a"]


def test_a_folder_gives_way_to_a_file_only_with_clean(cache):
    wanted = cache.saved("k", {"x": "file"})
    trees.remove(cache.build)
    trees.write(cache.build, {"x/precious": "1"})
    assert "--clean" in cache.error("restore", "--key", "k")
    assert trees.names(cache.build) == ["x/precious"]
    cache.restore("k", "--clean")
    assert trees.snapshot(cache.build) == wanted


def test_a_path_that_is_a_link_is_followed(cache, tmp_path):
    trees.write(tmp_path / "disk", {"a": "1"})
    cache.build.symlink_to(tmp_path / "disk")
    cache.save("k")
    (tmp_path / "disk/a").unlink()
    cache.restore("k")
    assert cache.build.is_symlink() and trees.names(tmp_path / "disk") == ["a"]


def test_a_link_on_disk_is_replaced_and_not_written_through(cache, tmp_path):
    wanted = cache.saved("k", {"sub/a": "1", "b": "2"})
    trees.write(tmp_path / "victim", {"b": "untouched"})
    before = trees.snapshot(tmp_path / "victim")
    for name, target in (("sub", "victim"), ("b", "victim/b")):
        trees.remove(cache.build / name)
        (cache.build / name).symlink_to(tmp_path / target)
    cache.restore("k", "--clean")
    assert (trees.snapshot(cache.build), trees.snapshot(tmp_path / "victim")) == (
        wanted,
        before,
    )


def test_outward_links_need_consent(cache):
    cache.build.mkdir()
    (cache.build / "python").symlink_to("/usr/bin/python3")
    assert (
        "--allow-outside-links" in cache("save", "--key", "k", "--path", "build").stderr
    )
    trees.remove(cache.build)
    assert "--allow-outside-links" in cache.error("restore", "--key", "k")
    cache.restore("k", "--allow-outside-links")
    assert os.readlink(cache.build / "python") == "/usr/bin/python3"


def test_the_store_is_not_saved_into_itself(cache):
    home = {"CUDAENV_HOME": cache.build / "home"}
    cache.save("one", files={"a": "1"}, **home)
    assert cache.save("two", **home)["files"] == 1


BUILD = node(FOLDER, 0, "./build")


def test_an_entry_written_from_the_manual_restores(cache):
    plant(cache.store, "k", [BUILD, node(FILE, 1, "a", 5), node(HARDLINK, 2, "b", 1)])
    assert sorted(cache.fresh("k")) == [".", "a", "b"]
    assert (cache.build / "b").read_bytes() == bytes(5)


@pytest.mark.parametrize(
    "nodes",
    [
        [node(FILE, 0, "../escaped")],
        [node(FILE, 0, "./build/../../escaped")],
        [node(FILE, 0, "~/.bashrc")],
        [node(FILE, 0, "./sibling")],
        [BUILD, node(SYMLINK, 1, "l", "../..")],
        [BUILD, node(SYMLINK, 1, "a", "."), node(SYMLINK, 2, "b", "a/../sibling")],
        [node(SYMLINK, 0, "./build/l", "."), node(FILE, 0, "./build/l/x")],
        [node(SYMLINK, 0, "./build", "/")],
    ],
)
def test_an_entry_that_leaves_the_paths_is_refused(cache, tmp_path, nodes):
    plant(cache.store, "k", nodes)
    assert "cannot restore k" in cache.error("restore", "--key", "k", "--path", "build")
    assert [
        name for name in trees.names(tmp_path) if not name.startswith("home/")
    ] == []


@pytest.mark.parametrize(
    "nodes, claims",
    [
        ([BUILD, node(FILE, 1, "../x")], {}),
        ([BUILD, node(FOLDER, 1, "..")], {}),
        ([BUILD, node(SYMLINK, 1, "l", "."), node(FILE, 1, "x")], {}),
        ([BUILD, node(SYMLINK, 1, "l", "."), node(FOLDER, 2, "l")], {}),
        ([BUILD, node(HARDLINK, 1, "l", 0)], {}),
        ([BUILD, node(FILE, 1, "huge", 1 << 60)], {}),
        ([BUILD] + [node(FOLDER, 1, "d")] * 1500, {}),
        ([BUILD], {"count": 1 << 40}),
        ([BUILD], {"body_size": 1 << 29}),
    ],
)
def test_a_malformed_entry_is_passed_over(cache, nodes, claims):
    plant(cache.store, "k", nodes, **claims)
    result = cache("restore", "--key", "k", "--path", "build")
    assert "malformed" in result.stderr and "cache-hit=false" in result.stdout
    assert os.listdir(cache.cudaenv.cwd) == []


def test_an_entry_of_a_later_format_is_left_alone(cache):
    plant(cache.store, "k", [BUILD], version=2)
    trees.write(cache.build, {"a": "1"})
    for command in (
        ["restore", "--key", "k"],
        ["save", "--key", "k", "--path", "build"],
    ):
        assert "later cudaenv" in cache.error(*command)
    assert "later cudaenv" in cache("gc").stderr
    assert cache.keys() == ["k"]
