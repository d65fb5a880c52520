"""Packs the program as a Python wheel.

As a PEP 517 backend, it lets "pip install ." compile the program against the system's libraries.
As a script, it turns an unpacked bundle into a wheel that carries its own:

    wheel_backend.py BUNDLE-FOLDER OUTPUT-FOLDER
"""

import base64
import hashlib
import io
import os
import platform
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Dict, Union

ROOT = Path(__file__).resolve().parents[1]
VERSION = (ROOT / "Makefile").read_text().partition("VERSION := ")[2].split()[0]
NAME = f"cudaenv-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: cudaenv
Version: {VERSION}
Summary: CUDA toolkits side by side, and a build cache
"""
SOURCES = (
    "Makefile pyproject.toml LICENSE *.md docs include man manifests scripts selftest-kernels src"
)

# On Windows the DLLs must lie beside the program. In Python's Scripts folder they would be found
# by other programs too, so there the program stays inside a package and this starts it.
WINDOWS_LAUNCHER = """\
import os, signal, subprocess, sys

def main():
    program = os.path.join(os.path.dirname(__file__), "cudaenv.exe")
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call([program, *sys.argv[1:]])
"""

# Maps each name in a wheel to the file to copy there, or to its text.
Members = Dict[str, Union[Path, str]]


def files_below(folder: Path, start: str) -> Members:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {f"{start}/{path.relative_to(folder).as_posix()}": path for path in files}


def linux_members(prefix: Path) -> Members:
    """The program itself becomes the command, so that running it starts no Python."""
    members = files_below(prefix / "bin", f"{NAME}.data/scripts")
    for folder in ("lib", "share"):
        members.update(files_below(prefix / folder, f"{NAME}.data/data/{folder}"))
    if (prefix / "licenses").exists():
        members.update(files_below(prefix / "licenses", f"{NAME}.dist-info/licenses"))
        members[f"{NAME}.dist-info/licenses/LIBRARIES.txt"] = prefix / "LIBRARIES.txt"
    return members


def windows_members(bundle: Path) -> Members:
    members = files_below(bundle, "cudaenv")
    members["cudaenv/__init__.py"] = WINDOWS_LAUNCHER
    members[f"{NAME}.dist-info/entry_points.txt"] = "[console_scripts]\ncudaenv = cudaenv:main\n"
    return members


def write_wheel(members: Members, platform_tag: str, folder: Path) -> str:
    """Returns the wheel's file name. Dots separate the platform tags when there are several."""
    info = f"{NAME}.dist-info"
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in platform_tag.split("."))
    members = {
        **members,
        f"{info}/licenses/LICENSE": ROOT / "LICENSE",
        f"{info}/METADATA": METADATA,
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: cudaenv\nRoot-Is-Purelib: false\n{tags}",
    }
    file_name = f"{NAME}-py3-none-{platform_tag}.whl"
    record = ""
    with zipfile.ZipFile(folder / file_name, "w") as wheel:
        for name, source in members.items():
            data = source.read_bytes() if isinstance(source, Path) else source.encode()
            member = zipfile.ZipInfo(name)
            is_program = isinstance(source, Path) and os.access(source, os.X_OK)
            member.external_attr = (0o100755 if is_program else 0o100644) << 16
            wheel.writestr(member, data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record += f"{name},sha256={digest},{len(data)}\n"
        wheel.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    return file_name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if platform.system() != "Linux":
        sys.exit("error: pip can compile cudaenv only on Linux; install a wheel of a release")
    with tempfile.TemporaryDirectory() as prefix:
        command = ["make", f"-j{os.cpu_count() or 1}", "install", f"PREFIX={prefix}", "DESTDIR="]
        # Through env, a missing make is one more failing status.
        if subprocess.call(["env", *command], cwd=ROOT):
            sys.exit(
                "error: cudaenv did not compile. Run scripts/install-build-deps for the packages "
                "that it needs, or install a wheel of a release, which needs none."
            )
        tag = f"linux_{platform.machine()}"
        return write_wheel(linux_members(Path(prefix)), tag, Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tarfile.open(Path(sdist_directory) / f"{NAME}.tar.gz", "w:gz") as archive:
        for pattern in [*SOURCES.split(), "tests/*.mk"]:
            for path in sorted(ROOT.glob(pattern)):
                archive.add(path, f"{NAME}/{path.relative_to(ROOT)}")
        member = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        member.size = len(METADATA)
        archive.addfile(member, io.BytesIO(METADATA.encode()))
    return f"{NAME}.tar.gz"


def pack_bundle(bundle: Path, folder: Path) -> str:
    system, processor = bundle.name.split("-")[-2:]
    if system == "windows":
        return write_wheel(windows_members(bundle), "win_amd64", folder)
    tag = f"manylinux_2_17_{processor}.manylinux2014_{processor}"
    return write_wheel(linux_members(bundle), tag, folder)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(pack_bundle(Path(sys.argv[1]), Path(sys.argv[2])))
