""".run and .exe installers, read as archives."""

import pytest

from tests.support import trees
from tests.support.installer import digest_of, make_exe, make_run
from tests.support.program import FAULT_KINDS
from tests.support.release import HOST_CONFIG, NVCC
from tests.support.trees import noise

TARGET = "targets/x86_64-linux"
RUN = "cuda/11.3.1/local_installers/cuda_11.3.1_465.19.01_linux.run"


@pytest.fixture
def payload(tmp_path):
    folder = tmp_path / "payload"
    files = {
        "NVIDIA-Linux-x86_64-465.19.01.run": "the driver",
        "cuda_documentation/EULA.txt": "terms",
        "cuda_nvcc/bin/nvcc": NVCC,
        f"cuda_nvcc/{TARGET}/include/crt/host_config.h": HOST_CONFIG,
        f"cuda_cudart/{TARGET}/lib/libcudart.so.11": noise(300_000),
        f"cuda_thrust/{TARGET}/include/thrust/sort.h": "sort",
        f"libcublas/{TARGET}/lib/libcublas.so": "blas",
        f"libcublas/{TARGET}/lib/libcublas_static.a": "static",
    }
    trees.write(folder / "builds", files)
    (folder / "builds/cuda_nvcc/bin/nvcc").chmod(0o755)
    (folder / "builds/cuda_cudart/lib64").symlink_to(f"{TARGET}/lib")
    (folder / f"builds/cuda_cudart/{TARGET}/lib/libcudart.so").symlink_to("libcudart.so.11")
    (folder / "builds/cuda_cudart/outside").symlink_to("/etc/passwd")
    return folder


@pytest.fixture
def served(payload, server):
    (server.folder / RUN).parent.mkdir(parents=True)
    return ["11.3", "--sha256", digest_of(make_run(payload, server.folder / RUN))]


def test_an_old_release_keeps_only_the_chosen_components(cudaenv, served, server):
    server.faults[".run"] = ["cut"]
    cudaenv("install", *served, "--profile", "compiler")
    root = cudaenv.root("11.3.1")
    assert cudaenv.installed() == {"11.3.1": ["cccl", "cudart", "nvcc"]}
    assert (root / "lib64/libcudart.so").read_bytes() == noise(300_000)
    assert (root / "licenses/nvcc/LICENSE").exists() and not (root / "outside").is_symlink()
    assert (
        not list(cudaenv.home.rglob("*cublas*")) and trees.names(cudaenv.home / "downloads") == []
    )
    assert server.asked(".run")[1]["Range"] and not list(server.folder.rglob("*.ran"))
    cudaenv.install(*served, "--profile", "default", "--without", "static")
    assert cudaenv.installed() == {"11.3.1": ["cccl", "cublas", "cudart", "nvcc"]}
    assert (
        not (root / "lib64/libcublas_static.a").exists() and not cudaenv.json("verify")["damaged"]
    )
    server.requests.clear()
    cudaenv.install(*served, "--profile", "default")
    assert "has no cufft" in cudaenv.error("install", *served, "--with", "cufft")
    assert server.requests == []


def test_a_download_must_have_the_catalogs_digest(cudaenv, served):
    assert "has the SHA-256" in cudaenv.error("install", "11.3")
    assert cudaenv.installed() == {} and trees.names(cudaenv.home / "downloads") == []
    assert (
        cudaenv.json("install", "11.3", "--dry-run")["toolkits"][0]["archives"][0]["size"] is None
    )


def test_a_full_disk_is_seen_before_the_download(cudaenv, served, fault_library):
    said = cudaenv.error("install", *served, LD_PRELOAD=fault_library, FAULT_FREE_BYTES="100000")
    assert "the installer alone needs" in said


@pytest.mark.parametrize("compression", ["--gzip", "--bzip2", "--xz", "--nocomp"])
def test_from_a_file(cudaenv, payload, compression):
    file = make_run(payload, cudaenv.cwd / "cuda_12.2.1_535_linux.run", compression)
    cudaenv.install("--from", file.name, "--sha256", digest_of(file).upper())
    assert cudaenv.installed() == {"12.2.1": ["cccl", "cublas", "cudart", "nvcc"]}


def test_a_file_that_nothing_vouches_for_is_refused(cudaenv, payload):
    file = make_run(payload, cudaenv.cwd / "installer.run")
    assert digest_of(file) in cudaenv.error("install", "--from", file)
    assert "not the one given" in cudaenv.error("install", "--from", file, "--sha256", "0" * 64)
    vouched = ("--from", file, "--sha256", digest_of(file))
    assert "as in 12.2.2" in cudaenv.error("install", *vouched, status=2)
    for content, words in ((file.read_bytes()[:100_000], "cannot unpack"), (b"MZ", "no archive")):
        file.write_bytes(content)
        assert words in cudaenv.error(
            "install", "12.2.2", "--from", file, "--sha256", digest_of(file)
        )
    assert "No such file" in cudaenv.error("install", "--from", "absent.run")
    assert cudaenv.installed() == {}


def test_an_exe(cudaenv, tmp_path):
    extensions = "extras/visual_studio_integration/MSBuildExtensions/CUDA 11.1.props"
    files = {
        "setup.exe": "MZ",
        "Display.Driver/x/nvlddmkm.sys": "driver",
        "cuda_nvcc/nvcc/bin/nvcc.exe": noise(200_000),
        "cuda_nvcc/nvcc/nvcc.nvi": "",
        "cuda_cudart/cudart/lib/x64/cudart.lib": "",
        "libcublas/cublas/bin/cublas64_11.dll": "blas",
        "libcublas/cublas_dev/include/cublas.h": "header",
        f"visual_studio_integration/CUDAVisualStudioIntegration/{extensions}": "props",
    }
    trees.write(tmp_path / "payload", files)
    file = make_exe(tmp_path / "payload", tmp_path / "cuda_11.1.1_456.81_win10.exe")
    vouched = ("--from", file, "--sha256", digest_of(file))
    assert "--platform windows-x86_64" in cudaenv.error("install", *vouched)
    cudaenv.install(*vouched, "--platform", "windows-x86_64")
    names = trees.names(cudaenv.home / "toolkits/windows-x86_64/11.1.1")
    wanted = ["bin/cublas64_11.dll", "bin/nvcc.exe", extensions, "include/cublas.h"]
    assert [n for n in names if n[0] != "."] == [*wanted, "lib/x64/cudart.lib", "version.json"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_faults(cudaenv, served, fault_library, kind):
    command = ("install", *served, "--profile", "compiler", "--no-selftest")
    for _ in cudaenv.each_fault(
        fault_library, kind, *command, before=lambda: trees.remove(cudaenv.home)
    ):
        cudaenv(*command)
        assert cudaenv.json("verify")["damaged"] == []


def test_the_compiler_of_cuda_13s_exe_is_where_nvcc_looks(cudaenv, tmp_path):
    files = {"cuda_nvcc/nvcc/bin/nvcc.exe": "MZ", "libnvvm/nvvm/nvvm/bin/cicc.exe": "MZ"}
    trees.write(tmp_path / "payload", files)
    file = make_exe(tmp_path / "payload", tmp_path / "cuda_13.0.2_windows.exe")
    cudaenv.install("--from", file, "--sha256", digest_of(file), "--platform", "windows-x86_64")
    assert (cudaenv.home / "toolkits/windows-x86_64/13.0.2/nvvm/bin/cicc.exe").exists()


def test_the_profilers_header_comes_without_nvprof(cudaenv, payload):
    nvprof = {"bin/nvprof": "", f"{TARGET}/include/cuda_profiler_api.h": "api"}
    trees.write(payload / "builds/cuda_nvprof", nvprof)
    file = make_run(payload, cudaenv.cwd / "cuda_11.3.1_465_linux.run")
    cudaenv.install("--from", file, "--sha256", digest_of(file))
    assert (cudaenv.root("11.3") / "include/cuda_profiler_api.h").read_text() == "api"
    assert not (cudaenv.root("11.3") / "bin/nvprof").exists()


def test_a_mirror_holds_an_installer_once(cudaenv, served, server, tmp_path):
    cudaenv.install(*served)
    cudaenv("lock", "--platform", "linux-x86_64")
    server.requests.clear()
    cudaenv("mirror", tmp_path / "mirror", "--locked")
    assert trees.names(tmp_path / "mirror") == sorted([RUN, "cudaenv-mirror.json"])
    assert len(server.asked(".run")) == 1
    trees.remove(cudaenv.home)
    cudaenv.install("--locked", CUDAENV_MIRROR=tmp_path / "mirror")
    assert len(server.requests) == 1
