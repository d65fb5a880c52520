"""Servers and networks that misbehave."""

import time

import pytest

from tests.remote.remotes import only
from tests.support import trees
from tests.support.trees import MIB, noise

pytestmark = only("s3", "dav", "raw", "github")
FILES = {"a": noise(20 * MIB)}


@pytest.fixture
def wanted(machine):
    return machine().saved("k", FILES)


@pytest.fixture
def behind(machine, proxy):
    return machine(http_proxy=proxy.url, CUDAENV_STALL_TIMEOUT="2", CUDAENV_RETRIES="2")


def test_throttling_is_waited_out(behind, machine, proxy):
    proxy.faults = {"PUT": [(429, {"Retry-After": "2"}), 503], "GET": [500], "POST": [502]}
    start = time.monotonic()
    wanted = behind.saved("k", FILES)
    assert time.monotonic() - start >= 2
    assert machine().fresh("k") == wanted


@pytest.mark.parametrize("fault", ["cut", "stall", "ignore-range"])
def test_a_broken_range_is_fetched_again_alone(wanted, behind, machine, proxy, fault):
    machine(http_proxy=proxy.url).fresh("k")
    usual = len([headers for headers in proxy.asked("GET") if headers["Range"]])
    assert 3 <= usual <= 7
    proxy.requests.clear()
    proxy.faults[" bytes="] = [None, fault]
    assert behind.fresh("k") == wanted
    ranges = [headers["Range"] for headers in proxy.asked("GET") if headers["Range"]]
    assert len(set(ranges)) == len(ranges) == usual + (fault != "ignore-range")


def test_a_second_restore_downloads_no_frame(wanted, behind, proxy):
    behind.fresh("k")
    proxy.requests.clear()
    assert behind.fresh("k") == wanted
    reads = [url for url, _ in proxy.requests if url.startswith("GET") and "/rosters/" not in url]
    assert len(reads) <= 3


@pytest.mark.parametrize("after", [0, 2])
def test_an_error_is_not_a_miss(wanted, behind, proxy, after):
    before = behind.saved("other", {"a": "old"}, CUDAENV_CACHE_REMOTE=None)
    proxy.faults["GET"] = [None] * after + [503] * 1000
    result = behind("restore", "--key", "k", "--fail-on-cache-miss", status=1)
    assert "HTTP 503" in result.stderr.splitlines()[-1] and result.stdout == ""
    assert trees.snapshot(behind.build) == before


def test_ignore_errors_builds_instead(behind, proxy):
    proxy.faults["http"] = [500] * 1000
    command = "run --key k --path build --ignore-errors -- mkdir build".split()
    result = behind.json(*command, CUDAENV_RETRIES="0")
    assert (result["status"], result["saved"]) == (0, False) and "500" in result["ignored_error"]


def test_a_failed_upload_leaves_no_entry_and_blocks_no_key(behind, machine, proxy):
    proxy.faults["PUT"] = [507] * 1000
    trees.write(behind.build, FILES)
    assert "HTTP 507" in behind.error("save", "--key", "k", "--path", "build")
    assert machine().fresh("k") is None
    proxy.faults.clear()
    wanted = behind.saved("k", FILES)
    assert machine().fresh("k") == wanted


def test_wrong_credentials_fail_and_are_never_shown(wanted, machine, remote):
    names = "AWS_SECRET_ACCESS_KEY CUDAENV_CACHE_PASSWORD CUDAENV_CACHE_TOKEN ACTIONS_RUNTIME_TOKEN"
    wrong = machine(**{name: "wrong-secret" for name in names.split() if name in remote.variables})
    said = wrong.error("restore", "--key", "k", "--verbose")
    assert "HTTP 40" in said
    right = machine()
    said += right("restore", "--key", "k", "-v").stderr
    said += right("save", "--key", "k2", "--path", "build", "-v").stderr
    assert "PUT " in said and "secret" not in said.replace("secret_", "")
    assert right.cudaenv.shell('grep -rl secret "$CUDAENV_HOME"', status=1) == ""


def test_credentials_follow_no_redirect_to_another_host(wanted, behind, proxy, server):
    proxy.faults["http"] = [(307, {"Location": f"{server.url}/elsewhere"})]
    behind("restore", "--key", "k", status=None, AWS_SESSION_TOKEN="session-secret")
    first, second = (str(headers) for _, headers in proxy.requests[:2])
    assert proxy.requests[1][0].endswith("/elsewhere")
    assert "Authorization" in first and "Authorization" not in second and "secret" not in second
