"""What reaches a remote: uploads beside the steps, and results from before the remote was set."""

import subprocess
import threading

import pytest

from tests.compile.project import COMMAND, KERNEL, PTX, TWO_TARGETS
from tests.compile.test_travel import machine
from tests.support.github import CacheService
from tests.support.job import Job
from tests.support.program import finish, wait_until
from tests.support.release import publish
from tests.support.server import Handler, Server


class Store(Handler):
    """Takes an upload once `server.is_open` is set."""

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.uploads.append(self.path)
        self.server.is_open.wait(60)
        file = self.server.folder / self.path[1:]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(body)
        self.head(201, 0)


@pytest.fixture
def store(tmp_path):
    with Server(tmp_path / "served", handler=Store) as server:
        server.uploads, server.is_open = [], threading.Event()
        server.remote = {"CUDAENV_CACHE_REMOTE": f"{server.url}/cache"}
        yield server
        server.is_open.set()


def hit(project, *arguments, **variables):
    """Compiles, and waits for the uploads that this has started. Returns the outcome."""
    outcome = project.compile(*arguments, **variables)
    wait_until(lambda: not list(project.cudaenv.home.glob("cache/outbox/*")))
    return outcome


def folder_remote(tmp_path, name="share"):
    (tmp_path / name).mkdir()
    return {"CUDAENV_CACHE_REMOTE": tmp_path / name}


def stored(remote):
    return {path.name: path.read_bytes() for path in remote["CUDAENV_CACHE_REMOTE"].glob("res*/*")}


def test_no_step_waits_for_an_upload(project, store):
    running = project.start(*COMMAND, *TWO_TARGETS, **store.remote, CUDAENV_STALL_TIMEOUT="100")
    # These are cicc and ptxas for each target, and the object.
    wait_until(lambda: len(store.uploads) >= 5)
    store.is_open.set()
    assert running.communicate() == ("", "")


def test_a_hit_is_shared_once_with_its_steps_and_does_not_wait(project, store, tmp_path):
    project.compile(*COMMAND)
    project.write({"src/a.cu": "// A comment\n" + KERNEL})
    assert project.compile(*COMMAND) == "tokens"
    assert project.compile(*COMMAND, **store.remote, LD_DEBUG="files") == "direct"
    assert "libc.so" in project.last.stderr and "libcurl" not in project.last.stderr
    wait_until(lambda: store.uploads)
    store.is_open.set()
    assert hit(project, *COMMAND, **store.remote) == "direct"
    store.requests.clear()
    assert hit(project, *COMMAND, **store.remote) == "direct" and not store.requests
    second, third = (machine(project, tmp_path / name, **store.remote) for name in "ab")
    assert second.check(*COMMAND) == "direct"
    third.write({"src/a.cu": KERNEL + "int host() { return 1; }\n"})
    third.compile(*COMMAND, options=["-v"])
    assert "Reused the output of ptxas" in third.last.stderr


def test_only_what_a_writing_compile_uses_is_shared(project, tmp_path):
    """The three texts stand for projects with one command, and so with one history."""
    remote, other = folder_remote(tmp_path), folder_remote(tmp_path, "other")
    texts = {name: {"include/value.h": f"#define VALUE {n}"} for n, name in enumerate("abc")}
    for name in "ab":
        project.write(texts[name])
        project.compile(*PTX)
    assert hit(project, *PTX, **remote, CUDAENV_COMPILE_READ_ONLY="1") == "direct"
    assert not stored(remote)
    teammate = machine(project, tmp_path / "teammate", **remote)
    teammate.write(texts["c"])
    teammate.compile(*PTX)
    assert hit(project, *PTX, **remote) == "direct"
    reader = machine(project, tmp_path / "reader", **remote, CUDAENV_COMPILE_READ_ONLY="1")
    for name, outcome in {"c": "direct", "b": "direct", "a": "miss"}.items():
        reader.write(texts[name])
        assert reader.compile(*PTX) == outcome

    # The remote's history does not push out the local one, and a copy goes to no other remote.
    project.write(texts["c"])
    assert project.compile(*PTX, **remote) == "direct"
    assert hit(project, *PTX, **other) == "direct" and not stored(other)
    project.write(texts["a"])
    assert project.compile(*PTX) == "direct"


def test_a_miss_does_not_upload_the_local_history(project, tmp_path):
    remote = folder_remote(tmp_path)
    project.write(
        {"include/value.h": '#include "private.h"', "include/private.h": "#define VALUE 2"}
    )
    project.compile(*PTX)
    project.write({"include/value.h": "#define VALUE 1"})
    assert project.compile(*PTX, **remote) == "miss"
    values = b"".join(map(unpacked, stored(remote).values()))
    assert b"value.h" in values and b"private.h" not in values


def unpacked(result):
    frame = result[result.index(b"\x28\xb5\x2f\xfd") : -32]
    return subprocess.run(["zstd", "-d"], input=frame, capture_output=True, check=True).stdout


def test_a_signer_signs_earlier_results_unless_they_rest_on_unsigned_ones(project, tmp_path):
    unsigned, remote = folder_remote(tmp_path, "unsigned"), folder_remote(tmp_path)
    public = project.cudaenv.json("cache", "keygen", tmp_path / "key")["public_key"]
    trusting = remote | {"CUDAENV_CACHE_TRUSTED_KEYS": public}
    signing = remote | {"CUDAENV_CACHE_SIGNING_KEY": tmp_path / "key"}
    project.compile(*PTX, **unsigned)
    builder = machine(project, tmp_path / "builder")
    builder.write({"include/value.h": "#define VALUE 2"})
    builder.compile(*PTX, **unsigned)
    assert hit(builder, *PTX, **signing) == hit(project, *PTX, **trusting) == "direct"
    assert not stored(remote)
    assert hit(project, *PTX, **signing) == "direct"
    signed = stored(remote)
    assert hit(builder, *PTX, **remote) == "direct"
    assert signed.items() < stored(remote).items()
    assert machine(project, tmp_path / "reader", **trusting).compile(*PTX) == "direct"


def test_a_failure_in_the_background_pauses_only_the_background(project, store):
    project.compile(*PTX)
    store.faults["results"] = [400]
    assert hit(project, *PTX, **store.remote) == hit(project, *PTX, **store.remote) == "direct"
    assert len(store.requests) == 1 and not store.uploads
    store.is_open.set()
    project.write({"src/b.cu": "__global__ void other() {}"})
    assert project.compile("-ptx", "src/b.cu", **store.remote) == "miss"
    assert (uploads := len(store.uploads))
    for flag in project.cudaenv.home.glob("cache/locks/cudaenv-flag-*"):
        flag.unlink()
    assert hit(project, *PTX, **store.remote) == "direct" and len(store.uploads) == 2 * uploads


def test_two_setup_steps_of_one_job_save_once(project, tmp_path):
    """The releases are stand-ins, and the compile between the steps uses the real nvcc."""
    with Server(tmp_path / "mirror") as mirror, CacheService(tmp_path / "service") as service:
        for version in ("12.2.2", "12.4.1"):
            publish(mirror.folder, version)
        variables = {"CUDAENV_MIRROR": mirror.url, "CUDAENV_TRUST_MIRROR": "1"} | service.variables
        for name, outcome in {"first": "miss", "second": "direct"}.items():
            job, posts = Job(tmp_path / name, **variables), []
            here = project.copy_to(job.machine.cwd, job.machine)
            for number, version in enumerate(("12.2.2", "12.4.1")):
                inputs = {"profile": "compiler", "selftest": "false", "compile-cache": "true"}
                job.uses("setup", inputs | {"cuda": version})
                posts.insert(0, job.post)
                here.write({"include/value.h": f"#define VALUE {number}"})
                finish(here.start(*PTX))
            for post in posts:
                post()
            stats = job.machine.json("cache", "stats")
            assert (stats["hits"] | {"miss": stats["misses"]})[outcome] == 2
        entries = job.machine.json("cache", "list", "--remote", "github")["entries"]
        assert sum(entry["key"].startswith("compile-cache/") for entry in entries) == 1
