"""Compiles with a bucket that limits them, and with keys that must be fetched."""

import json
import os
import threading
import time

import pytest

from tests.compile.project import PTX
from tests.compile.test_sharing import Store, hit
from tests.compile.test_travel import machine
from tests.support import trees
from tests.support.program import finish
from tests.support.server import Server


class Bucket(Store):
    def refuse(self, status, code):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.head(status, len(body := f"<Error><Code>{code}</Code></Error>".encode()))
        self.wfile.write(body)

    def do_GET(self):
        if self.server.bad_key in self.headers["Authorization"]:
            self.refuse(403, "InvalidAccessKeyId")
        elif self.server.can_list or (self.server.folder / self.path[1:]).exists():
            super().do_GET()
        else:
            self.refuse(403, "AccessDenied")

    def do_PUT(self):
        self.refuse(429, "SlowDown") if self.server.is_contested else super().do_PUT()


@pytest.fixture
def bucket(tmp_path):
    with Server(tmp_path / "served", handler=Bucket) as server:
        server.uploads, server.is_open = [], threading.Event()
        server.is_open.set()
        server.can_list, server.is_contested, server.bad_key = True, False, "=none/"
        server.address = {"CUDAENV_CACHE_REMOTE": "s3://builds", "AWS_ENDPOINT_URL": server.url}
        server.remote = server.address | {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "s"}
        yield server


def test_a_bucket_that_hides_what_it_lacks_is_still_used(project, bucket, tmp_path):
    bucket.can_list = False
    assert project.compile(*PTX, **bucket.remote) == "miss"
    assert project.last.stderr.count("s3:ListBucket") == 1
    assert machine(project, tmp_path / "other", **bucket.remote).compile(*PTX) == "direct"
    bucket.bad_key = "=id/"
    project.compile(*PTX, "-DOTHER", **bucket.remote)
    assert "compiling without the remote cache" in project.last.stderr


def test_a_write_that_meets_another_pauses_nothing(project, bucket, tmp_path):
    bucket.is_contested = True
    hit(project, *PTX, **bucket.remote, CUDAENV_RETRIES="0")
    assert not project.last.stderr and not bucket.uploads
    bucket.is_contested = False
    assert hit(project, *PTX, **bucket.remote) == "direct"
    assert machine(project, tmp_path / "other", **bucket.remote).compile(*PTX) == "direct"


@pytest.mark.parametrize("expiration", [None, "2099-01-01T00:00:00Z"])
def test_a_build_logs_in_once_and_keeps_the_keys_private(project, bucket, tmp_path, expiration):
    (runtime := tmp_path / "runtime").mkdir()
    keys = {"Version": 1, "AccessKeyId": "id$count", "SecretAccessKey": "the-secret"}
    answer = json.dumps(json.dumps(keys | {"Expiration": expiration}))
    runs = tmp_path / "runs"
    script = f"sleep 0.1; echo >>{runs}; count=$(wc -l <{runs}); echo {answer}"
    project.cudaenv.add_program("login", script)
    profiles = "[default]\ncredential_process = login role\n[profile b]\ncredential_process = login"
    trees.write(tmp_path / "user/.aws", {"config": profiles})
    project.compile(*PTX, **bucket.remote)
    caches = (tmp_path / f"cache{number}" for number in range(99))

    def logins_after(compiles, **variables):
        variables |= bucket.address | {"XDG_RUNTIME_DIR": runtime}
        for each in [
            project.start(*PTX, CUDAENV_CACHE_DIR=next(caches), **variables)
            for _ in range(compiles)
        ]:
            assert "notice" not in finish(each).stderr
        return len(runs.read_text())

    assert logins_after(3) == logins_after(1) == 1
    [kept] = [f for f in tmp_path.rglob("*") if f.is_file() and b"\nthe-secret" in f.read_bytes()]
    assert kept.parents[1] == runtime
    assert (kept.stat().st_mode & 0o777, kept.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert (kept.stat().st_mtime <= time.time() + 900) == (expiration is None)
    bucket.bad_key = "=id1/"
    assert logins_after(2) == 2
    os.utime(kept, (0, time.time() - 1))
    assert logins_after(1, AWS_PROFILE="b") == 3 and not kept.exists()
    assert logins_after(1, ROLE="reader") == logins_after(1, ROLE="reader", MAKELEVEL="2") == 4
    (project.cudaenv.cwd / "role").write_text("reader")
    assert logins_after(1, ROLE="reader") == 5
