"""Registering with Visual Studio, and choosing MSVC."""

import pytest

from tests.support import trees
from tests.windows.conftest import EXTENSIONS, on_windows

V170 = "MSBuild/Microsoft/VC/v170/BuildCustomizations"
LIBRARY_GATE = (
    "#if __CUDACC_VER_MAJOR__ < 12 || (__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4)"
)


def contents(root):
    return {name: (root / name).read_bytes() for name in trees.names(root)}


def test_every_studio_gets_the_files_and_is_left_as_it_was(windows, release, studios):
    release()
    roots = studios(vs2017=[], vs2019=[], vs2022=[], buildtools=[])
    everything = roots["vs2022"].parent
    trees.write(roots["vs2022"] / V170, {"CUDA 12.2.props": "NVIDIA's", "CUDA 12.2.targets": "t"})
    before = contents(everything)
    windows.install("12.2", "--vs-integration")
    assert windows.json("vs", "install")["files"] == 6 * len(EXTENSIONS)
    for folder in everything.rglob("BuildCustomizations"):
        assert all((folder / name).read_text() == text for name, text in EXTENSIONS.items())
    assert [each["toolkits"] for each in windows.json("vs", "list")["studios"]] == [["12.2.2"]] * 4
    assert windows.json("vs", "uninstall", "--vs-root", on_windows(roots["vs2019"]))["files"] == 3
    windows("uninstall", "12.2")
    assert contents(everything) == before


def test_a_file_that_someone_changed_stays(windows, release, studios):
    release()
    folder = studios(vs2022=[])["vs2022"] / V170
    windows.install("12.2", "--vs-integration")
    trees.write(folder, {"CUDA 12.2.props": "edited"})
    assert "someone else has changed" in windows("vs", "uninstall").stderr
    assert contents(folder) == {"CUDA 12.2.props": b"edited", "masm.props": b"theirs"}


def test_without_write_access_the_other_way_is_shown(windows, release, studios):
    release()
    windows.install("12.2")
    assert '-T "cuda=' in windows.error("vs", "install")
    root = studios(vs2019=[])["vs2019"]
    next(root.rglob("BuildCustomizations")).chmod(0o555)
    said = windows.error("vs", "install")
    assert f'cmake -T "cuda=Z:{windows.root()}"' in said and "administrator" in said
    assert "not a Visual Studio" in windows.error("vs", "install", "--vs-root", ".")


@pytest.mark.parametrize("kind", ["kill", "eio"])
def test_an_interrupted_registration_loses_no_file(cudaenv, release, fault_library, kind):
    release()
    cudaenv.install("12.2", "--platform", "windows-x86_64")
    trees.write(cudaenv.cwd / V170, {"CUDA 12.2.props": "NVIDIA's"})
    command = "vs install 12.2 --vs-root .".split()

    def undo():
        cudaenv("vs", "uninstall")
        assert contents(cudaenv.cwd / V170) == {"CUDA 12.2.props": b"NVIDIA's"}

    for _ in cudaenv.each_fault(fault_library, kind, *command, before=undo):
        cudaenv(*command)


def test_the_selftest_builds_with_the_newest_toolset_that_passes(windows, release, studios):
    release()
    roots = studios(vs2022=["14.44.35207", "14.39.33519"], vs2019=["14.29.30133"])
    report = windows.json("install", "12.2")["toolkits"][0]["selftest"]
    assert all(check["built"] and check["status"] == "skipped" for check in report["checks"])
    path, toolset, output = (windows.cwd / "nvcc.log").read_text().splitlines()
    assert path.startswith(
        on_windows(roots["vs2022"] / "VC/Tools/MSVC/14.39.33519/bin/Hostx64/x64;")
    )
    assert toolset == "14.39.33519" and output.endswith("/quick.exe")
    assert windows("cache", "key", "{os}-{cc}").stdout == "windows-msvc-14.44.35207\n"


def test_both_gates_give_a_hint(windows, release, studios):
    release()
    windows.install("12.2")
    assert "no Visual Studio" in windows("env").stderr
    root = studios(vs2022=["14.44.35207"])["vs2022"]
    said = windows("env").stderr
    assert "accepts MSVC 14.10 to 14.39, not 14.44" in said and "add the MSVC 14.39" in said
    flags = "-allow-unsupported-compiler -D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH"
    assert flags in said and windows("env", NVCC_APPEND_FLAGS=flags).stderr == ""
    studios(vs2022=["14.38.33130", "14.29.30133"])
    trees.write(root, {"VC/Tools/MSVC/14.38.33130/include/yvals_core.h": LIBRARY_GATE})
    variables = windows.json("env")["variables"]
    assert "VCToolsVersion" not in variables and "/14.29.30133/include" in variables["INCLUDES"]
    tools = root / "VC/Tools/MSVC/14.38.33130/bin/Hostx64/x64"
    prompt = f"{on_windows(windows.bin)};{on_windows(tools)}"
    said = windows("env", WINEPATH=prompt).stderr
    assert "needs CUDA 12.4 or newer" in said and "-vcvars_ver=14.29.30133" in said
