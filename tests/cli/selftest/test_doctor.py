"""Each finding, and that its cure works."""

import json
import re

import pytest

from tests.support import trees


@pytest.fixture(autouse=True)
def machine(cudaenv, driver_library):
    cudaenv.env |= {"LD_PRELOAD": driver_library, "LD_LIBRARY_PATH": driver_library.parent}
    cudaenv.env |= {"GPUS": "90", "DRIVER": "12020", "GLIBC": "2.36"}
    for name in ("gcc", "g++"):
        cudaenv.add_program(name, "echo gcc version ${GCC:-12.2.0}")


def findings(cudaenv, status=0, **variables):
    found = cudaenv.json("doctor", status=status, **variables)["findings"]
    return {each["check"]: each for each in found}


def test_a_healthy_machine(cudaenv, toolkit):
    said = cudaenv.shell('eval "$(cudaenv env)"; cudaenv doctor')
    assert [line.split()[0] for line in said.splitlines()] == ["ok"] * 8 + ["skipped"] * 2 + ["ok"]
    assert findings(cudaenv, LD_PRELOAD=None, LD_LIBRARY_PATH=None)["driver"]["status"] == "skipped"


@pytest.mark.parametrize(
    "variables, check, status, cure",
    [
        ({"DRIVER": "11080"}, "driver", "problem", "cudaenv install 11.8"),
        ({"DRIVER": "12000"}, "driver", "warning", "cudaenv arch --native"),
        ({"GPUS": "37"}, "gpu", "problem", "cudaenv install 11.8"),
        ({"GPUS": "120"}, "gpu", "warning", "cudaenv install 12.8"),
        ({"GCC": "14.1.0", "PATH": "BIN"}, "host-compiler", "problem", "--host-compiler install"),
        ({"GLIBC": "2.41"}, "c-library", "problem", "--host-compiler install"),
        ({"CUDAENV_VERSION": "11.8"}, "toolkit", "problem", "cudaenv install 11.8"),
        ({"CUDAENV_CACHE_REMOTE": "file:///not/mounted"}, "cache", "problem", "mount"),
    ],
)
def test_findings(cudaenv, toolkit, variables, check, status, cure):
    variables = {
        name: cudaenv.bin if value == "BIN" else value for name, value in variables.items()
    }
    found = findings(cudaenv, int(status == "problem"), **variables)[check]
    assert found["status"] == status and cure in found["cure"]


def test_the_cures_for_shadows_and_damage_work(cudaenv, toolkit, tmp_path):
    trees.write(tmp_path, {"other/libcudart.so.11": "", "stubs/libcuda.so": ""})
    cudaenv.add_program("nvcc", "")
    (toolkit / "include/thrust/sort.h").unlink()
    cudaenv.env["LD_LIBRARY_PATH"] = f"{tmp_path}/other"
    assert "libcudart.so.11" in findings(cudaenv, 1)["library-path"]["message"]
    cudaenv.env["LD_LIBRARY_PATH"] += f":{tmp_path}/stubs"
    found = findings(cudaenv, 1)
    assert f"{cudaenv.bin}/nvcc comes before" in found["path"]["message"]
    cures = (found[check]["cure"] for check in ("library-path", "path", "files"))
    script = "; ".join(re.sub(r"^run: (.*)|^run '(.*)'", r"\1\2", cure) for cure in cures)
    assert " hint: " not in cudaenv.shell(f"{script}; cudaenv doctor")


def test_a_compiler_is_installed_only_where_none_would_do(cudaenv, toolkit):
    client = """echo "$@" >>"$HOME/asked"; [ -z "$BROKEN" ] || exit 1; mkdir -p "$4/bin"
        printf '#!/bin/sh\\necho gcc version 12.4.0' >"$4/bin/x86_64-conda-linux-gnu-g++"
        chmod +x "$4"/bin/*"""
    cudaenv.add_program("micromamba", client)
    command = ("12.2", "--host-compiler", "install")
    assert "will do" in cudaenv.install(*command).stderr
    cudaenv.env["GLIBC"] = "2.41"
    assert "cannot install a host compiler" in cudaenv.error("install", *command, BROKEN="1")
    for _ in range(2):
        cudaenv.install(*command)
    asked = (cudaenv.folder / "user/asked").read_text().splitlines()
    assert len(asked) == 2 and asked[1].endswith("gxx_impl_linux-64=12 sysroot_linux-64=2.17")
    cudaenv("gc")
    assert "/compilers/" in cudaenv.json("env")["variables"]["CUDAHOSTCXX"]
    assert findings(cudaenv)["c-library"]["status"] == "ok"
    cudaenv("uninstall", "12.2")
    cudaenv("gc")
    assert trees.names(cudaenv.home / "compilers") == []


def test_the_managed_gcc_can_be_forced(cudaenv, toolkit):
    client = """mkdir -p "$4/bin"; cp "$(command -v g++)" "$4/bin/x86_64-conda-linux-gnu-g++" """
    cudaenv.add_program("micromamba", client)
    cudaenv.install("12.2", "--host-compiler", "force-install")
    cudaenv("gc")
    assert "/compilers/" in cudaenv.json("env", CUDAHOSTCXX="g++")["variables"]["CUDAHOSTCXX"]
    cudaenv.install("12.2", "--host-compiler", "auto")
    assert "CUDAHOSTCXX" not in cudaenv.json("env")["variables"]


OTHER_CUDA = ["bin/nvcc", "include/cuda.h", "lib64/libcudart.so"]


@pytest.mark.parametrize(
    "name, value",
    [
        ("CPATH", "/usr/share:OTHER/include"),
        ("CPLUS_INCLUDE_PATH", "OTHER/include"),
        ("LIBRARY_PATH", "OTHER/lib64:/usr/share"),
        ("CMAKE_PREFIX_PATH", "OTHER"),
        ("CUDA_HOME", "OTHER"),
        ("CUDACXX", "OTHER/bin/nvcc"),
        ("CUDA_TOOLKIT_ROOT_DIR", "OTHER"),
        ("LD_PRELOAD", "OTHER/lib64/libcudart.so"),
    ],
)
def test_another_cuda_in_a_variable_is_named_and_cured(cudaenv, toolkit, tmp_path, name, value):
    trees.write(tmp_path / "an other", dict.fromkeys(OTHER_CUDA, ""))
    (tmp_path / "other").symlink_to("an other")
    other = tmp_path / ("other" if name == "LD_PRELOAD" else "an other")
    start = f'eval "$(cudaenv env)"; export {name}="{value.replace("OTHER", str(other))}"'
    found = json.loads(cudaenv.shell(f"{start}; cudaenv doctor --json"))["findings"]
    [warning] = [each for each in found if each["status"] == "warning"]
    assert name in warning["message"] and str(other) in warning["message"]
    said = cudaenv.shell(f"{start}; {warning['cure'][5:]}; cudaenv doctor; echo ${name}")
    assert "warning" not in said and ("/usr/share" in said) == ("/usr/share" in value)


def test_env_gives_notice_of_what_it_cannot_override(cudaenv, toolkit, tmp_path):
    trees.write(tmp_path / "other", dict.fromkeys(OTHER_CUDA, ""))
    assert cudaenv("env", CPATH=f"{toolkit}/include:{tmp_path}/other/include").stderr == ""
    assert "CPATH has" in cudaenv("env", CPATH=tmp_path / "other/include").stderr
    assert "CXXFLAGS names" in cudaenv("env", CXXFLAGS=f"-isystem {tmp_path}/other/include").stderr


def test_a_host_compiler_that_builds_would_not_get(cudaenv, toolkit):
    cudaenv.install("12.2", "--host-compiler", "g++")
    script = 'eval "$(cudaenv env)"; cudaenv doctor; CUDAHOSTCXX=clang++ cudaenv doctor'
    lines = [line for line in cudaenv.shell(script).splitlines() if "host-compiler" in line]
    assert lines[0].startswith("ok") and lines[1].endswith("but CUDAHOSTCXX is clang++")


def test_wheels_whose_libraries_the_toolkit_replaces(cudaenv, toolkit, tmp_path):
    wheel = "lib/python3.11/site-packages/nvidia/cuda_runtime/lib/libcudart.so.12"
    trees.write(tmp_path / "venv", {wheel: ""})
    start = f'export VIRTUAL_ENV={tmp_path}/venv; eval "$(cudaenv env)"'
    found = json.loads(cudaenv.shell(f"{start}; cudaenv doctor --json"))["findings"]
    [warning] = [each for each in found if each["status"] == "warning"]
    assert wheel in warning["message"]
    assert "warning" not in cudaenv.shell(f"{start}; {warning['cure'][5:]}; cudaenv doctor")
