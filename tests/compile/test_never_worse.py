"""Whatever the source, the remote or the disk is like, a compile ends and costs little more."""

import contextlib
import os
import resource
import signal
import subprocess
import threading
import time

import pytest

from tests.compile.project import COMMAND, KERNEL, LIGHT, PTX
from tests.support.program import finish, wait_until
from tests.support.server import Handler, Server

COUNT = 40000
# Quadratic work on any of these would take minutes.
LARGE_HEADERS = {
    "directives in a string": 'const char *t = "' + "#define N (1 + other)\\n" * COUNT + '";',
    "directives in a comment": "// " + "#if a || b " * COUNT,
    "conditions on a line": "#if " + "__has_include(<a.h>) || " * (COUNT // 4) + "0\n#endif",
    "aliases": "#define A0 __has_include\n"
    + "".join(f"#define A{i + 1} A{i}\n" for i in range(COUNT)),
    "comments": "/* a */" * COUNT * 4,
    "raw strings": "".join(f'const char *r{i} = R"x(a)x";' for i in range(COUNT // 4)),
}


@pytest.fixture
def project(project, stand_ins):
    project.flags.append(stand_ins)
    return project


@pytest.mark.parametrize("name", LARGE_HEADERS)
def test_work_is_linear_in_the_source(project, name):
    """The limit is on processor time, and far above what is needed even under a sanitizer."""
    project.write({"include/value.h": f"#define VALUE 1\n{LARGE_HEADERS[name]}\n"})
    process = project.start(*PTX)
    resource.prlimit(process.pid, resource.RLIMIT_CPU, (20, 20))
    finish(process)
    assert project.outcome() == "miss"


class Endless(Handler):
    """Never ends its reply. `pause` lies between the pieces."""

    start = b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"
    piece, pause = b"x" * (1 << 20), 0

    def do_GET(self):
        self.server.requests.append(self.path)
        self.wfile.write(self.start)
        while not self.server.stopping.wait(self.pause):
            self.wfile.write(self.piece)
            self.server.sent += len(self.piece)


class EndlessHeaders(Endless):
    start, piece = b"HTTP/1.1 200 OK\r\n", b"X-More: " + b"x" * 9000 + b"\r\n"


class Trickling(Endless):
    piece, pause = b"x", 0.2


class SlowToWrite(Handler):
    """Each reply comes well within the stall timeout."""

    def do_GET(self):
        self.server.requests.append(self.command)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(0 if self.command == "GET" else 3)
        self.head(404 if self.command == "GET" else 201, 0)

    do_PUT = do_MKCOL = do_GET


@pytest.mark.parametrize("handler", [Endless, EndlessHeaders, Trickling])
def test_a_bad_remote_is_given_up_for_the_whole_build(project, tmp_path, handler):
    with Server(tmp_path / "served", handler=handler) as server:
        server.sent = 0
        remote = {"CUDAENV_CACHE_REMOTE": f"{server.url}/cache", "CUDAENV_STALL_TIMEOUT": "1"}
        assert project.compile(*COMMAND, **remote) == "miss"
        assert project.last.stderr.count("notice: compiling without the remote cache") == 1
        requests = len(server.requests)
        assert project.check(*COMMAND, "-DOTHER", **remote) == "tokens"
        assert len(server.requests) == requests <= 2 and server.sent < 200 << 20


def test_a_remote_that_takes_uploads_slowly_is_only_read(project, tmp_path):
    with Server(tmp_path / "served", handler=SlowToWrite) as server:
        remote = {"CUDAENV_CACHE_REMOTE": f"{server.url}/cache"}
        assert project.compile(*COMMAND, **remote) == "miss"
        assert project.last.stderr.count("notice: only reading the remote cache") == 1
        server.requests.clear()
        assert project.check(*COMMAND, "-DOTHER", **remote) == "tokens"
        assert set(server.requests) == {"GET"}


@pytest.mark.parametrize(
    "variables",
    [{"CUDAENV_STALL_TIMEOUT": "5s"}, {"CUDAENV_CACHE_REMOTE": "htps://127.0.0.1/cache"}],
    ids=["timeout", "remote"],
)
def test_a_wrong_setting_is_told_where_a_build_cannot_hide_it(project, variables):
    project.cudaenv("adopt", project.nvcc.parents[1])
    script = f"nvcc {LIGHT[0]} {' '.join(PTX)} 2>log"
    said = project.cudaenv("exec", "--compile-cache", "--", "sh", "-c", script, **variables).stderr
    assert said.count("notice: ") == 1 and not (project.folder / "log").read_text()


def test_a_shared_folder_that_hangs_is_left_behind(project, tmp_path):
    (source := tmp_path / "hang.c").write_text(
        """#include <dlfcn.h>\n#include <string.h>\n#include <unistd.h>
        int open64(const char *path, int flags, int mode) {
            while (strstr(path, "/hanging/")) pause();
            return ((int (*)(const char *, int, int))dlsym(RTLD_NEXT, "open64"))(path, flags, mode);
        }"""
    )
    library = tmp_path / "hang.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library, source], check=True)
    (tmp_path / "hanging").mkdir()
    remote = {"CUDAENV_CACHE_REMOTE": tmp_path / "hanging", "CUDAENV_STALL_TIMEOUT": "1"}
    assert project.compile(*PTX, LD_PRELOAD=library, **remote) == "miss"
    assert "it is too slow" in project.last.stderr


@pytest.mark.parametrize("unwritable", [["store"], ["store", "home"]], ids=" and ".join)
def test_a_build_with_no_writable_cache_is_told_once(project, unwritable):
    cudaenv = project.cudaenv
    cudaenv("adopt", project.nvcc.parents[1])
    (cudaenv.folder / "store").mkdir()
    for name in unwritable:
        (cudaenv.folder / name).chmod(0o555)
    script = f"for n in 1 2 3; do nvcc {LIGHT[0]} -DN=$n {' '.join(PTX)} -o $n.ptx & done; wait"
    build = ["exec", "--compile-cache", "--", "sh", "-c", script]
    said = cudaenv(*build, CUDAENV_CACHE_DIR=cudaenv.folder / "store").stderr
    assert said.count("notice: ") == said.count("set CUDAENV_CACHE_DIR") == 1, said
    project.plain(*PTX)
    assert len({path.read_text() for path in project.folder.glob("*.ptx")}) == 1
    assert len(list(project.folder.glob("*.ptx"))) == 4


def test_the_next_compile_clears_a_killed_ones_folder_and_no_other(project):
    temporary = project.cudaenv.folder / "tmp"
    wait = 'case "$* $HANG" in *" -c "*[12]) echo $$ >started$HANG; exec sleep 600;; esac'
    project.cudaenv.add_program("gcc", f'{wait}\nexec /usr/bin/gcc "$@"')
    (temporary / "cudaenv-nvcc-my-own").mkdir()
    with contextlib.ExitStack() as stack:
        compiles = []
        for number in "12":
            compiles.append(stack.enter_context(project.start(*COMMAND, HANG=number)))
            started = project.folder / f"started{number}"
            wait_until(lambda: started.exists() and started.read_text())
            stack.callback(os.kill, int(started.read_text()), signal.SIGKILL)
            stack.callback(compiles[-1].kill)
        compiles[0].kill()
        compiles[0].wait()
        assert len(list(temporary.iterdir())) == 3
        project.compile(*COMMAND)
        assert len(list(temporary.iterdir())) == 2
    project.compile(*COMMAND, "-DOTHER")
    assert [path.name for path in temporary.iterdir()] == ["cudaenv-nvcc-my-own"]


def test_a_busy_build_folder_costs_no_direct_hit(project):
    """A folder in which files come and go looks like one that was swapped."""
    project.write({"src/a.cu": '#if __has_include("absent.h")\n#endif\n' + KERNEL})
    done = threading.Event()

    def write_files():
        while not done.wait(0.005):
            for name in ("other.o", "src/other.o"):
                (project.folder / name).touch()
                (project.folder / name).unlink()

    writer = threading.Thread(target=write_files)
    writer.start()
    try:
        assert project.compile(*PTX, options=["-v"]) == "miss"
        assert "Preprocessing again" in project.last.stderr
        assert project.compile(*PTX) == "direct"
    finally:
        done.set()
        writer.join()
