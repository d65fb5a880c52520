"""Installing, the layout and running programs."""

import subprocess

from tests.support import trees
from tests.support.installer import digest_of, make_exe
from tests.support.program import finish
from tests.windows.conftest import on_windows

LAYOUT = [
    "bin/cudart64_12.dll",
    "bin/nvcc.exe",
    "extras/visual_studio_integration/MSBuildExtensions/CUDA 12.2.props",
    "extras/visual_studio_integration/MSBuildExtensions/CUDA 12.2.targets",
    "extras/visual_studio_integration/MSBuildExtensions/Nvda.Build.CudaTasks.v12.2.dll",
    "include/crt/host_config.h",
    "lib/x64/cudart.lib",
    "licenses/nvcc/LICENSE",
    "version.json",
]


def layout(root):
    return [name for name in trees.names(root) if not name.startswith(".cudaenv")]


def test_install_change_repair_and_remove(windows, release):
    release(libcublas={"lib/x64/cublas.lib": "blas", f"include/{'deep/' * 60}x.h": "long"})
    windows.install("122", "--profile", "compiler")
    assert layout(windows.root()) == LAYOUT
    windows.install("12.2", "--with", "cublas_dev")
    (windows.root() / "bin/cudart64_12.dll").unlink()
    assert windows.json("verify", "--repair")["repaired"]
    assert len(layout(windows.root())) == len(LAYOUT) + 2
    windows("uninstall", "12.2")
    assert windows.json("gc")["archives"] == 4
    assert trees.names(windows.home / "store") == trees.names(windows.home / "staging") == []


def test_older_archives_and_linux_give_the_same_tree(cudaenv, release):
    release(cuda_cudart={"lib/cudart.lib": "import", "lib/cudart64_12.dll": "runtime"})
    cudaenv.install("12.2", "--profile", "compiler", "--platform", "windows-x86_64")
    assert layout(cudaenv.home / "toolkits/windows-x86_64/12.2.2") == LAYOUT
    assert "not installed" in cudaenv.error("path", "12.2")


def test_installs_at_once_take_turns(windows, release, server):
    release()
    for job in [windows.start("install", "12.2", "--no-selftest") for _ in range(3)]:
        finish(job)
    assert len(server.asked("cuda_nvcc")) == 1 and windows.json("verify")["damaged"] == []


def test_a_member_that_leaves_its_folder_is_refused(windows, release):
    for name in ("..\\..\\escaped", "bin/nvcc.exe:stream"):
        release(cuda_cccl={name: "x"})
        assert "its member" in windows.error("install", "12.2")


def test_an_installer_and_an_adopted_toolkit(windows, stand_in):
    files = {"cuda_nvcc/nvcc/bin/nvcc.exe": stand_in, "cuda_cudart/cudart/lib/x64/cudart.lib": ""}
    trees.write(windows.folder / "payload", files)
    file = make_exe(windows.folder / "payload", windows.cwd / "cuda_11.1.1_456.81_win10.exe")
    windows.install("--from", file.name, "--sha256", digest_of(file))
    assert layout(windows.root("11.1")) == ["bin/nvcc.exe", "lib/x64/cudart.lib", "version.json"]
    theirs = windows.folder / "Program Files/CUDA/v12.4"
    trees.write(
        theirs,
        {
            "bin/nvcc.exe": stand_in,
            "include/cuda_runtime.h": "",
            "version.json": '{"cuda": {"version": "12.4.1"}}',
        },
    )
    windows("adopt", on_windows(theirs))
    assert windows.json("env", "12.4")["variables"]["CUDA_PATH"] == on_windows(theirs)


def test_the_default_home(windows, release, wine):
    release()
    windows.install("12.2", CUDAENV_HOME=None)
    assert "/AppData/Local/cudaenv/toolkits/" in windows("path", CUDAENV_HOME=None).stdout


def test_exec_passes_arguments_and_the_status(windows, release, stand_in):
    release()
    windows.install("12.2")
    trees.write(windows.bin, {"say.exe": stand_in, "both.cmd": "@say %1 %2\r\n"})
    arguments = ["", "a b", 'q"x', "end\\", "s p\\", 'b\\\\"', "é日本", "%PATH%&^"]
    said = windows("exec", "--", "say", *arguments, status=len(arguments)).stdout
    assert said.splitlines() == arguments
    assert windows("exec", "--", "both", "a&b", "c d", status=None).stdout.splitlines() == [
        "a&b",
        "c d",
    ]
    assert "batch file" in windows.error("exec", "--", "both", "%PATH%")
    windows.error("exec", "--", "absent", status=127)


def test_a_rename_outwaits_a_scanner(windows, stand_in):
    trees.write(windows.folder, {"hold.exe": stand_in, "work/.cuda-version": "11.8\r\n"})
    command = ["wine", windows.folder / "hold.exe", on_windows(windows.cwd / ".cuda-version")]
    with windows.spawn(command) as scanner:
        assert scanner.stdout.readline().strip() == "held"
        windows("pin", "12.2")
    assert scanner.returncode == 0 and (windows.cwd / ".cuda-version").read_text() == "12.2\n"


def test_the_zip_needs_nothing_from_mingw(wine):
    imports = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", wine[1]], text=True)
    assert "DLL Name: sqlite3.dll" in imports and "pthread-1.dll" not in imports
