"""After any failure: no half toolkit, the others unharmed, and the next run succeeds."""

import shutil
import signal

import pytest

from tests.support.program import FAULT_KINDS, finish, wait_until
from tests.support.release import COMPILER, Device, HardLink, Link, archive_of, publish

ADD = ("install", "12.2", "--with", "cublas", "--no-selftest")
FRESH = ("install", "12.2", "--profile", "compiler", "--no-selftest")


def assert_unharmed(cudaenv):
    assert cudaenv.installed() == {"12.2.2": COMPILER}
    assert cudaenv.json("verify")["damaged"] == []
    assert not list((cudaenv.home / "staging").iterdir())


@pytest.mark.parametrize("local", [False, True])
@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda data: data[:90] + bytes([data[90] ^ 1]) + data[91:], "has the SHA-256"),
        (lambda data: data[:-1] + b"?", "has the SHA-256"),
        (lambda data: data[:-9], "is shorter than"),
        (lambda data: data + bytes(9), "is longer than"),
    ],
)
def test_wrong_bytes(cudaenv, server, manifest, toolkit, spoil, words, local):
    file = archive_of(manifest, "libcublas")
    good = file.read_bytes()
    file.write_bytes(spoil(good))
    mirror = server.folder if local else server.url
    sources = {"CUDAENV_SOURCES": "nvidia,conda", "CUDAENV_CONDA_CHANNEL": server.url}
    said = cudaenv.error(*ADD, CUDAENV_MIRROR=mirror, **sources)
    assert words in said and "conda" not in said
    assert_unharmed(cudaenv)
    file.write_bytes(good)
    cudaenv(*ADD)


@pytest.mark.parametrize(
    "files",
    [
        {"../../../../../../escaped": "x"},
        {"lib/../../../escaped": "x"},
        {"!/escaped": "x"},
        {"out": Link("../../../../../.."), "out/escaped": "x"},
        {"out": Link("/")},
        {"in": Link("bin"), "in/deeper": Link("../bin")},
        {"twin": HardLink("../../../../lock")},
        {"null": Device("")},
        {".cudaenv/toolkit.json": "{}"},
        {"two\nlines": "x"},
        b"not an archive",
    ],
)
def test_hostile_archives(cudaenv, server, toolkit, tmp_path, files):
    publish(server.folder, libcublas=files)
    cudaenv.error(*ADD)
    assert not list(tmp_path.rglob("escaped"))
    assert_unharmed(cudaenv)


def test_too_little_space_is_seen_first(cudaenv, server, manifest, fault_library):
    said = cudaenv.error(*FRESH, LD_PRELOAD=fault_library, FAULT_FREE_BYTES="100000")
    assert "not enough space" in said and not server.asked(".tar.xz")


@pytest.mark.parametrize("library", ["libarchive.so.13", "libcurl.so.4"])
def test_only_what_needs_a_library_loads_it(cudaenv, toolkit, tmp_path, library):
    (tmp_path / library).write_text("damaged")
    assert f"cannot load {library.split('.')[0]}" in cudaenv.error(*ADD, LD_LIBRARY_PATH=tmp_path)
    assert "CUDA_PATH" in cudaenv("env", "12.2", LD_LIBRARY_PATH=tmp_path).stdout
    assert_unharmed(cudaenv)
    cudaenv(*ADD)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt(cudaenv, server, toolkit, number):
    server.faults["libcublas"] = ["stall"]
    process = cudaenv.start(*ADD)
    wait_until(lambda: server.asked("libcublas"))
    process.send_signal(number)
    assert "error: interrupted" in finish(process, -number).stderr
    assert_unharmed(cudaenv)
    cudaenv(*ADD)


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_a_fault_at_each_step_of_a_first_install(cudaenv, server, manifest, fault_library, kind):
    cudaenv.env["CUDAENV_MIRROR"] = str(server.folder) if kind != "kill" else server.url

    def empty_home():
        shutil.rmtree(cudaenv.home, ignore_errors=True)

    for result in cudaenv.each_fault(fault_library, kind, *FRESH, before=empty_home):
        if kind == "enospc" and result.returncode:
            assert "No space left" in result.stderr
        if list(cudaenv.home.glob("toolkits/*/*")):
            cudaenv("verify", "12.2")
        cudaenv(*FRESH)
        assert cudaenv.json("verify")["damaged"] == []


def resetter(cudaenv):
    """A function that puts the home back as it is now."""
    copy = shutil.copytree(cudaenv.home, cudaenv.folder / "before", symlinks=True)

    def reset():
        shutil.rmtree(cudaenv.home)
        shutil.copytree(copy, cudaenv.home, symlinks=True)

    return reset


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind, lacks",
    [("kill", ""), ("enospc", ""), ("eio", ""), ("metadata", ""), ("kill", "exchange")],
)
def test_a_fault_at_each_step_of_a_change(cudaenv, server, toolkit, fault_library, kind, lacks):
    cudaenv.env["CUDAENV_MIRROR"] = str(server.folder)
    (toolkit / "mine").write_text("kept")
    reset = resetter(cudaenv)
    for _ in cudaenv.each_fault(fault_library, kind, *ADD, before=reset, FAULT_LACKS=lacks):
        if not lacks:
            cudaenv("verify")
        cudaenv(*ADD)
        assert (toolkit / "lib64/libcublas.so").exists() and (toolkit / "mine").exists()


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_a_fault_at_each_step_of_an_uninstall(cudaenv, toolkit, fault_library, kind):
    for _ in cudaenv.each_fault(fault_library, kind, "uninstall", "12.2", before=resetter(cudaenv)):
        if toolkit.exists():
            cudaenv("verify", "12.2")
            cudaenv("uninstall", "12.2")
        assert cudaenv.installed() == {}
        cudaenv(*FRESH, "--offline")
        assert_unharmed(cudaenv)


@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_a_fault_at_each_step_of_a_gc(cudaenv, toolkit, fault_library, kind):
    cudaenv(*ADD)
    cudaenv.install("12.2", "--without", "cublas")
    for _ in cudaenv.each_fault(fault_library, kind, "gc", before=resetter(cudaenv)):
        assert cudaenv.json("verify")["damaged"] == []
        cudaenv(*ADD)
        assert cudaenv.json("verify")["damaged"] == []
        cudaenv("gc")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["kill", "enospc"])
def test_a_fault_at_each_step_of_a_prefix(cudaenv, toolkit, fault_library, kind):
    prefix = cudaenv.cwd / "cuda"
    command = (*FRESH, "--prefix", prefix, "--offline")
    expected = {name for name in names_in(toolkit) if name.name != "unflushed"}

    def no_prefix():
        shutil.rmtree(prefix, ignore_errors=True)

    for result in cudaenv.each_fault(fault_library, kind, *command, before=no_prefix):
        assert result.returncode != 1 or not prefix.exists()
        if (prefix / ".cudaenv/toolkit.json").exists():
            assert names_in(prefix) == expected
        cudaenv(*command)
        assert names_in(prefix) == expected


def names_in(root):
    names = (path.relative_to(root) for path in root.rglob("*"))
    return {name for name in names if "staging" not in name.parts}


def test_a_home_without_locks_or_hard_links(cudaenv, manifest, fault_library):
    said = cudaenv(*FRESH, LD_PRELOAD=fault_library, FAULT_LACKS="flock link").stderr
    assert "has no locks" in said and "Waiting" not in said
    assert (cudaenv.root() / "bin/nvcc").stat().st_nlink == 1
    assert_unharmed(cudaenv)
