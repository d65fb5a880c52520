"""What only one kind of remote has."""

import time
import urllib.parse

import pytest

from tests.remote.remotes import only
from tests.support import trees
from tests.support.program import finish
from tests.support.release import publish
from tests.support.trees import MIB, noise

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


@only("s3")
def test_a_profile_in_files_as_windows_saves_them(machine, remote, tmp_path):
    wanted = machine().saved("k", {"a": "1"})
    credentials = """\ufeff[default]\naws_access_key_id=other\n\n; a comment\n[ ci ]
        AWS_Access_Key_ID = s3-secret-id\naws_secret_access_key= s3-secret \n"""
    config = (
        f"[profile ci]\nregion = eu-west-1\nendpoint_url={remote.variables['AWS_ENDPOINT_URL']}"
    )
    trees.write(
        tmp_path / ".aws", {"credentials": credentials.replace("\n", "\r\n"), "config": config}
    )
    cache = machine(HOME=tmp_path, **NO_KEYS)
    assert "'typo' does not exist" in cache.error("list", AWS_PROFILE="typo")
    assert cache.fresh("k", AWS_PROFILE="ci") == wanted


@only("s3")
def test_a_public_bucket_reads_without_credentials(machine):
    public = {"CUDAENV_CACHE_REMOTE": f"s3://public/{time.time_ns()}"}
    wanted = machine(**public).saved("k-1", {"a": "1"})
    anonymous = machine(**public, **NO_KEYS)
    assert anonymous.fresh("k-2", "--restore-key", "k-") == wanted
    assert "AWS_ACCESS_KEY_ID" in anonymous.error("save", "--key", "k-2", "--path", "build")


@only("s3")
def test_a_missing_bucket_is_no_miss(machine):
    assert "NoSuchBucket" in machine().error("restore", "--key", "k", "--remote", "s3://absent/x")


@only("s3")
def test_the_signature_is_the_one_that_curl_makes(machine, proxy):
    cache = machine(http_proxy=proxy.url, AWS_SESSION_TOKEN="t/+=", AWS_REGION="eu-north-1")
    proxy.faults["http"] = [403, 403]
    cache.error("restore", "--key", "k", "--remote", "s3://private/plain")
    url, ours = proxy.requests[0]
    copied = "".join(f" -H '{name}: {ours[name]}'" for name in ours if name.startswith("x-amz"))
    signing = "--aws-sigv4 aws:amz:eu-north-1:s3 -u s3-secret-id:s3-secret"
    cache.cudaenv.shell(f"curl -s {signing} {copied.replace('x-amz-date', 'X-Amz-Date')} {url[4:]}")
    assert "x-amz-security-token" in ours["Authorization"]
    assert ours["Authorization"] == proxy.requests[1][1]["Authorization"]


@only("s3")
@pytest.mark.parametrize("server_does", ["ignore", 501, 409])
def test_servers_that_differ_on_conditional_puts(machine, proxy, server_does):
    cache, rival = machine(http_proxy=proxy.url), machine()
    proxy.dropped = ["if-none-match"] if server_does == "ignore" else []

    def race():
        rival.saved("k", {"a": "rival"})
        return server_does

    proxy.faults["/entries/e-k"] = [None, race]
    winner = cache if cache.save("k", files={"a": "ours"})["saved"] else rival
    assert (winner is rival) == (server_does == 409)
    assert machine().fresh("k") == trees.snapshot(winner.build)


@only("s3")
def test_google_gets_its_own_condition_and_signature(machine, proxy):
    cache = machine(http_proxy=proxy.url, CUDAENV_CACHE_REMOTE=f"s3://private/{time.time_ns()}")
    proxy.product = "UploadServer"
    proxy.faults["/entries/"] = [lambda: 412 if proxy.requests[-1][0][:3] == "PUT" else None] * 9
    assert not cache.save("k", files={"a": "1"})["saved"]
    ((url, ours),) = [each for each in proxy.requests if each[1]["x-goog-if-generation-match"]]
    assert not any(name.lower().startswith(("x-amz", "if-none-match")) for name in ours)
    copied = "".join(f" -H '{name}: {ours[name]}'" for name in ours if name.startswith("x-goog"))
    signing = "--aws-sigv4 goog:goog:us-east-1:storage -u s3-secret-id:s3-secret -X PUT"
    copied = copied.replace("x-goog-date", "X-Goog-Date")
    cache.cudaenv.shell(f"curl -s {signing} {copied} {url[4:]}")
    assert ours["Authorization"] == proxy.requests[-1][1]["Authorization"]


@only("s3")
def test_a_request_timeout_is_retried(machine, proxy):
    proxy.faults["PUT"] = [(400, {}, b"<Error><Code>RequestTimeout</Code></Error>")] * 2
    wanted = machine(http_proxy=proxy.url).saved("k", {"a": noise(2 * MIB)})
    assert not proxy.faults["PUT"] and machine().fresh("k") == wanted


@only("raw")
def test_a_server_that_answers_propfind_with_500(machine, nginx):
    nexus = {"CUDAENV_CACHE_REMOTE": f"{nginx[1]}/nexus/{time.time_ns()}"}
    wanted = machine(**nexus, CUDAENV_RETRIES="1").saved("k-1", {"a": "1"})
    assert machine(**nexus).fresh("k-2", "--restore-key", "k-") == wanted


@only("dav")
def test_one_500_does_not_replace_propfind_with_listing_files(machine, remote, proxy):
    machine().saved("k", {"a": "1"})
    trees.remove(remote.folder / "rosters")
    proxy.faults["PROPFIND"] = [500]
    assert machine(http_proxy=proxy.url).keys() == ["k"]


@only("dav", "raw")
def test_a_static_server_offers_the_store(machine, remote, nginx):
    wanted = machine().saved("k-1", {"a": noise(MIB)})
    path = urllib.parse.quote(str(remote.folder.relative_to(nginx[0] / "root")))
    reader = machine(CUDAENV_CACHE_REMOTE=f"{nginx[1]}/static/{path}")
    assert reader.fresh("k-2", "--restore-key", "k-") == wanted and reader.keys() == ["k-1"]
    assert "--read-only" in reader.error("save", "--key", "k-2", "--path", "build")


@only("file")
def test_a_shared_folder_behind_a_server_without_ranges(machine, remote, server):
    wanted = machine().saved("k-1", {"a": noise(10 * MIB)})
    (server.folder / "cache").symlink_to(remote.folder)
    server.faults["packs"] = ["ignore-range"] * 9
    reader = machine(CUDAENV_CACHE_REMOTE=f"{server.url}/cache")
    assert reader.fresh("k-2", "--restore-key", "k-") == wanted


@only("raw")
def test_saves_at_once_are_all_listed_without_a_listing(machine):
    machines = [machine() for _ in range(4)]
    for each in machines:
        trees.write(each.build, {"a": str(each.build)})
    command = "cache save --path build --key".split()
    for job in [each.cudaenv.start(*command, f"k{i}") for i, each in enumerate(machines)]:
        finish(job)
    assert sorted(machine().keys()) == ["k0", "k1", "k2", "k3"]


@only("dav")
def test_a_login_page_is_no_miss(machine, proxy, server):
    trees.write(server.folder, {"login": "\n<!DOCTYPE html>"})
    proxy.faults["/entries/"] = [(302, {"Location": f"{server.url}/login"})]
    assert "web page" in machine(http_proxy=proxy.url).error("restore", "--key", "k")


@only("dav-tls")
def test_an_unknown_certificate_is_refused(machine):
    assert "SSL_CERT_FILE" in machine(SSL_CERT_FILE=None).error("restore", "--key", "k")


@only("file")
@pytest.mark.parametrize(
    "address, status, words",
    [
        ("file:///not/mounted/cache", 1, "not a folder"),
        ("gs://bucket", 2, "s3://bucket/prefix"),
        ("githbu", 2, "github"),
        ("s3://", 2, "s3://bucket/prefix"),
        ("github", 1, "ACTIONS_RUNTIME_TOKEN"),
    ],
)
def test_wrong_addresses(machine, address, status, words):
    assert words in machine().error("restore", "--key", "k", "--remote", address, status=status)


@only("s3", "github")
def test_a_second_machine_installs_without_the_mirror(machine, server):
    publish(server.folder)
    mirror = {"CUDAENV_MIRROR": server.url, "CUDAENV_TRUST_MIRROR": "1"}
    first, second = machine(**mirror).cudaenv, machine(**mirror).cudaenv
    first.install("12.2", "--cache")
    server.requests.clear()
    second.install("12.2", "--cache")
    assert server.requests == []
    assert trees.names(second.root()) == trees.names(first.root())
    assert second.json("verify")["damaged"] == [] and not (second.home / "cache/packs").exists()


@only("s3")
def test_an_install_fails_with_the_cache_unless_told_otherwise(machine, server):
    publish(server.folder)
    broken = machine(
        CUDAENV_MIRROR=server.url, CUDAENV_TRUST_MIRROR="1", AWS_SECRET_ACCESS_KEY="x"
    ).cudaenv
    assert "SignatureDoesNotMatch" in broken.error("install", "12.2", "--cache")
    assert "needs a remote" in broken.error(
        "install", "12.2", "--cache", "--remote=local", status=2
    )
    broken.install("12.2", "--cache", "--ignore-errors")
    assert list(broken.installed()) == ["12.2.2"]
