"""A toolkit in a container's image, changed by a later layer."""

from tests.support.release import COMPILER

ADD = ("install", "12.2", "--with", "cublas", "--no-selftest")


def test_a_new_layer_holds_only_the_added_component(cudaenv, mounts):
    cudaenv.install("12.2", "--profile", "compiler")
    (cudaenv.root() / "mine").write_text("kept")
    mounts.lower_layer(cudaenv.home)
    cudaenv(*ADD)
    layer = {path.name for path in (cudaenv.folder / "home-layers/upper").rglob("*")}
    assert "libcublas.so" in layer and not layer & {"nvcc", "cicc", "libcudart.so.12"}
    assert cudaenv.json("verify")["damaged"] == [] and (cudaenv.root() / "mine").exists()

    cudaenv.install("12.2", "--without", "cublas")
    assert cudaenv.installed() == {"12.2.2": COMPILER}
    assert not (cudaenv.root() / "lib64/libcublas.so").exists()


def test_a_lock_that_the_image_satisfies_copies_nothing(cudaenv, mounts):
    cudaenv.install("12.2", "--profile", "compiler")
    cudaenv("lock", "--platform", "linux-x86_64")
    mounts.lower_layer(cudaenv.home)
    cudaenv.install("--locked")
    assert not list((cudaenv.folder / "home-layers/upper").rglob("nvcc"))
    assert cudaenv("path").stderr == ""


def test_a_change_in_place_that_is_killed_can_be_run_again(cudaenv, mounts, fault_library):
    cudaenv.install("12.2", "--profile", "compiler", "--with", "cublas")
    cudaenv.install("12.2", "--without", "cublas")
    mounts.lower_layer(cudaenv.home)

    def remove():
        cudaenv.install("12.2", "--without", "cublas")

    for _ in cudaenv.each_fault(fault_library, "kill", *ADD, before=remove):
        damaged = cudaenv.json("verify", status=None)["damaged"]
        assert {each["path"] for each in damaged} <= {"version.json"}
        cudaenv(*ADD)
        assert cudaenv.json("verify")["damaged"] == []


def test_a_prefix_that_is_a_volume(cudaenv, mounts):
    mounts.small_disk(cudaenv.cwd / "cuda")
    cudaenv.install("12.2", "--prefix", "cuda")
    assert (cudaenv.cwd / "cuda/bin/nvcc").is_file()
