"""Real shells evaluate the environment of a home with an awkward name."""

import json

import pytest

from tests.support import trees
from tests.support.program import finish
from tests.support.real import conda_package
from tests.support.release import publish
from tests.windows.conftest import on_windows

QUIET = {
    "POWERSHELL_TELEMETRY_OPTOUT": "1",
    "POWERSHELL_UPDATECHECK": "Off",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}


@pytest.fixture
def root(windows, release):
    release()
    windows.install("12.2")
    return on_windows(windows.root())


def in_pwsh(windows, script, **variables):
    tools = conda_package("powershell", "dotnet-sdk=8")
    dotnet = {"DOTNET_ROOT": tools / "lib/dotnet", "EXE": windows.program}
    script = f"function cudaenv {{ wine $env:EXE @args }}; {script}"
    command = [tools / "bin/pwsh", "-NoProfile", "-Command", script]
    return finish(windows.spawn(command, **QUIET, **dotnet, **variables)).stdout


def test_variables(windows, release, root):
    release(
        "13.0.0",
        cuda_cudart={"bin/x64/cudart64_13.dll": "x"},
        nsight_nvtx={"NvToolsExt/include/n.h": "x"},
    )
    windows.install("13.0.0")
    newer = on_windows(windows.root("13"))
    variables = windows.json("env", "13")["variables"]
    assert variables["PATH"].startswith(
        f"{newer}\\bin;{newer}\\bin\\x64;{on_windows(windows.bin)};"
    )
    assert (variables["CUDA_PATH"], variables["CUDA_PATH_V12_2"]) == (newer, root)
    assert variables["NVTOOLSEXT_PATH"] == f"{newer}\\NvToolsExt"
    assert not {"NVTOOLSEXT_PATH", "LD_LIBRARY_PATH"} & set(
        windows.json("env", "12.2")["variables"]
    )


BY_FILE = "cudaenv env {} --shell cmd >env.cmd\ncall env.cmd"
# Wine's "for /f" knows no code page, so there a home can have accents or a "%" but not both.
BY_FOR = "for /f \"delims=\" %%i in ('cudaenv env {} --shell cmd') do call %%i"


@pytest.mark.parametrize(
    "activate, home",
    [(BY_FILE, "é 100%PATH% & it's"), (BY_FOR, "100%PATH% & it's"), (BY_FOR, "é & it's")],
)
def test_cmd(windows, release, activate, home):
    windows.env["CUDAENV_HOME"] = on_windows(windows.folder / home)
    release()
    windows.install("12.2")
    root = on_windows(windows.root())
    steps = [
        "@echo off",
        activate.format("12.2"),
        activate.format("12.2"),
        "cudaenv env --unset --json",
    ]
    steps += ["cudaenv exec -- cudaenv --json current >current", "nvcc --list-gpu-code >found"]
    steps += ["set CUDA_PATH_V12_>seen"]
    trees.write(windows.cwd, {"job.cmd": "\n".join(steps).replace("\n", "\r\n") + "\r\n"})
    undone = json.loads(
        windows.wine("cmd", "/c", "job.cmd", WINEPATH=on_windows(windows.program.parent))
    )
    assert (
        undone["variables"]["CUDA_PATH"] is None and "toolkits" not in undone["variables"]["PATH"]
    )
    assert (windows.cwd / "found").read_text().split()[0] == "sm_75"
    assert (windows.cwd / "seen").read_text("latin-1").strip() == f"CUDA_PATH_V12_2={root}"
    assert json.loads((windows.cwd / "current").read_text())["chosen_by"] == "variable"


def test_what_cmd_cannot_take_is_an_error(windows, root):
    assert "8191" in windows.error("env", "--shell", "cmd", WINEPATH="C:\\folder;" * 900)
    assert "chcp 65001" in windows.error("env", "--shell", "cmd", WINEPATH="C:\\日本")


def test_pwsh(windows, root):
    script = "cudaenv env 12.2 | Invoke-Expression; $env:CUDA_PATH; $env:PATH"
    found, path = in_pwsh(windows, script, WINEPATH="C:\\it’s $(x)").splitlines()
    assert found == root and path.startswith(f"{root}\\bin;") and "C:\\it’s $(x)" in path
    assert windows("env", "12.2").stdout.isascii()
    script = "try { cudaenv env 11.8 | Invoke-Expression; 'went on' } catch { 'stopped' }"
    assert in_pwsh(windows, script) == "stopped\n"


def test_the_hook_and_the_completions_of_pwsh(cudaenv, server):
    publish(server.folder, "11.8.0")
    publish(server.folder)
    cudaenv.install("12.2", "11.8")
    trees.write(cudaenv.cwd, {"old/.cuda-version": "11.8"})
    script = """cudaenv init pwsh | Invoke-Expression; cd old; $env:CUDAENV_ACTIVE; cd ..
        $env:CUDAENV_ACTIVE; cudaenv completions powershell | Invoke-Expression
        (TabExpansion2 'cudaenv env ' 12).CompletionMatches.CompletionText"""
    pwsh = conda_package("powershell", "dotnet-sdk=8") / "bin/pwsh"
    said = finish(
        cudaenv.spawn(
            [pwsh, "-NoProfile", "-Command", script],
            DOTNET_ROOT=pwsh.parent / "../lib/dotnet",
            **QUIET,
        )
    )
    assert said.stdout.split() == ["11.8.0", "12.2.2", "11.8.0", "12.2.2"]


def test_git_bash(windows, root):
    script = 'eval "$(wine "$EXE" env 12.2)"; printf "%s\\n" "$CUDA_PATH" "$PATH"'
    found, path = windows.shell(script, "bash", EXE=windows.program, MSYSTEM="MINGW64").splitlines()
    assert found == root and path.startswith(f"/z{windows.root()}/bin:") and ":/c/windows" in path


def test_github(windows, root):
    files = {f"GITHUB_{name}": on_windows(windows.cwd / name) for name in ("ENV", "PATH")}
    windows("env", "12.2", "--shell", "github", **files)
    assert (windows.cwd / "PATH").read_text() == f"{root}\\bin\n"
    assert f"CUDA_PATH_V12_2={root}\n" in (windows.cwd / "ENV").read_text()


def test_persist_keeps_all_of_the_users_path(windows, root):
    def stored():
        windows.wine("reg", "export", "HKCU\\Environment", "export", "/y")
        return (windows.cwd / "export").read_text("utf-16")

    mine = "%USERPROFILE%\\tools;" + ";".join(f"C:\\folder{i}" for i in range(400))
    windows.wine(
        "reg", "add", "HKCU\\Environment", "/f", "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", mine
    )
    before = stored()
    for _ in range(2):
        windows("env", "12.2", "--persist")
    after = stored().replace("\\\n  ", "")
    path = bytes.fromhex(after.split('"Path"=hex(2):')[1].split("\n")[0].replace(",", " "))
    assert path.decode("utf-16-le") == f"{root}\\bin;{mine}\0"
    assert '"CUDA_PATH_V12_2"=' in after and "CUDAENV_VERSION" not in after
    windows("env", "--unset", "--persist")
    assert stored() == before
    windows.wine("reg", "delete", "HKCU\\Environment", "/f", "/v", "Path")


def test_msbuild_finds_the_toolkit_through_an_installed_file(windows, root, studios):
    props = (
        studios(vs2022=[])["vs2022"]
        / "MSBuild/Microsoft/VC/v170/BuildCustomizations/CUDA 12.2.props"
    )
    windows("vs", "install")
    trees.write(windows.cwd, {"app.proj": f'<Project><Import Project="{props}"/></Project>'})
    script = """$path = $env:PATH; cudaenv env 12.2 | Invoke-Expression; $env:PATH = $path
        & $env:DOTNET_ROOT/dotnet msbuild app.proj -nologo -getProperty:CudaToolkitDir"""
    assert in_pwsh(windows, script).splitlines()[-1].replace("/", "\\") == root


@pytest.mark.parametrize(
    "home, cause", [("é & 100%", None), ("a%PATH%b", "%PATH%"), ("日本", "code page lacks")]
)
def test_doctor_names_a_folder_that_nvcc_cannot_work_from(windows, release, home, cause):
    windows.env["CUDAENV_HOME"] = on_windows(windows.folder / home)
    release()
    windows.install("12.2")
    [files] = [f for f in windows.json("doctor", status=1)["findings"] if f["check"] == "files"]
    assert cause in files["message"] if cause else files["status"] == "ok"
