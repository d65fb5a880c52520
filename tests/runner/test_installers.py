"""The install scripts and the wheels."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.support import trees
from tests.support.job import VERSION, copy_checkout
from tests.support.program import ROOT, Cudaenv, finish
from tests.support.real import conda_package

# Exporting loads libarchive, and a remote loads libcurl.
USES_ITS_LIBRARIES = """set -e; echo content >file; cudaenv cache save --key k --path file
cudaenv cache export --key k -o out.7z; bsdtar -xOf out.7z
cudaenv cache restore --key none --remote "$CUDAENV_RELEASE_URL" """


@pytest.fixture
def user(published, tmp_path):
    return Cudaenv(tmp_path / "user", CUDAENV_RELEASE_URL=published.url, PATH="/usr/bin:/bin")


def works_from(user, folder):
    return "content" in user.shell(USES_ITS_LIBRARIES, PATH=f"{folder}:/usr/bin:/bin")


def install_sh(user, prefix, status=0, **variables):
    script = 'sh -s -- "$PREFIX" <"$SCRIPT" 2>&1'
    variables = {"SCRIPT": ROOT / "scripts/install.sh", "PREFIX": prefix} | variables
    return user.shell(script, status=status, **variables)


def test_install_sh_installs_and_upgrades(user):
    prefix = user.folder / "it's a prefix"
    trees.write(prefix, {"bin/other": "theirs", "lib/cudaenv/libold.so": "ours"})
    for _ in range(2):
        assert f"Installed cudaenv {VERSION} as {prefix}/bin" in install_sh(user, prefix)
    assert works_from(user, prefix / "bin") and (prefix / "share/man/man1/cudaenv.1").exists()
    assert sorted(os.listdir(prefix)) == ["bin", "lib", "share"]
    assert (prefix / "bin/other").exists() and not (prefix / "lib/cudaenv/libold.so").exists()


def test_install_sh_changes_nothing_after_a_wrong_digest(user, tampered):
    trees.write(user.folder, {"prefix/bin/cudaenv": "old"})
    assert "SHA-256" in install_sh(user, user.folder / "prefix", 1)
    assert trees.names(user.folder / "prefix") == ["bin/cudaenv"]


def test_the_script_of_a_release_knows_its_address(user, published, release, tmp_path):
    assert "set CUDAENV_RELEASE_URL" in install_sh(user, "prefix", 1, CUDAENV_RELEASE_URL=None)
    # Only the scripts matter here, so the bundles are empty.
    for file in release.glob("cudaenv[-_]*"):
        trees.write(tmp_path / "build", {file.name: ""})
    command = ["scripts/make-release", tmp_path / "build", VERSION, tmp_path / "out", published.url]
    subprocess.run(command, cwd=ROOT, check=True, env=os.environ | {"PYTHON": "true"})
    script = tmp_path / "out/install.sh"
    assert "Installed" in install_sh(user, "prefix", SCRIPT=script, CUDAENV_RELEASE_URL=None)
    assert f"$published_at = '{published.url}'" in (tmp_path / "out/install.ps1").read_text()


def install_ps1(user, folder, status=0):
    """PowerShell for Linux runs everything but the change to PATH, which needs the registry."""
    command = [conda_package("powershell") / "bin/pwsh", "-NoProfile", ROOT / "scripts/install.ps1"]
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    result = finish(user.spawn([*command, "-Folder", folder, "-NoModifyPath"], **quiet), status)
    return result.stdout + result.stderr


def test_install_ps1_installs_and_upgrades(user):
    folder = user.cwd / "cuda [env]"
    assert f"Installed cudaenv-{VERSION}" in install_ps1(user, folder)
    trees.write(folder, {"old.dll": ""})
    install_ps1(user, folder)
    assert (folder / "cudaenv.exe").exists() and not (folder / "old.dll").exists()
    assert os.listdir(user.cwd) == [folder.name]


def test_install_ps1_refuses_a_wrong_digest_and_a_folder_of_other_files(user, tampered):
    trees.write(user.cwd, {"tools/mine": ""})
    assert "holds other files" in install_ps1(user, user.cwd / "tools", 1)
    assert "SHA-256" in install_ps1(user, user.cwd / "new", 1)
    assert trees.names(user.cwd) == ["tools/mine"]


def pip(user, *arguments, **variables):
    command = [sys.executable, "-m", "pip", "--python", "venv/bin/python", "--no-cache-dir"]
    if not (user.cwd / "venv").exists():
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", user.cwd / "venv"], check=True
        )
    finish(user.spawn([*command, *arguments], PIP_NO_INDEX="1", **variables))
    return user.cwd / "venv/bin"


def test_pip_takes_this_machines_wheel_and_removes_it_whole(user, release):
    assert works_from(user, pip(user, "install", "--find-links", release, "cudaenv"))
    pip(user, "uninstall", "--yes", "cudaenv")
    assert not [name for name in trees.names(user.cwd / "venv") if "cudaenv" in name]


def test_the_wheel_for_windows_keeps_its_dlls_to_itself(user, release):
    options = ["--platform=win_amd64", "--only-binary=:all:", "--target=site"]
    pip(user, "install", *options, "--find-links", release, "cudaenv")
    site = user.cwd / "site"
    assert (site / "cudaenv/libcurl.dll").exists() and os.listdir(site / "bin") == ["cudaenv"]
    (site / "cudaenv/cudaenv.exe").write_text('#!/bin/sh\necho "$1"; exit 3\n')
    assert user.shell("site/bin/cudaenv 'a b'", status=3, PYTHONPATH=site) == "a b\n"


def test_pip_builds_from_a_git_address(user):
    origin = copy_checkout(user.folder / "origin")
    user.shell(
        "git init -q; git add .; git -c user.name=n -c user.email=e commit -qm m", cwd=origin
    )
    folder = pip(user, "install", f"git+file://{origin}", CFLAGS="-O0")
    shutil.rmtree(origin)
    assert works_from(user, folder)


def test_a_source_distribution_has_what_the_build_reads(user):
    script = "import wheel_backend; wheel_backend.build_sdist('.')"
    finish(user.spawn([sys.executable, "-Bc", script], PYTHONPATH=ROOT / "scripts"))
    tarfile.open(user.cwd / f"cudaenv-{VERSION}.tar.gz").extractall(user.cwd)
    assert "cudaenv.1" in user.shell(f"make -nC cudaenv-{VERSION} install")
