"""cudaenv removes and overwrites only what it made, in a home and in a toolkit."""

import os
import shutil

import pytest

from tests.support import trees
from tests.support.release import publish

ADD = ("install", "12.2", "--with", "cublas", "--no-selftest")
DIGEST = "0123456789abcdef" * 4
# Each is in a folder that cudaenv uses too, and most have nearly the form of one of its names.
IN_THE_HOME = [
    "checked/list.txt",
    "compilers/linux-x86_64-gcc-13/bin/g++",
    "downloads/film.mkv.part",
    f"downloads/{DIGEST}",
    "manifests/deploy.json",
    "projects/thesis/main.tex",
    "projects/settings.json",
    "replacing/notes",
    "replacing/downloads%2Ffilm.mkv.part",
    "saved/game",
    "staging/site/index.html",
    "staging/run-202601/1/results.csv",
    f"store/{DIGEST}",
    f"store/{DIGEST}-mine/model.bin",
    "toolkits/linux-x86_64/12.2.0/bin/nvcc",
    f"toolkits/linux-x86_64/12.2.2-lock-{DIGEST[:16]}/notes",
    "toolkits/linux-x86_64/12.2.2-lock-backup/.cudaenv/toolkit.json",
]


def saved(cudaenv):
    folder = cudaenv.home / "saved"
    return sorted(path.read_text() for path in folder.rglob("*") if path.is_file())


def test_every_command_leaves_the_users_files_in_a_home(cudaenv, server, manifest):
    files = {name: "mine" for name in [*IN_THE_HOME, "default", "lock"]}
    trees.write(cudaenv.home, files)
    publish(server.folder, "12.2.0")
    cudaenv.install("12.2.2", "--profile", "compiler")
    cudaenv("lock", "12.2.2", "--platform", "linux-x86_64")
    cudaenv.install("--locked")
    assert "did not make it" in cudaenv.error("install", "12.2.0")
    assert "move the file" in cudaenv.error("default", "12.2.2")
    cudaenv.error("uninstall", "12.2.0")
    cudaenv("gc")
    cudaenv("uninstall", "12.2")
    assert cudaenv.json("gc")["archives"] == 3
    left = {path for path in cudaenv.home.rglob("*") if path.is_file()}
    ours = {*cudaenv.home.glob("manifests/*redistrib*"), *cudaenv.home.glob("projects/*x86_64*")}
    assert {str(path.relative_to(cudaenv.home)): path.read_text() for path in left - ours} == files


def test_what_earlier_releases_left_is_still_collected(cudaenv):
    left = [
        "staging/run-aB3xYz/0/files/bin/nvcc",
        "staging/run-Qw12er/4/.cudaenv/toolkit.json",
        "compilers/linux-x86_64-gcc-12-glibc-2.17/bin/g++",
        f"downloads/{DIGEST}.part",
        f"store/{DIGEST}-shared/listing",
        f"projects/{DIGEST[:32]}-linux-x86_64.json",
    ]
    trees.write(cudaenv.home, {name: "left" for name in left})
    cudaenv("gc")
    assert [path.name for path in cudaenv.home.rglob("*") if path.is_file()] == ["lock"]


@pytest.mark.parametrize("where", [(), ("--prefix", "copy")], ids=["home", "prefix"])
@pytest.mark.parametrize("name", ["lib64/libcublas.so", "lib64/libcublas.so/in-a-folder"])
def test_a_new_component_overwrites_nothing(cudaenv, manifest, where, name):
    cudaenv.install("12.2", "--profile", "compiler", *where)
    root = cudaenv.cwd / "copy" if where else cudaenv.root()
    trees.write(root, {name: "mine"})
    before = trees.snapshot(root)
    assert name[6:] in cudaenv.error(*ADD, *where)
    assert trees.snapshot(root) == before
    (root / name).unlink()
    shutil.rmtree(root / "lib64/libcublas.so", ignore_errors=True)
    (root / "lib64/libcublas.so").write_text("blas")
    cudaenv(*ADD, *where)


@pytest.mark.parametrize("where", [(), ("--prefix", "copy")], ids=["home", "prefix"])
def test_work_in_a_toolkit_outlives_each_change(cudaenv, manifest, where):
    cudaenv(*ADD, *where)
    root = cudaenv.cwd / "copy" if where else cudaenv.root()
    (root / "lib64/libcublas.so").write_text("patched")
    (root / "include/thrust/sort.h").unlink()
    (root / "include/thrust/sort.h").symlink_to("/my/checkout/sort.h")
    (root / "lib64/libcudart.so").unlink()
    (root / "lib64/libcudart.so").write_text("no link")
    (root / "empty").mkdir()
    cudaenv.install("12.2", "--without", "cublas", *where)
    assert (root / "lib64/libcublas.so").read_text() == "patched"
    assert os.readlink(root / "include/thrust/sort.h") == "/my/checkout/sort.h"
    assert (root / "lib64/libcudart.so").read_text() == "no link" and (root / "empty").is_dir()
    assert not (root / "lib64/libcublas_static.a").exists()


def test_a_prefix_may_have_a_lost_and_found_that_cannot_be_read(cudaenv, manifest):
    (cudaenv.cwd / "volume/lost+found").mkdir(mode=0, parents=True)
    cudaenv(*ADD, "--prefix", "volume")
    assert (cudaenv.cwd / "volume/bin/nvcc").exists()


def test_nothing_is_written_through_a_link_of_the_users(cudaenv, manifest):
    cudaenv.install("12.2", "--profile", "compiler", "--prefix", "copy")
    trees.write(cudaenv.cwd, {"checkout/sort.h": "my own"})
    shutil.rmtree(cudaenv.cwd / "copy/include/thrust")
    (cudaenv.cwd / "copy/include/thrust").symlink_to(cudaenv.cwd / "checkout")
    assert "thrust" in cudaenv.error(*ADD, "--prefix", "copy")
    assert (cudaenv.cwd / "checkout/sort.h").read_text() == "my own"


def test_repair_and_uninstall_save_the_users_work(cudaenv, toolkit):
    (toolkit / "include/thrust/sort.h").write_text("patched")
    (toolkit / "include/mine.h").write_text("added")
    assert "saved" in cudaenv("verify", "--repair").stderr and saved(cudaenv) == ["patched"]
    assert "include/mine.h" in cudaenv("uninstall", "12.2").stderr
    cudaenv("gc")
    assert saved(cudaenv) == ["added", "patched"] and not toolkit.exists()


def test_a_pin_that_cannot_be_read_is_not_overwritten(cudaenv):
    pin = cudaenv.cwd / ".cuda-version"
    pin.write_text("<<<<<<< ours\n12.2 # why\n=======\n11.8\n>>>>>>> theirs\n")
    assert "merge conflict" in cudaenv.error("pin", "12.4") and "why" in pin.read_text()
    pin.write_text("# why")
    cudaenv("pin", "12.4")
    assert pin.read_text() == "# why\n12.4\n"


def test_gc_keeps_the_compiler_of_a_prefix(cudaenv, manifest):
    client = 'mkdir -p "$4/bin"; ln -s "$(command -v g++)" "$4/bin/x86_64-conda-linux-gnu-g++"'
    cudaenv.add_program("micromamba", client)
    cudaenv.install("12.2", "--prefix", "first", "--host-compiler", "force-install")
    for name in ("first", "second"):
        (cudaenv.cwd / "first").rename(cudaenv.cwd / name)
        cudaenv("gc")
        assert len(os.listdir(cudaenv.home / "compilers")) == 1
        assert os.listdir(cudaenv.home / "store") == []
    shutil.rmtree(cudaenv.cwd / "second")
    cudaenv("gc")
    assert os.listdir(cudaenv.home / "compilers") == []


def test_a_tilde_that_no_shell_expanded_means_the_users_folder(cudaenv, manifest):
    user = cudaenv.folder / "user"
    cudaenv.install("12.2", "--profile", "compiler", CUDAENV_HOME="~/cuda")
    assert cudaenv.root(CUDAENV_SHARED_HOMES="~/cuda").is_relative_to(user / "cuda")
    cudaenv.install("12.2", "--prefix=~/copy", CUDAENV_HOME="~/cuda")
    assert (user / "copy/bin/nvcc").exists()
    for home in ("~somebody/cuda", "$HOME/cuda", "%LOCALAPPDATA%/cuda"):
        assert "no shell has" in cudaenv.error("install", "12.2", CUDAENV_HOME=home, status=2)
    assert os.listdir(cudaenv.cwd) == []
