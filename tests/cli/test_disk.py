"""What takes the disk, as "list --disk" shows it."""

import os
import re

import pytest

from tests.support import trees

MB = 1_000_000


def size_of(*folders):
    files = [path.lstat() for each in folders for path in each.rglob("*") if not path.is_symlink()]
    return sum({each.st_ino: each.st_size for each in files if each.st_mode & 0o100000}.values())


@pytest.fixture
def results(cudaenv):
    """Two files with the names and the start of compile results."""
    files = {digit * 64: b"cudaenvR" + bytes(MB) for digit in "ab"}
    trees.write(cudaenv.home / "cache/results", files)


def test_an_empty_machine_shows_nothing_and_gets_no_folder(cudaenv):
    assert cudaenv.json("list", "--disk")["size"] == 0
    assert not cudaenv.home.exists()


def test_linked_files_count_once_and_each_remedy_frees_its_row(cudaenv, toolkit, results):
    def disk():
        return cudaenv.json("list", "--disk")

    trees.write(cudaenv.cwd, {"build/a": os.urandom(3 * MB)})
    trees.write(cudaenv.home, {"store/notes": bytes(MB)})
    cudaenv("cache", "save", "--key=k", "--path=build")
    store = cudaenv.home / "store"
    taken = size_of(toolkit, store) - MB
    assert taken < size_of(toolkit) + size_of(store) - MB
    found = disk()
    assert found["toolkits"] == {"count": 1, "size": taken} and found["unused"]["size"] == 0
    assert (found["entries"]["count"], found["entries"]["size"] // MB) == (1, 3)
    assert (found["results"]["count"], found["results"]["size"] // MB) == (2, 2)
    assert found["size"] == taken + found["entries"]["size"] + found["results"]["size"]
    said = cudaenv("list", "--disk").stdout
    assert "3.0 MB  1 cache entry " in said and "2.0 MB  2 compile results " in said

    cudaenv("uninstall", "12.2")
    assert disk()["toolkits"] == {"count": 0, "size": 0}
    assert disk()["unused"]["size"] == size_of(store) - MB > 0
    cudaenv.shell("cudaenv gc && cudaenv cache rm k && cudaenv cache gc")
    assert disk()["size"] == found["results"]["size"]
    cudaenv("cache", "gc", "--max-size=0")
    assert disk()["size"] == 0


def test_the_advice_frees_this_disk_and_leaves_a_remote_alone(cudaenv):
    cudaenv.env["CUDAENV_CACHE_REMOTE"] = str(cudaenv.folder / "remote")
    (cudaenv.cwd / "file").write_text("text")
    for remote in (["--remote", "local"], []):
        cudaenv("cache", "save", "--key", "k", "--path", "file", *remote)
    said = cudaenv("list", "--disk").stdout + cudaenv("cache", "clear", status=2).stderr
    advice = re.findall(r"cudaenv cache [\w -]+", said)
    assert len(advice) == 4
    for command in advice:
        cudaenv.shell(command.replace("KEY", "k").replace("SIZE", "0"))
    assert cudaenv.json("list", "--disk")["entries"]["size"] == 0
    assert "k" in cudaenv("cache", "list").stdout.split()


def test_a_damaged_toolkit_still_counts(cudaenv, toolkit):
    for record in (toolkit / ".cudaenv").glob("*.json"):
        record.write_text("{")
    assert "notice: " in cudaenv("list", "--disk").stderr
    assert cudaenv.json("list", "--disk")["toolkits"]["size"] >= size_of(toolkit)


def test_only_the_local_cache_counts(cudaenv, results, tmp_path):
    remote = {"CUDAENV_CACHE_REMOTE": (tmp_path / "remote").as_uri()}
    assert cudaenv.json("list", "--disk", **remote)["results"]["count"] == 2


def test_an_empty_list_of_entries_names_the_compile_results(cudaenv, results):
    said = cudaenv("cache", "list")
    assert not said.stdout and "No entries, but 2 compile results of 2.0 MB" in said.stderr
    assert cudaenv.json("cache", "list") == {"entries": []}
