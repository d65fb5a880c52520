"""Each way of getting the program does the main job."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import trees
from tests.support.job import VERSION
from tests.support.program import PROGRAM, ROOT, Cudaenv
from tests.support.real import DATA, compiler_mirror
from tests.support.server import Server, make_certificate

MAIN_JOB = """set -e; cudaenv install 12.2 --profile compiler --no-selftest
eval "$(cudaenv env 12.2)"
build() { cudaenv cache run --key 'hello-{cuda}' --path a.out -- nvcc hello.cu; }
build; rm a.out; build | grep cache-hit=true; ./a.out"""
SHIPPED = ["man/man1/cudaenv.1", "man/man5/cudaenv-cache.5", "bash-completion/completions/cudaenv"]


@pytest.fixture
def user(tmp_path):
    with Server(compiler_mirror()) as server:
        cudaenv = Cudaenv(
            tmp_path, CUDAENV_SOURCES="conda", CUDAENV_CONDA_CHANNEL=f"{server.url}/conda"
        )
        shutil.copy(ROOT / "docs/hello.cu", cudaenv.cwd)
        yield cudaenv


def does_the_main_job(user, prefix):
    assert all(list(prefix.glob(f"share/{name}*")) for name in SHIPPED)
    return "Compiled with CUDA 12.2" in user.shell(MAIN_JOB, PATH=f"{prefix}/bin:/usr/bin:/bin")


def test_make_install(user):
    make = 'make -s BUILD="${PROGRAM%/*}" -o "$PROGRAM" DESTDIR="$STAGE" PREFIX="/opt/with space"'
    options = {"cwd": ROOT, "PROGRAM": PROGRAM, "STAGE": user.folder / "stage"}
    user.shell(f"{make} install", **options)
    assert does_the_main_job(user, user.folder / "stage/opt/with space")
    user.shell(f"{make} uninstall", **options)
    assert trees.names(user.folder / "stage") == []


def test_the_deb(user):
    (deb,) = Path(os.environ["CUDAENV_RELEASE"]).glob("*.deb")
    assert "libarchive13" in user.shell('dpkg-deb -f "$DEB" Depends', DEB=deb)
    user.shell('apt-get install --simulate "$DEB" && dpkg-deb -x "$DEB" root', DEB=deb)
    assert does_the_main_job(user, user.cwd / "root/usr")


@pytest.fixture
def bundle(user):
    user.shell(
        'mkdir moved; tar -xf "$BUNDLE" -C moved --strip-components=1',
        BUNDLE=f"{os.environ['CUDAENV_RELEASE']}/cudaenv-{VERSION}-linux-x86_64.tar.gz",
    )
    return user.cwd / "moved"


def test_the_bundle_takes_only_glibc_from_the_system(bundle, user):
    assert does_the_main_job(user, bundle) and list(bundle.glob("licenses/libarchive-*/*"))
    # The libraries that are loaded at run time find theirs through the program's search path.
    first_use = "libarchive.so.13 libcurl.so.4 libexpat.so.1 libprotobuf-c.so.1"
    listed = user.shell(
        "LD_PRELOAD=$FIRST LD_TRACE_LOADED_OBJECTS=1 moved/bin/cudaenv", FIRST=first_use
    )
    assert all(f"moved/bin/../lib/cudaenv/{name}" in listed for name in first_use.split())
    loaded = re.findall(r"=> (\S+)", listed)
    outside = {os.path.basename(path) for path in loaded if "moved/" not in path}
    assert outside <= {
        f"lib{name}" for name in "c.so.6 m.so.6 dl.so.2 pthread.so.0 rt.so.1 resolv.so.2".split()
    }
    assert str(DATA) not in user.shell("objdump -p moved/bin/cudaenv")


@pytest.mark.parametrize(
    "platform", ["linux-x86_64.tar.gz", "linux-aarch64.tar.gz", "windows-x86_64.zip"]
)
def test_bundles_are_small_and_carry_no_icu_or_lzo(platform):
    archive = Path(os.environ["CUDAENV_RELEASE"], f"cudaenv-{VERSION}-{platform}")
    names = subprocess.check_output(["bsdtar", "-tf", archive], text=True)
    assert "libexpat" in names and not re.search("icu|lzo", names)
    assert archive.stat().st_size <= 8_000_000


def test_the_bundle_runs_on_glibc_2_17(bundle, user):
    (system,) = DATA.glob("compiler-linux-64/*-conda-linux-gnu/sysroot/lib64")
    search = f"{system}:{bundle}/lib/cudaenv"
    old = f'--set-interpreter "{system}/ld-2.17.so" --force-rpath --set-rpath "{search}"'
    user.shell(f'"{DATA}/compiler-linux-64/bin/patchelf" {old} moved/bin/cudaenv')
    said = user.shell(f"{MAIN_JOB}; cudaenv doctor", PATH=f"{bundle}/bin:/usr/bin:/bin")
    assert "glibc 2.17" in said and "Compiled with CUDA 12.2" in said


def test_the_bundle_trusts_the_systems_store(bundle, user):
    certificate = make_certificate(user.folder)
    with Server(user.folder / "served", certificate) as server:
        script = f"moved/bin/cudaenv cache restore --key k --remote {server.url} 2>&1"
        assert "peer certificate" in user.shell(script, status=1)
        assert "cache-hit=false" in user.shell(script, SSL_CERT_FILE=certificate)
