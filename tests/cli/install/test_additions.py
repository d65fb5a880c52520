"""What a toolkit gains for building alone: --headers, --for-torch and --target."""

import json
import sys

import pytest

from tests.support import trees
from tests.support.release import COMPILER, COMPONENTS, publish

MATH = ["cublas", "curand", "cusolver", "cusparse"]


def library(name, machine):
    return {
        "LICENSE": "terms",
        f"include/{name}.h": "header",
        f"lib/lib{name}.so.12": machine,
        f"lib/stubs/lib{name}.so": "stub",
    }


@pytest.fixture(autouse=True)
def manifest(server):
    """Publishes 12.2.2 for x86-64, Arm servers and Jetson."""
    merged = {}
    for platform in ("linux-sbsa", "linux-aarch64", "linux-x86_64"):
        components = COMPONENTS | {f"lib{name}": library(name, platform) for name in MATH}
        components["cuda_nvcc"] = COMPONENTS["cuda_nvcc"] | {"nvvm/bin/cicc": ""}
        components["cuda_cuobjdump"] = {"bin/cuobjdump": f"#!{platform}"}
        path = publish(server.folder, platform=platform, components=components)
        for name, value in json.loads(path.read_text()).items():
            merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    path.write_text(json.dumps(merged))


def install(cudaenv, *arguments, **options):
    return cudaenv.json("install", "--no-selftest", *arguments, **options)["toolkits"][0]


def test_headers_come_without_their_library(cudaenv):
    answer = install(cudaenv, "12.2", "--headers", "cusolver")
    assert answer["components"] == COMPILER
    assert answer["headers"] == ["cublas", "cusolver", "cusparse"]
    root = cudaenv.root()
    assert (root / "include/cublas.h").exists() and (root / "lib64/stubs/libcublas.so").exists()
    assert not list(cudaenv.home.rglob("libcublas.so.12"))
    assert cudaenv.json("gc")["archives"] == 0 and cudaenv.json("verify")["damaged"] == []
    assert not install(cudaenv, "12.2", "--headers", "cublas", "--offline")["changed"]

    answer = install(cudaenv, "12.2", "--with", "cublas", "--without", "cusparse")
    assert answer["headers"] == ["cusolver"] and (root / "lib64/libcublas.so").exists()


def make_torch(folder, version_file):
    files = {"__init__.py": "raise SystemExit('imported')", "version.py": version_file}
    trees.write(folder / "torch", files)
    return {"PYTHONPATH": folder}


@pytest.mark.parametrize(
    "option", [["--for-torch"], ["--for-torch", sys.executable], [f"--for-torch={sys.executable}"]]
)
def test_pytorch_chooses_the_release_and_the_headers(cudaenv, tmp_path, option):
    text = "__version__ = '2.3.0+cu122'\r\ncuda_x = 1\r\ncuda: Optional[str] = '12.2'\r\n"
    make_torch(cudaenv.cwd, "cuda = '11.8'")
    answer = install(cudaenv, *option, **make_torch(tmp_path / "site", text))
    assert answer["version"] == "12.2.2"
    assert (answer["components"], answer["headers"]) == (COMPILER, MATH)


def test_an_environments_folder_names_its_python(cudaenv, tmp_path):
    cudaenv.shell(f"{sys.executable} -m venv --without-pip env")
    make_torch(next(cudaenv.cwd.glob("env/lib/*/site-packages")), 'cuda = "12.2"')
    assert install(cudaenv, "--for-torch", "env", "--dry-run")["version"] == "12.2.2"


def test_an_environment_without_pytorch_is_named(cudaenv):
    cudaenv.shell(f"{sys.executable} -m venv --without-pip env")
    assert "env/bin/python has no torch" in cudaenv.error("install", "--for-torch", "env")


@pytest.mark.parametrize(
    "version_file, words",
    [
        ("__version__ = '2.3.0+cpu'\ncuda = None\nhip = None", "built without CUDA"),
        ("cuda = None\nhip = '6.0'", "built for ROCm"),
        ("cuda = '$(touch x)'", "states no CUDA version"),
    ],
)
def test_a_pytorch_without_cuda_is_named(cudaenv, tmp_path, version_file, words):
    assert words in cudaenv.error("install", "--for-torch", **make_torch(tmp_path, version_file))


def test_a_target_gets_the_same_libraries_and_no_programs(cudaenv, server):
    options = ("--profile", "compiler", "--with", "cuobjdump", "--target", "linux-sbsa")
    assert install(cudaenv, "12.2", *options)["targets"] == ["linux-sbsa"]
    root = cudaenv.root()
    arm = root / "targets/sbsa-linux"
    assert (arm / "include/crt/host_config.h").exists() and (arm / "lib/libcudart.so").exists()
    assert (root / "bin/cuobjdump").read_text() == "#!linux-x86_64"
    assert not server.asked("cuda_cuobjdump-linux-sbsa")

    install(cudaenv, "12.2", "--with", "cublas", "--headers", "curand", "--target", "linux-aarch64")
    assert (root / "lib64/libcublas.so").read_text() == "linux-x86_64"
    assert (arm / "lib/libcublas.so").read_text() == "linux-sbsa"
    assert (root / "targets/aarch64-linux/lib/libcublas.so").read_text() == "linux-aarch64"
    assert (arm / "include/curand.h").exists() and not (arm / "lib/libcurand.so").exists()
    assert cudaenv.json("gc")["archives"] == 0 and cudaenv.json("verify")["damaged"] == []

    assert install(cudaenv, "12.2", "--without", "linux-sbsa")["targets"] == ["linux-aarch64"]
    assert not arm.exists()


def test_a_lock_keeps_headers_and_targets(cudaenv):
    wanted = install(cudaenv, "12.2", "--headers", "cublas", "--target", "linux-sbsa")
    x86, arm = cudaenv.json("lock")["toolkits"]
    assert (x86["targets"], arm["targets"], arm["headers"]) == (["linux-sbsa"], [], ["cublas"])
    before = (cudaenv.cwd / "cudaenv.lock").read_text()
    trees.remove(cudaenv.home)
    cudaenv("lock")
    assert (cudaenv.cwd / "cudaenv.lock").read_text() == before
    got = install(cudaenv, "--locked")
    assert all(got[name] == wanted[name] for name in ("components", "headers", "targets", "size"))


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("12.2 --headers cublass", 1, "did you mean cublas?"),
        ("12.2 --headers cuobjdump", 2, "takes libraries"),
        ("12.2 --headers cublas --without cublas", 2, "in both"),
        ("12.2 --headers cublas --profile runtime", 2, "--profile compiler"),
        ("12.2 --target arm", 2, "linux-aarch64 for Jetson"),
        ("12.2 --target linux-sbsa --platform windows-x86_64", 2, "for Linux"),
        ("12.4 --target linux-sbsa", 1, "no 12.4.1 for the target linux-sbsa"),
        ("--for-torch 12.2", 2, "PyTorch decides"),
        ("--for-torch /bin/false", 1, "no working Python"),
    ],
)
def test_bad_requests(cudaenv, server, arguments, status, words):
    publish(server.folder, "12.4.1")
    assert words in cudaenv.error("install", *arguments.split(), status=status)
    assert cudaenv.installed() == {}
