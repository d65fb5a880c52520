"""The Windows program, from its zip, under Wine."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.support import trees
from tests.support.program import ROOT, Cudaenv, finish
from tests.support.release import HOST_CONFIG, publish

WINE = {
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=;winemenubuilder.exe=d",
    "LC_ALL": "C.UTF-8",
}
PROPS = """<Project><PropertyGroup>
<CudaToolkitDir Condition="'$(CudaToolkitDir)' == ''">$(CUDA_PATH_V12_2)</CudaToolkitDir>
</PropertyGroup></Project>"""
EXTENSIONS = {
    "CUDA 12.2.props": PROPS,
    "CUDA 12.2.targets": "t",
    "Nvda.Build.CudaTasks.v12.2.dll": "d",
}


def on_windows(path):
    return "Z:" + str(path).replace("/", "\\")


class UnderWine(Cudaenv):
    def __init__(self, folder, program, **variables):
        super().__init__(folder, **WINE, **variables)
        self.program = program
        self.home = folder / "h é 100%PATH% & it's"
        self.env |= {"CUDAENV_HOME": on_windows(self.home), "WINEPATH": on_windows(self.bin)}

    def start(self, *arguments, **options):
        return self.spawn(["wine", self.program, *arguments], **options)

    def wine(self, *command, status=0, **options):
        return finish(self.spawn(["wine", *command], **options), status).stdout

    def root(self, version="12.2", **options):
        return Path(self("path", version, **options).stdout[2:-1])


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    """The prefix and the program. Wine's server stays up, which saves a second for each run."""
    folder = tmp_path_factory.mktemp("wine")
    zipfile.ZipFile(os.environ["CUDAENV_WINDOWS_ZIP"]).extractall(folder)
    (folder / "prefix").mkdir()
    variables = {"PATH": "/usr/bin:/bin", "HOME": folder, "WINEPREFIX": folder / "prefix", **WINE}
    quiet = {"env": variables, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # The variables of a first boot, PATH among them, are there only from the second on.
    subprocess.run(["wineboot", "-i"], check=True, **quiet)
    subprocess.run(["wineserver", "--wait"], check=True, **quiet)
    with subprocess.Popen(["wineserver", "--foreground", "--persistent"], **quiet) as server:
        try:
            subprocess.run(["wineboot"], check=True, **quiet)
            yield folder / "prefix", next(folder.glob("cudaenv-*/cudaenv.exe"))
        finally:
            server.terminate()
    trees.remove(folder)


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    program = tmp_path_factory.mktemp("stand-in") / "program.exe"
    command = ["x86_64-w64-mingw32-gcc", "-municode", "-s", "-o", program]
    subprocess.run([*command, ROOT / "tests/windows/stand_in.c"], check=True)
    return program.read_bytes()


@pytest.fixture
def windows(wine, tmp_path, server):
    mirror = {"CUDAENV_MIRROR": server.url, "CUDAENV_TRUST_MIRROR": "1"}
    return UnderWine(tmp_path / "windows", wine[1], WINEPREFIX=wine[0], **mirror)


@pytest.fixture
def release(server, stand_in):
    """Publishes a stand-in release in the layout of NVIDIA's zips."""
    folder = "visual_studio_integration/MSBuildExtensions"
    components = {
        "cuda_nvcc": {
            "LICENSE": "terms",
            "bin/nvcc.exe": stand_in,
            "include/crt/host_config.h": HOST_CONFIG,
        },
        "cuda_cudart": {"lib/x64/cudart.lib": "import", "bin/cudart64_12.dll": "runtime"},
        "visual_studio_integration": {
            f"{folder}/{name}": text for name, text in EXTENSIONS.items()
        },
    }
    return lambda version="12.2.2", **changes: publish(
        server.folder, version, "windows-x86_64", components, **changes
    )


@pytest.fixture
def studios(windows, stand_in):
    """Makes Visual Studio trees, each with these MSVC toolsets, and a vswhere that lists them."""

    def make(**wanted):
        roots = {name: windows.folder / "Visual Stüdio" / name for name in wanted}
        for name, toolsets in wanted.items():
            targets = {
                "vs2017": ["Common7/IDE/VC/VCTargets"],
                "vs2019": ["MSBuild/Microsoft/VC/v160"],
            }
            for folder in targets.get(
                name, ["MSBuild/Microsoft/VC/v160", "MSBuild/Microsoft/VC/v170"]
            ):
                trees.write(roots[name], {f"{folder}/BuildCustomizations/masm.props": "theirs"})
            for toolset in toolsets:
                trees.write(
                    roots[name], {f"VC/Tools/MSVC/{toolset}/bin/Hostx64/x64/cl.exe": stand_in}
                )
        listed = [
            {"installationPath": on_windows(root), "displayName": name}
            for name, root in roots.items()
        ]
        trees.write(
            windows.bin,
            {"vswhere.exe": stand_in, "vswhere.txt": json.dumps(listed, ensure_ascii=False)},
        )
        return roots

    return make
