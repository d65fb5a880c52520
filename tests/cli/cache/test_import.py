"""An archive becomes an entry again."""

import io
import tarfile
from pathlib import Path

import pytest

from tests.support import trees
from tests.support.trees import MIB, noise

ENDINGS = ["tar.zst", "tar.gz", "zip", "7z"]


def nothing_is_left(cache):
    return list(Path(cache.cudaenv.env["TMPDIR"]).iterdir()) == []


@pytest.mark.parametrize("seed, ending", enumerate(["tar.zst", "tar.gz"] * 2))
def test_a_tar_brings_any_tree_back(cache, tmp_path, seed, ending):
    trees.random_tree(cache.build, seed)
    wanted = trees.snapshot(cache.build)
    cache.save("k")
    cache("export", "--key", "k", "-o", tmp_path / f"k.{ending}")
    elsewhere = {"CUDAENV_HOME": tmp_path / "other"}
    assert cache.json("import", tmp_path / f"k.{ending}", "--key", "i", **elsewhere)[
        "saved"
    ]
    assert cache.json("show", "i", **elsewhere)["paths"] == ["./build"]
    assert cache.fresh("i", **elsewhere) == wanted and nothing_is_left(cache)


@pytest.mark.parametrize("ending", ["zip", "7z"])
def test_the_other_formats_keep_content_modes_and_links(cache, ending):
    trees.write(cache.build, {"lib/é.a": noise(1000), "empty": "", "run": "#!/bin/sh"})
    (cache.build / "run").chmod(0o755)
    (cache.build / "link").symlink_to("run")
    before = trees.snapshot(cache.build)
    cache.save("k")
    cache("export", "--key", "k", "-o", f"k.{ending}")
    cache("import", f"k.{ending}", "--key", "i", LC_ALL="C")
    after = cache.fresh("i")
    assert {k: (v[0], v[2]) for k, v in after.items()} == {
        k: (v[0], v[2]) for k, v in before.items()
    }
    assert not cache.json("import", f"k.{ending}", "--key", "i")["saved"]
    assert cache.json("import", f"k.{ending}", "--key", "i", "--replace")["saved"]


def test_paths_say_where_the_members_belong(cache, tmp_path):
    trees.write(tmp_path, {"user/.ccache/a": "1", "beside/b": "2"})
    paths = ["--key", "k", "--path", "~/.ccache", "--path", "../beside"]
    cache("save", *paths)
    cache("export", "--key", "k", "-o", "k.tar.zst")
    cache("rm", "k")
    cache.cudaenv.shell("rm -r ~/.ccache ../beside")
    cache("import", "k.tar.zst", *paths)
    cache("restore", *paths)
    assert [(tmp_path / f).read_text() for f in ("user/.ccache/a", "beside/b")] == [
        "1",
        "2",
    ]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_damaged_archive_is_refused(cache, ending):
    cache.save("k", files={"a": noise(MIB // 4)})
    archive = cache.cudaenv.cwd / f"k.{ending}"
    cache("export", "--key", "k", "-o", archive)
    whole = archive.read_bytes()
    trees.flip_bit(archive, len(whole) // 2)
    assert "damaged" in cache.error("import", archive, "--key", "i")
    archive.write_bytes(whole[: len(whole) // 2])
    assert "damaged" in cache.error("import", archive, "--key", "i")
    assert cache.keys() == ["k"] and nothing_is_left(cache)


def write_tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            archive.addfile(member, io.BytesIO())


FILE, LINK, HARD = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


@pytest.mark.parametrize(
    "members, words",
    [
        ([("../escaped", FILE, "")], "outside the archive"),
        ([("a", HARD, "../../work/own")], "outside the archive"),
        ([("l", LINK, "../../work"), ("l/escaped", FILE, "")], "needed as a folder"),
        ([("l", LINK, "../../work"), ("a", HARD, "l/own")], "link"),
        ([("a", FILE, ""), ("./a", FILE, "")], "two members"),
        ([("pipe", tarfile.FIFOTYPE, "")], "a pipe"),
        ([], "empty"),
    ],
)
def test_an_archive_that_is_no_plain_tree_is_refused(cache, tmp_path, members, words):
    trees.write(cache.cudaenv.cwd, {"own": ""})
    write_tar(tmp_path / "bad.tar", members)
    assert words in cache.error("import", tmp_path / "bad.tar", "--key", "k")
    assert trees.names(cache.cudaenv.cwd) == ["own"] and nothing_is_left(cache)


def test_a_link_in_the_archive_brings_in_no_file_of_this_machine(cache, tmp_path):
    trees.write(cache.cudaenv.cwd, {"own": ""})
    write_tar(tmp_path / "link.tar", [("l", LINK, str(cache.cudaenv.cwd))])
    cache("import", tmp_path / "link.tar", "--key", "k")
    assert [
        each["type"] for each in cache.json("show", "k", "--files")["contents"]
    ] == ["symlink"]
    said = cache.error("import", tmp_path / "link.tar", "--key", "x", "--path", "l/own")
    assert "through a link" in said
