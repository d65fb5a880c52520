"""AWS credentials as CI systems provide them, against a real MinIO.

Every address that cudaenv could ask is set to loopback here, the metadata service's included.
"""

import itertools
import json
import secrets

import pytest

from tests.support import daemons, trees
from tests.support.aws import AUDIENCE, Identities
from tests.support.cache import Cache
from tests.support.program import Cudaenv
from tests.support.server import Server, make_certificate
from tests.support.trees import MIB, noise

ROOT_KEYS = "aws_access_key_id = s3-secret-id\naws_secret_access_key = s3-secret\n"
ROLE = "role_arn = arn:aws:iam::123456789012:role/builder\n"
EXPIRED = (400, {}, b"<Error><Code>ExpiredToken</Code></Error>")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with Identities(tmp_path_factory.mktemp("identities")) as identities:
        folder = tmp_path_factory.mktemp("minio")
        with daemons.minio(folder, identities.url, AUDIENCE) as (variables, role):
            identities.sts, identities.role = variables["AWS_ENDPOINT_URL"], role
            yield identities, variables


@pytest.fixture
def identities(servers):
    servers[0].requests.clear()
    return servers[0]


@pytest.fixture
def root(servers):
    return servers[1]


@pytest.fixture
def machine(identities, tmp_path):
    """Each call gives another machine, which has no credentials but those that are passed."""
    numbers = itertools.count()
    common = {
        "CUDAENV_CACHE_REMOTE": f"s3://private/{secrets.token_hex(4)}/a&b <é>",
        "AWS_ENDPOINT_URL": identities.sts,
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": identities.url,
    }

    def make(config="", **variables):
        cudaenv = Cudaenv(tmp_path / f"machine{next(numbers)}", **common | variables)
        trees.write(cudaenv.folder / "user/.aws", {"config": config})
        return Cache(cudaenv)

    return make


@pytest.fixture
def settings(identities, root, tmp_path):
    """The settings for each way of getting credentials."""
    token, agent_token = tmp_path / "token", tmp_path / "agent-token"
    token.write_text(f"{identities.token()}\r\n")
    agent_token.write_text("agent-secret\n")
    container = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{identities.url}/container"}
    by_file = f"role_arn = {identities.role}\nweb_identity_token_file = {token}\n"
    return {
        "token file": {"AWS_ROLE_ARN": identities.role, "AWS_WEB_IDENTITY_TOKEN_FILE": token},
        "token file in a profile": {"config": f"[profile ci]\n{by_file}", "AWS_PROFILE": "ci"},
        "github": {
            "AWS_ROLE_ARN": identities.role,
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{identities.url}/github?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "runner-secret",
        },
        "container": container | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "agent-secret"},
        "pod identity": container | {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": agent_token},
        "instance": {"CUDAENV_AWS_INSTANCE_ROLE": "1"},
        "source profile": {
            "config": f"[default]\n{ROLE}source_profile = base\n[profile base]\n{ROOT_KEYS}"
        },
    }


WAYS = ["token file", "token file in a profile", "github", "container", "pod identity"]
WAYS += ["instance", "source profile"]


@pytest.mark.parametrize("way", WAYS)
def test_each_way_saves_and_shows_no_secret(machine, settings, root, way):
    cache = machine(**settings[way])
    trees.write(cache.build, {"a": noise(2 * MIB)})
    said = cache("save", "--key", "k", "--path", "build", "-v").stderr
    assert said.count("Getting AWS credentials") == 1
    assert "secret" not in said and "eyJ" not in said
    assert machine(**root).fresh("k") == trees.snapshot(cache.build)


def process_printing(cache, keys, pipe=""):
    """Returns the file that gets a line for each run."""
    keys = {"Version": 1, "SessionToken": keys.pop("Token"), **keys}
    runs = cache.cudaenv.folder / "runs"
    script = f"printf '%s|' \"$@\" >>{runs}; echo >>{runs}; echo '{json.dumps(keys)}'"
    cache.cudaenv.add_program("get keys", f"echo a remark >&2; {script}{pipe}")
    return runs


PROCESS = '[default]\ncredential_process = "get keys" \'a "b\' c\\ d $HOME\n'


def test_a_credential_process_runs_once_and_without_a_shell(machine, identities):
    cache = machine(PROCESS)
    runs = process_printing(cache, identities.keys())
    assert "a remark" in cache("list").stderr
    assert runs.read_text() == 'a "b|c d|$HOME|\n'
    cache("list", "--offline")
    assert len(runs.read_text().splitlines()) == 1


def test_keys_are_renewed_before_they_expire(machine, identities, proxy):
    """The expiry is written with an offset from UTC, as some programs write it."""
    cache = machine(PROCESS, http_proxy=proxy.url)
    soon = """ | sed "s/SOON-/$(TZ=EAST-9 date -d '4 seconds' +%FT%T.%N%:z)/" """
    runs = process_printing(cache, identities.keys() | {"Expiration": "SOON-"}, soon)
    proxy.faults["PUT"] = [(503, {"Retry-After": "3"})]
    assert cache.save("k", files={"a": "1"})["saved"]
    assert len(runs.read_text().splitlines()) >= 2


def test_keys_that_expire_in_mid_transfer_are_renewed(machine, settings, root, proxy, identities):
    wanted = machine(**root).saved("k", {"a": noise(20 * MIB)})
    proxy.faults["/packs/"] = [None, EXPIRED]
    assert machine(**settings["container"], http_proxy=proxy.url).fresh("k") == wanted
    assert len(identities.asked("/container")) == 2 and not proxy.asked("/container")
    assert len({headers["x-amz-security-token"] for _, headers in proxy.requests}) == 2


def test_keys_that_minio_no_longer_knows_are_renewed(machine, settings, identities, monkeypatch):
    answers = [identities.keys(), identities.keys() | {"AccessKeyId": "FORGOTTEN"}]
    monkeypatch.setattr(identities, "keys", answers.pop)
    assert machine(**settings["instance"]).keys() == [] and not answers


def test_fixed_keys_that_have_expired_fail_at_once(machine, root, proxy):
    proxy.faults["http"] = [EXPIRED] * 9
    said = machine(**root, http_proxy=proxy.url).error("restore", "--key", "k")
    assert "ExpiredToken" in said and "Retrying" not in said


def test_the_metadata_service_is_asked_only_on_request(machine, identities):
    assert "CUDAENV_AWS_INSTANCE_ROLE=1" in machine().error("list")
    assert identities.requests == []


@pytest.mark.parametrize(
    "variables, words",
    [
        ({"AWS_ROLE_ARN": "arn"}, "id-token: write"),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": "token"}, "AWS_ROLE_ARN is not"),
        ({"AWS_WEB_IDENTITY_TOKEN_FILE": "absent", "AWS_ROLE_ARN": "arn"}, "absent"),
        ({"AWS_SESSION_TOKEN": "t"}, "AWS_SESSION_TOKEN is set"),
        ({"AWS_CONTAINER_AUTHORIZATION_TOKEN": "t"}, "AUTHORIZATION_TOKEN is set"),
        ({"AWS_SHARED_CREDENTIALS_FILE": "absent"}, "CREDENTIALS_FILE names no file"),
        ({"AWS_DEFAULT_PROFILE": "typo"}, "'typo' does not exist"),
        ({"config": "aws_access_key_id = A"}, "such as [default]"),
        ({"config": "[default]\nsso_session: corp"}, "export-credentials"),
        ({"AWS_CA_BUNDLE": "absent.pem"}, "absent.pem is not a file"),
        ({"CUDAENV_AWS_INSTANCE_ROLE": "1", "AWS_EC2_METADATA_DISABLED": "True"}, "DISABLED"),
        ({"config": "[default]\nsso_session = corp"}, "export-credentials"),
        ({"config": f"[default]\n{ROLE}"}, "source_profile"),
        ({"config": f"[default]\n{ROLE}source_profile = typo"}, "'typo' does not exist"),
        ({"config": f"[default]\n{ROLE}source_profile = a\nmfa_serial = 1"}, "multi-factor"),
        ({"config": f"[default]\n{ROLE}credential_source = Ec2InstanceMetadata"}, "ROLE=1"),
        (
            {"config": f"[default]\n{ROLE}source_profile=a\n[a]\n{ROLE}source_profile=default"},
            "more than 8",
        ),
        ({"config": "[default]\ncredential_process = absent"}, "no program absent"),
        ({"config": "[default]\ncredential_process = false"}, "status 1"),
        ({"config": "[default]\ncredential_process = echo secret"}, "not JSON"),
        ({"config": "[default]\ncredential_process = echo {}"}, "lacks AccessKeyId"),
    ],
)
def test_unusable_settings_are_an_error_and_send_nothing(machine, proxy, variables, words):
    said = machine(**variables, http_proxy=proxy.url).error("restore", "--key", "k")
    assert words in said and "secret" not in said and proxy.requests == []


def test_a_refusal_of_credentials_is_no_miss(machine, settings, identities, tmp_path):
    lost = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{identities.url}/absent"}
    assert "HTTP 404" in machine(**lost).error("restore", "--key", "k")
    (tmp_path / "token").write_text(identities.token("another audience"))
    said = machine(**settings["token file"]).error("restore", "--key", "k")
    assert "no AWS credentials from web identity" in said and "eyJ" not in said


def test_a_token_follows_no_redirect(machine, settings, proxy, server):
    proxy.faults["POST"] = [(307, {"Location": f"{server.url}/elsewhere"})]
    cache = machine(**settings["token file"], http_proxy=proxy.url)
    assert "HTTP 307" in cache.error("restore", "--key", "k") and len(proxy.requests) == 1


@pytest.mark.parametrize(
    "config",
    [
        "endpoint_url = {wrong}\nservices = own\n[services own]\ns3 =\n  endpoint_url = {url}\n",
        "endpoint_url = {wrong}\ns3 =\n  endpoint_url = {url}\n",
        "endpoint_url = {url}\nsts =\n  endpoint_url = {wrong}\n",
    ],
)
def test_the_endpoint_for_s3_in_a_profile(machine, root, server, config):
    """The proxy is a server on loopback, so that a fault here could not reach AWS."""
    config = "[default]\n" + config.format(url=root["AWS_ENDPOINT_URL"], wrong=server.url)
    cache = machine(config, **root | {"AWS_ENDPOINT_URL": None}, https_proxy=server.url)
    assert cache.keys() == [] and server.requests == []


def test_aws_ca_bundle_is_trusted(machine, root, tmp_path):
    certificate = make_certificate(tmp_path)
    with Server(tmp_path / "served", certificate) as secure:
        secure.faults["private"] = [403] * 9
        cache = machine(**root | {"AWS_ENDPOINT_URL": secure.url})
        assert "certificate" in cache.error("restore", "--key", "k") and not secure.requests
        assert "HTTP 403" in cache.error("restore", "--key", "k", AWS_CA_BUNDLE=certificate)


@pytest.mark.parametrize("batches_work", [True, False])
def test_gc_deletes_in_batches_where_it_can(machine, root, proxy, batches_work):
    cache = machine(**root, CUDAENV_CACHE_GRACE="0")
    for key in "abc":
        cache.saved(key, {"a": noise(1000, key)})
    proxy.faults["?delete"] = [] if batches_work else [501] * 99
    cache("gc", "--max-size", "0", http_proxy=proxy.url)
    singly = [url for url, _ in proxy.requests if url.startswith("DELETE") and "/packs/" in url]
    assert proxy.asked("?delete") and len(singly) == (0 if batches_work else 3)
    assert cache.keys() == []
