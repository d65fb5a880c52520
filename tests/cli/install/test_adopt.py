"""Toolkits that something else installed."""

import pytest

from tests.support import trees
from tests.support.release import COMPILER, NVCC


def make_toolkit(root, **files):
    trees.write(
        root, {"bin/nvcc": NVCC, "include/cuda_runtime.h": "", "lib64/libcudart.so": "", **files}
    )
    (root / "bin/nvcc").chmod(0o755)
    return root


@pytest.fixture
def system(tmp_path):
    root = make_toolkit(
        tmp_path / "cuda-12.4", **{"version.json": '{"cuda": {"version": "12.4.1"}}'}
    )
    (tmp_path / "cuda").symlink_to(root)
    return root


def test_it_works_everywhere_and_is_never_changed(cudaenv, system, toolkit):
    before = trees.snapshot(system)
    cudaenv("adopt", system.with_name("cuda"))
    assert cudaenv.root("12.4") == system
    assert cudaenv.json("env", "12.2")["variables"]["CUDA_PATH_V12_4"] == str(system)
    script = "command -v nvcc; cudaenv cache key '{cuda}'"
    assert (
        cudaenv("exec", "12.4", "--", "sh", "-c", script).stdout == f"{system}/bin/nvcc\n12.4.1\n"
    )
    assert cudaenv.json("selftest", "12.4", "--quick")["checks"][0]["built"]
    assert "no digests" in cudaenv.error("verify", "12.4", "--repair")
    cudaenv("gc")
    assert "Forgot" in cudaenv("uninstall", "12.4").stderr
    assert trees.snapshot(system) == before and list(cudaenv.installed()) == ["12.2.2"]


def test_an_install_of_the_same_release_does_not_write_there(cudaenv, manifest, tmp_path):
    root = make_toolkit(tmp_path / "theirs")
    before = trees.snapshot(root)
    assert cudaenv.json("adopt", root)["toolkits"][0]["version"] == "12.2.2"
    assert "never changed" in cudaenv.error("install", "12.2", "--with", "cublas")
    cudaenv.install("12.2", "--source", "nvidia")
    assert trees.snapshot(root) == before and cudaenv.root().is_relative_to(cudaenv.home)
    assert "installed already" in cudaenv.error("adopt", root)
    cudaenv("adopt", root, "--as", "12.2.0")
    assert cudaenv.root("12.2.0") == root


@pytest.mark.parametrize("level", ["", "Linux_x86_64/2024", "Linux_x86_64/24.1/cuda"])
def test_an_hpc_sdk(cudaenv, tmp_path, level):
    sdk = tmp_path / "hpc_sdk/Linux_x86_64/24.1"
    for version in ("11.8", "12.3"):
        make_toolkit(
            sdk / "cuda" / version, **{"version.json": f'{{"cuda": {{"version": "{version}.0"}}}}'}
        )
        trees.write(sdk / "math_libs" / version, {"include/cublas_v2.h": ""})
    make_toolkit(sdk / "compilers")
    (sdk / "cuda/bin").symlink_to("12.3/bin")
    sdk.with_name("2024").symlink_to("24.1")
    cudaenv("adopt", tmp_path / "hpc_sdk" / level)
    assert cudaenv.installed() == dict.fromkeys(["11.8.0", "12.3.0"], ["cublas", "cudart", "nvcc"])
    assert cudaenv.json("env", "12.3")["variables"]["CPATH"] == f"{sdk}/math_libs/12.3/include"


def test_what_is_not_there(cudaenv, system):
    assert "no toolkit in" in cudaenv.error("adopt", ".")
    cudaenv("adopt", system)
    trees.remove(system)
    assert "has gone" in cudaenv.error("env") and "has gone" in cudaenv.error("path")
    cudaenv("uninstall", "12.4")


def test_what_is_not_what_it_seems(cudaenv, system, tmp_path):
    assert "holds CUDA 12.4" in cudaenv.error("adopt", system, "--as", "12.2.2", status=2)
    cudaenv("adopt", system)
    twin = make_toolkit(tmp_path / "twin", **{"version.json": '{"cuda": {"version": "12.4.1"}}'})
    assert "installed already" in cudaenv.error("adopt", twin)
    trees.remove(twin / "include")
    assert "no include/cuda_runtime.h" in cudaenv.error("adopt", twin)


def test_a_lock_has_its_components_and_does_not_displace_it(cudaenv, manifest, tmp_path):
    cudaenv("adopt", make_toolkit(tmp_path / "theirs", **{"include/cublas_v2.h": ""}))
    locked = cudaenv.json("lock")["toolkits"][0]
    assert (locked["source"], locked["components"]) == ("nvidia", sorted([*COMPILER, "cublas"]))
    cudaenv.install("--locked")
    assert cudaenv.root().is_relative_to(cudaenv.home)
    assert cudaenv.root(cwd=cudaenv.bin) == tmp_path / "theirs"


def test_a_tree_that_cannot_build_is_refused_and_reported(cudaenv, tmp_path):
    root = make_toolkit(tmp_path / "site-packages/nvidia/cu13")
    broken = {"NVCC_SAYS": "/usr/bin/ld: cannot find -lcudadevrt: No such file or directory"}
    said = cudaenv.error("adopt", root, **broken)
    assert "-lcudadevrt" in said and "--source pypi" in said and cudaenv.installed() == {}
    cudaenv("adopt", root, NVCC_SAYS="error: exception specification is incompatible")
    assert "cannot build a program" in cudaenv("doctor", status=1, **broken).stdout
    assert "it builds a program" in cudaenv("doctor").stdout


def test_doctor_points_to_a_toolkit_that_only_path_knows(cudaenv, system):
    said = cudaenv("doctor", status=1, PATH=f"{system}/bin:{cudaenv.env['PATH']}").stdout
    assert f"cudaenv adopt {system}" in said
