"""What builds expect of a toolkit beyond its archives' files, and what becomes of edits."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.release import CUPTI_IN_AN_ARCHIVE, publish
from tests.support.stored import archive, unpack_into

CUPTI_IN_AN_INSTALLER = {
    "extras/CUPTI/include/cupti.h": "header",
    "extras/CUPTI/lib64/libcupti.so.12": "library",
}


@pytest.mark.parametrize("files", [CUPTI_IN_AN_ARCHIVE, CUPTI_IN_AN_INSTALLER])
def test_cupti_is_in_both_of_its_usual_places(cudaenv, server, files):
    publish(server.folder, cuda_cupti=files)
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cupti")
    root = cudaenv.root()
    for folder in (root, root / "extras/CUPTI"):
        assert (folder / "include/cupti.h").read_text() == "header"
        assert (folder / "lib64/libcupti.so.12").read_text() == "library"
    if files is CUPTI_IN_AN_ARCHIVE:
        assert (root / "extras/CUPTI/lib64/libcupti.so").read_text() == "library"
    cudaenv.install("12.2", "--without", "cupti")
    assert not (root / "extras").exists()


def test_cupti_for_windows_needs_no_symbolic_link(cudaenv, server):
    files = {"include/cupti.h": "header", "lib/cupti.lib": "import", "lib/cupti64.dll": "library"}
    publish(server.folder, platform="windows-x86_64", cuda_cupti=files)
    windows = ("--platform", "windows-x86_64")
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cupti", *windows)
    cupti = cudaenv.home / "toolkits/windows-x86_64/12.2.2/extras/CUPTI"
    assert sorted(os.listdir(cupti / "lib64")) == ["cupti.lib", "cupti64.dll"]
    assert not any(path.is_symlink() for path in cupti.rglob("*"))
    cudaenv("verify", "12.2", *windows)


def test_the_drivers_soname_is_in_no_folder_that_a_build_links_from(toolkit):
    assert (toolkit / "lib64/stubs/sonames/libcuda.so.1").read_text() == "stub"
    assert [path.parent.name for path in toolkit.rglob("libcuda.so.1")] == ["sonames"]
    assert not list((toolkit / "lib64").glob("libcuda.*"))


def test_an_install_takes_that_soname_from_beside_the_stub(cudaenv):
    unpack_into(archive("0.2.0", "toolkits"), cudaenv)
    old = cudaenv.root("12.2") / "lib64/stubs/libcuda.so.1"
    assert old.exists()
    cudaenv.install("12.2", "--offline")
    assert not old.exists()


def test_nsys_is_the_program_and_not_the_installers_template(cudaenv, server):
    files = {
        "bin/nsys": "#!template",
        "nsight-systems/2023.2/bin/nsys": "#!template",
        "nsight-systems/2023.2/target-linux-x64/nsys": "#!program",
        "nsight-systems/2023.2/target-linux-sbsa-armv8/nsys": "#!for remote profiling",
        "nsight-systems/2023.2/host-linux-x64/nsys-ui": "#!window",
    }
    publish(server.folder, nsight_systems=files)
    cudaenv.install("12.2", "--profile", "compiler", "--with", "nsys")
    assert (cudaenv.root() / "bin/nsys").read_text() == "#!program"
    assert (cudaenv.root() / "bin/nsys-ui").read_text() == "#!window"


def test_a_library_that_comes_as_in_a_wheel_can_be_linked(cudaenv, server):
    publish(server.folder, libcublas={"lib/libcublas.so.12": "blas"})
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cublas")
    assert (cudaenv.root() / "lib64/libcublas.so").read_text() == "blas"
    folder, library = cudaenv("exec", "--", "pkg-config", "--libs", "cublas-12.2").stdout.split()
    assert os.path.samefile(folder[2:], cudaenv.root() / "lib64") and library == "-lcublas"
    (cudaenv.root() / "lib64/libcublas.so").unlink()
    assert cudaenv.json("verify", status=1)["damaged"][0]["path"].endswith("/libcublas.so")


def test_a_copy_of_a_file_is_writable(toolkit, tmp_path):
    assert os.access(shutil.copy(toolkit / "lib64/libcudart.so.12", tmp_path), os.W_OK)


def test_an_edit_stays_in_its_toolkit_and_reaches_no_new_one(cudaenv, server, toolkit):
    header = toolkit / "include/thrust/sort.h"
    header.write_text("tros")
    publish(server.folder, "12.2.1")
    cudaenv.install("12.2.1", "--profile", "compiler")
    assert (cudaenv.root("12.2.1") / "include/thrust/sort.h").read_text() == "sort"
    assert "keeping the changes to" in cudaenv.install("12.2.2", "--with", "cublas").stderr
    assert header.read_text() == "tros"
    cudaenv("verify", "12.2.2", "--repair")
    assert header.read_text() == "sort"


def test_leaving_out_static_libraries_needs_no_download(cudaenv, server, manifest):
    cudaenv.install("12.2")
    cudaenv.install("12.2", "--without", "static", "--offline")
    assert not (cudaenv.root() / "lib64/libcublas_static.a").exists()
    cudaenv("gc")
    cudaenv.install("12.2", "--without", "cusolver", "--offline")
    assert cudaenv.json("verify")["damaged"] == []


def test_a_toolkit_of_the_first_layout_works_and_can_be_brought_up_to_date(cudaenv):
    unpack_into(archive("0.1.0", "toolkits"), cudaenv)
    for file in cudaenv.folder.glob("mirror/**/*.tar.xz"):
        file.unlink()
    for version, mend in [("12.2", ("verify", "--repair")), ("12.4", ("install", "--no-selftest"))]:
        root = cudaenv.root(version)
        (root / "mine").write_text("kept")
        assert "--repair" in cudaenv("verify", version).stderr
        cudaenv(*mend, version, "--offline")
        assert (root / "extras/CUPTI/include/cupti.h").exists() and (root / "mine").exists()
        assert (root / "lib64/stubs/sonames/libcuda.so.1").exists()
        assert os.access(root / "bin/nvcc", os.W_OK)
        assert cudaenv("verify", version).stderr == ""


def test_a_mode_stays_in_its_tree_and_with_its_lock(cudaenv, toolkit):
    (toolkit / "bin/nvcc").chmod(0o700)
    (toolkit / "include/thrust/sort.h").chmod(0o666)
    cudaenv("lock", "12.2", "--profile", "compiler", "--platform", "linux-x86_64")
    cudaenv.install("--locked")
    locked = Path(cudaenv("path").stdout.strip())
    names = ("bin/nvcc", "include/thrust/sort.h")
    assert [(locked / name).stat().st_mode & 0o777 for name in names] == [0o755, 0o644]
    assert (toolkit / "bin/nvcc").stat().st_mode & 0o777 == 0o700
    (lock := cudaenv.cwd / "cudaenv.lock").chmod(0o600)
    cudaenv("lock", "--without", "static")
    assert lock.stat().st_mode & 0o777 == 0o600
