"""Activation, in real shells."""

import os
import shutil

import pytest

from tests.support.program import PROGRAM
from tests.support.release import publish
from tests.support.stored import USERS_VARIABLES, each_release, unpack_into

ACTIVATE = {name: 'eval "$(cudaenv env {} --shell ' + name + ')"' for name in ("sh", "bash", "zsh")}
ACTIVATE["fish"] = "cudaenv env {} --shell fish | source"
ACTIVATE["tcsh"] = "cudaenv env {} --shell tcsh >env.csh\nsource env.csh"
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


@each_release("activated")
def test_an_activation_by_a_release_is_undone(cudaenv, stored):
    scripts = {"OLD": unpack_into(stored, cudaenv)["script"], "NEW": PROGRAM}

    def after(*steps):
        script = "".join(f'eval "{step}"; ' for step in steps) + "export -p"
        return cudaenv.shell(script, "/bin/sh", PATH=cudaenv.bin, **scripts, **USERS_VARIABLES)

    assert f"NVCC_PREPEND_FLAGS='-ccbin {cudaenv.bin}" in after("$OLD")
    assert after("$OLD", "$($NEW env --unset)") == after()
    assert after("$OLD", "$($NEW env 12.2)") == after("$($NEW env 12.2)")


def test_env_loads_no_library_that_it_does_not_need(cudaenv, toolkit):
    loaded = cudaenv("env", LD_DEBUG="files").stderr
    assert "libc.so" in loaded
    assert not [name for name in ("curl", "expat", "archive", "cuda.") if f"lib{name}" in loaded]


def test_a_newer_nvcc_gets_its_compiler_by_a_variable(cudaenv, server):
    publish(server.folder, "12.6.3")
    cudaenv.install("12.6")
    add_compilers(cudaenv, gxx="13.2.0", gxx_12="12.3.0", gxx_11="11.4.0")
    found = variables_of(cudaenv, CCACHE_NAMESPACE="mine")
    assert found["NVCC_CCBIN"] == f"{cudaenv.bin}/g++-12" and "NVCC_PREPEND_FLAGS" not in found
    other = variables_of(cudaenv, CCACHE_NAMESPACE="mine", CUDAHOSTCXX="g++-11")
    assert found["CCACHE_NAMESPACE"] != other["CCACHE_NAMESPACE"]
    assert found["CCACHE_NAMESPACE"].endswith("+mine")


def test_an_nvcc_that_cannot_be_told_of_its_compiler_is_a_notice(cudaenv, server):
    publish(server.folder, "11.4.4")
    cudaenv.install("11.4")
    add_compilers(cudaenv, gxx="13.2.0", gxx_10="10.5.0")
    result = cudaenv("env")
    assert "cannot be told" in result.stderr and "NVCC_PREPEND_FLAGS" not in result.stdout


def test_a_refused_preset_compiler_ends_with_the_command_that_cures_it(cudaenv, manifest):
    for name, version in (("g++", "13.2.0"), ("g++-12", "12.3.0")):
        cudaenv.add_program(name, f"echo gcc version {version}")
    cudaenv.env["CUDAHOSTCXX"] = "g++"
    command = cudaenv.error("install", "12.2", NVCC_SAYS="no").splitlines()[-1].split(": ")[-1]
    assert command == f"cudaenv install 12.2.2 --host-compiler {cudaenv.bin}/g++-12"
    assert command in cudaenv("doctor", status=1).stdout
    cudaenv.shell(command)
    assert variables_of(cudaenv)["CUDAHOSTCXX"] == f"{cudaenv.bin}/g++-12"


def test_a_program_that_is_no_compiler_is_refused(cudaenv, toolkit):
    said = cudaenv.error("install", "12.2", "--host-compiler", "/bin/true", status=2)
    assert "/bin/true is no C++ compiler" in said
    assert "is no C++ compiler (chosen by CUDAHOSTCXX)" in cudaenv("env", CUDAHOSTCXX="true").stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "--unset 12.2",
        "--hook cd 12.2",
        "--hook never",
        "--prefix . 12.2",
        "--unset --target linux-sbsa",
        "--target windows-x86_64",
        "--shell modulefile --unset",
    ],
)
def test_options_that_do_not_go_together(cudaenv, toolkit, arguments):
    cudaenv.error("env", *arguments.split(), status=2)


def test_the_compile_cache_is_a_part_of_the_activation(cudaenv, server, toolkit):
    publish(server.folder, "11.8.0")
    cudaenv.install("11.8")
    (cudaenv.cwd / "old").mkdir()
    cudaenv("pin", "11.8", cwd=cudaenv.cwd / "old")
    start = 'eval "$(cudaenv init sh)"; eval "$(cudaenv env --compile-cache)"'
    show = "cudaenv exec -- sh -c 'command -v nvcc; echo \"$PYTORCH_NVCC\"'"
    nvcc, for_torch = cudaenv.shell(f"{start}; cd old; {show}").splitlines()
    assert "/launchers/" in nvcc and for_torch.endswith("11.8.0/bin/nvcc")
    assert "ok       path " in cudaenv.shell(f"{start}; cudaenv doctor")
    undone = cudaenv.shell(f'{start}; eval "$(cudaenv env --unset)"; export -p')
    assert undone == cudaenv.shell("export -p")


@pytest.mark.parametrize(
    "steps, is_on",
    [
        ('ON; eval "$(cudaenv env 12.2)"', True),
        ("ON; cd absent; cd ..", True),
        ('ON; cd absent; eval "$(cudaenv env --unset)"; cd ..', False),
        ("ON; export CUDAENV_COMPILE_CACHE=0; cd .", False),
        ("ON; unset CUDAENV_COMPILE_CACHE; cd absent; cd ..", False),
        ("export CUDAENV_COMPILE_CACHE=1; cd .", True),
        ("export CUDAENV_COMPILE_CACHE=True; cd .", True),
        ('export CUDAENV_COMPILE_CACHE=1; eval "$(cudaenv env --unset)"; cd .', True),
    ],
)
def test_the_compile_cache_stays_on_until_it_is_turned_off(cudaenv, toolkit, steps, is_on):
    (cudaenv.cwd / "absent").mkdir()
    (cudaenv.cwd / "absent/.cuda-version").write_text("12.9\n")
    start = 'cd() { command cd "$1"; eval "$(cudaenv env --hook cd)"; }; cd .'
    steps = steps.replace("ON", 'eval "$(cudaenv env --compile-cache)"')
    said = cudaenv.shell(f'{start}; {steps}; command -v nvcc; echo "$CMAKE_CUDA_COMPILER_LAUNCHER"')
    assert said.count("/launchers/") == 2 * is_on and "bin/nvcc" in said


def test_only_the_cuda_tools_of_a_general_prefix_get_into_the_launcher(cudaenv):
    for name in ("nvcc", "ptxas", "python"):
        cudaenv.add_program(name, "")
    script = "command -v nvcc >out; command -v ptxas >>out; command -v python >>out"
    cudaenv("cache", "run", "--compile-cache", "--key=k", "--path=out", "--", "sh", "-c", script)
    found = (cudaenv.cwd / "out").read_text().splitlines()
    assert ["/launchers/" in path for path in found] == [True, True, False]


@pytest.mark.parametrize("major", [12, 13])
def test_a_gcc_whose_name_shows_that_it_fits_is_not_run(cudaenv, toolkit, major):
    cudaenv.env["PATH"] = str(cudaenv.bin)
    script = f': >"$HOME/ran"; echo gcc version {major}.1.0'
    real = cudaenv.add_program(f"x86_64-linux-gnu-gcc-{major}", script)
    for name in ("gcc", "g++"):
        (cudaenv.bin / name).symlink_to(real)
    refused = "accepts gcc up to 12" in cudaenv("env").stderr
    assert refused == (cudaenv.folder / "user/ran").exists() == (major == 13)
