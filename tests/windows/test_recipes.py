"""The recipes for Windows, under Wine. The toolkit is a stand-in, and so is cmake."""

import shutil

from tests.support import trees
from tests.support.recipes import recipe
from tests.windows.conftest import on_windows
from tests.windows.test_env import in_pwsh

LIBRARIES = {f"lib{name}": {f"lib/x64/{name}.lib": ""} for name in ("cublas", "cusparse")}


def test_bitsandbytes(windows, release, studios, stand_in):
    build, merge = recipe("bitsandbytes", "powershell")
    studios(vs2019=["14.29.30133"], vs2022=["14.39.33519"])
    trees.write(windows.cwd, {"csrc/a.cu": "", "CMakeLists.txt": ""})
    cmake = (
        "@mkdir output 2>nul\r\n@echo %CUDA_PATH_VX_Y% >output\\%CUDAENV_ACTIVE%-%CUBLASLT%.dll\r\n"
        "@exit /b 0\r\n"
    )
    trees.write(windows.bin, {"cmake.cmd": cmake})
    # Wine makes the Windows PATH afresh for each program, so the activated one is set aside.
    keep_path = (
        "function Invoke-Expression { process { $p = $env:PATH; "
        ". ([scriptblock]::Create($_)); $env:PATH = $p } }; "
        "function cmake { wine cmake.cmd @args }"
    )
    for version in ("11.8.0", "12.2.0"):
        release(version, **LIBRARIES)
        in_pwsh(windows, f"{keep_path}; {build}", CUDA=version, CUBLASLT="ON", GITHUB_SHA="c0")
        trees.remove(windows.cwd / "output")
    in_pwsh(windows, merge, ALL_CUDA="11.8.0 12.2.0", ALL_CUBLASLT="ON", GITHUB_SHA="c0")
    built = {
        name: (windows.cwd / "output" / name).read_text().strip()
        for name in trees.names(windows.cwd / "output")
    }
    assert built == {"11.8.0-ON.dll": "CUDA_PATH_V11_8", "12.2.0-ON.dll": "CUDA_PATH_V12_2"}


def test_magma(windows, release, studios):
    (script,) = recipe("magma", "bat")
    release("12.6.3", **LIBRARIES)
    studios(vs2022=["14.39.33519"])
    build = "@mkdir install\r\n@echo %CUDA_ARCH_LIST% >install\\magma.lib\r\n"
    files = {"job.cmd": script.replace("\n", "\r\n"), "build_magma.cmd": build, "magma/a.cu": ""}
    trees.write(windows.cwd, files)
    path = {"WINEPATH": f"{on_windows(windows.program.parent)};{on_windows(windows.bin)}"}
    windows.env["CUDAENV_HOME"] = on_windows(windows.folder / "home")
    windows.wine("cmd", "/c", "job.cmd", "126", **path)
    shutil.rmtree(windows.cwd / "install")
    said = windows.shell("bsdtar -xOf magma_2.5.4_cuda126_release.7z install/magma.lib")
    assert said.startswith("-gencode=arch=compute_75,code=sm_75 ") and "code=compute_90" in said
