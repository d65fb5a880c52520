"""Actions that run side by side wait for nothing but their inputs."""

import threading

import pytest

from tests.compile.project import COMMAND, KERNEL, TWO_TARGETS
from tests.support.server import Handler, Server


class WaitsForCompany(Handler):
    """Answers the first upload only when a second has arrived."""

    def do_GET(self):
        self.head(404, 0)

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.first.acquire(blocking=False):
            self.server.overlapped = self.server.second.wait(25)
        else:
            self.server.second.set()
        self.head(201, 0)


def test_one_architecture_does_not_wait_for_anothers_remote_request(project, tmp_path):
    with Server(tmp_path / "served", handler=WaitsForCompany) as server:
        server.first, server.second = threading.Lock(), threading.Event()
        remote = {"CUDAENV_CACHE_REMOTE": f"{server.url}/cache", "CUDAENV_STALL_TIMEOUT": "100"}
        assert project.compile(*COMMAND, *TWO_TARGETS, "--threads=2", **remote) == "miss"
        assert server.overlapped and not project.last.stderr


def test_architectures_side_by_side_report_the_error_that_nvcc_meets_first(project):
    """The first architecture fails in ptxas, after the second has failed in cicc."""
    broken = """__global__ void broken() {
        #if __CUDA_ARCH__ == 800
            asm("no_such_instruction;");
        #elif __CUDA_ARCH__ == 900
            undeclared();
        #endif
        }"""
    project.write({"src/a.cu": KERNEL + broken})
    plain = project.plain(*COMMAND, *TWO_TARGETS)
    assert project.compile(*COMMAND, *TWO_TARGETS, "--threads=2", status=255) == "error"
    for said in (plain.stderr, project.last.stderr):
        assert "no_such_instruction" in said and "undeclared" not in said


@pytest.mark.parametrize("threads", ["-t0", "-t1", "-t2"])
@pytest.mark.parametrize("phase", ["-c", "-ptx"])
def test_an_error_has_nvccs_status_with_any_threads(project, phase, threads):
    project.write({"src/a.cu": "__global__ void broken() { undeclared(); }\n"})
    status = project.plain(phase, "src/a.cu", threads).returncode
    assert project.compile(phase, "src/a.cu", threads, status=status) == "error"
