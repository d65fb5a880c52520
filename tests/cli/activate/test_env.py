"""Activation, in real shells."""

import os
import shutil

import pytest

from tests.support.release import publish

ACTIVATE = {name: 'eval "$(cudaenv env {} --shell ' + name + ')"' for name in ("sh", "bash", "zsh")}
ACTIVATE["fish"] = "cudaenv env {} --shell fish | source"
HOMES = ["plain", "a b 'c' \"d\" é", "$(touch ran)`touch ran`;*\\!%41,", "new\nline\\", "\udcff"]


@pytest.fixture(params=ACTIVATE)
def after(request, cudaenv):
    """Evaluates `cudaenv env` with each argument in turn, and gives the resulting environment."""
    shell = shutil.which(request.param)
    if not shell:
        pytest.skip(f"{request.param} is not installed")

    def run(*steps, **variables):
        script = "\n".join([*(ACTIVATE[request.param].format(step) for step in steps), "env -0"])
        pairs = cudaenv.shell(script, shell, **variables).split("\0")[:-1]
        return dict(pair.split("=", 1) for pair in pairs if not pair.startswith("_="))

    return run


def variables_of(cudaenv, *arguments, **variables):
    return cudaenv.json("env", *arguments, **variables)["variables"]


@pytest.mark.parametrize("name", HOMES, ids=range(len(HOMES)))
def test_any_home_survives(cudaenv, manifest, after, tmp_path, name):
    cudaenv.env["CUDAENV_HOME"] = str(tmp_path / name)
    cudaenv.install("12.2")
    root, env = str(cudaenv.root()), after("12.2")
    assert name in root and os.path.isdir(root)
    assert {env[k] for k in ("CUDA_PATH", "CUDA_HOME", "CUDAToolkit_ROOT", "CUDA_PATH_V12_2")} == {
        root
    }
    assert env["PATH"].startswith(f"{root}/bin:") and env["CUDACXX"] == f"{root}/bin/nvcc"
    assert env["LD_LIBRARY_PATH"] == f"{root}/lib64" and env["CUDA_PATH_VX_Y"] == "CUDA_PATH_V12_2"
    assert after("12.2", "--unset") == after()
    assert not (cudaenv.cwd / "ran").exists()


def test_a_second_call_replaces_the_first(cudaenv, server, toolkit, after):
    publish(server.folder, "11.8.0")
    cudaenv.install("11.8")
    users = {"CUDA_HOME": "/opt/my cuda", "LD_LIBRARY_PATH": "/a:/b", "PKG_CONFIG_PATH": ""}
    assert after("11.8", "12.2", "12.2", **users) == after("12.2", **users)
    assert after("11.8", "12.2", "--unset", **users) == after(**users)
    assert after("12.2")["CUDA_PATH_V11_8"] == str(cudaenv.root("11.8"))


def test_unset_keeps_what_the_user_changed_since(cudaenv, toolkit):
    script = 'eval "$(cudaenv env)"; PATH=/new:$PATH CUDA_HOME=/mine; eval "$(cudaenv env --unset)"'
    said = cudaenv.shell(script + '; echo "$PATH $CUDA_HOME ${CUDA_PATH-gone}"')
    assert said == f"/new:{cudaenv.env['PATH']} /mine gone\n"


@pytest.mark.parametrize("arguments", ["12.2", "--shel sh", "--shell tcsh", "12.2 12.4"])
def test_a_failure_stops_a_script(cudaenv, arguments):
    assert cudaenv.shell(f'set -e; eval "$(cudaenv env {arguments})"; echo on', status=1) == ""


def test_a_forged_state_runs_nothing(cudaenv, toolkit):
    said = cudaenv("env", CUDAENV_STATE="1 A%3Btouch%20ran,,x").stdout
    assert "touch" not in said


def test_a_colon_in_the_home_is_named(cudaenv, toolkit, tmp_path):
    (tmp_path / "a:b").symlink_to(cudaenv.home)
    assert "cannot go on PATH" in cudaenv.error("env", CUDAENV_HOME=tmp_path / "a:b")


def test_github(cudaenv, toolkit, tmp_path):
    assert "GITHUB_PATH is not set" in cudaenv.error("env", "--shell", "github")
    files = {"GITHUB_ENV": tmp_path / "env", "GITHUB_PATH": tmp_path / "path"}
    files["GITHUB_ENV"].write_text("EARLIER=1\n")
    assert cudaenv("env", "--shell", "github", LD_LIBRARY_PATH="a\nB=c", **files).stdout == ""
    assert files["GITHUB_PATH"].read_text() == f"{toolkit}/bin\n"
    lines = files["GITHUB_ENV"].read_text().splitlines()
    assert lines[:2] == ["EARLIER=1", f"CUDA_PATH={toolkit}"]
    at = next(i for i, line in enumerate(lines) if line.startswith("LD_LIBRARY_PATH<<"))
    assert lines[at + 1 : at + 4] == [f"{toolkit}/lib64:a", "B=c", lines[at].split("<<")[1]]
    assert not any(line.startswith("PATH=") for line in lines)


def test_exec(cudaenv, toolkit):
    script = 'command -v nvcc; echo "$1"; exit 7'
    result = cudaenv("exec", "12.2", "--", "sh", "-c", script, "sh", "--json", status=7)
    assert result.stdout == f"{toolkit}/bin/nvcc\n--json\n"
    assert "command not found" in cudaenv.error("exec", "--", "nothing", status=127)
    assert "needs '--'" in cudaenv.error("exec", "nvcc", status=2)


def add_compilers(cudaenv, **versions):
    cudaenv.env["PATH"] = str(cudaenv.bin)
    for name, version in versions.items():
        for each in [name.replace("x", "+").replace("_", "-")] + ["gcc"] * (name == "gxx"):
            family = "Debian clang" if "clang" in name else "gcc"
            cudaenv.add_program(each, f"echo '{family} version {version} (built)' >&2")


@pytest.mark.parametrize(
    "compilers, chosen",
    [
        ({"gxx": "12.3.0", "gxx_11": "11.4.0"}, None),
        ({"gxx": "13.2.0", "gxx_9": "9.5.0", "gxx_12": "12.3.0", "clangxx": "16.0.6"}, "g++-12"),
        ({"gxx": "13.2.0", "clangxx_16": "16.0.6", "clangxx_17": "17.0.1"}, "clang++-16"),
        ({"gxx_11": "11.4.0"}, "g++-11"),
    ],
)
def test_host_compiler(cudaenv, toolkit, compilers, chosen):
    add_compilers(cudaenv, **compilers)
    found = variables_of(cudaenv, NVCC_PREPEND_FLAGS="-O1")
    assert found.get("CUDAHOSTCXX") == (chosen and f"{cudaenv.bin}/{chosen}")
    assert found.get("NVCC_PREPEND_FLAGS") == (chosen and f"-ccbin {cudaenv.bin}/{chosen} -O1")


def test_a_compiler_that_passes_the_gate_and_still_breaks(cudaenv, server):
    publish(server.folder, "11.5.2")
    cudaenv.install("11.5")
    add_compilers(cudaenv, gxx="11.4.0", gxx_10="10.5.0")
    assert variables_of(cudaenv)["CUDAHOSTCXX"].endswith("g++-10")


def test_no_acceptable_compiler_is_a_notice(cudaenv, toolkit):
    add_compilers(cudaenv, gxx="14.1.0")
    said = cudaenv("env").stderr
    assert "accepts gcc up to 12, not gcc 14.1.0" in said and "install g++-12" in said


def test_the_users_compiler_wins(cudaenv, toolkit):
    add_compilers(cudaenv, gxx="13.2.0", gxx_12="12.3.0", gxx_9="9.5.0")
    assert variables_of(cudaenv, CUDAHOSTCXX="g++-9")["NVCC_PREPEND_FLAGS"].endswith("g++-9")
    assert "NVCC_PREPEND_FLAGS" not in variables_of(cudaenv, NVCC_APPEND_FLAGS="-ccbin=g++-9")
    cudaenv.install("12.2", "--host-compiler", "g++-9")
    assert variables_of(cudaenv)["CUDAHOSTCXX"].endswith("g++-9")
    cudaenv.install("12.2", "--host-compiler", "auto")
    assert variables_of(cudaenv)["CUDAHOSTCXX"].endswith("g++-12")
