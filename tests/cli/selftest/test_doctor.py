"""Each finding, and that its cure works."""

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
    assert [line.split()[0] for line in said.splitlines()] == ["ok"] * 8 + ["skipped"]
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
    assert " cure: " not in cudaenv.shell(f"{script}; cudaenv doctor")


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
