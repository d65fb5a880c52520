"""botocore judges which credentials win. Both talk only to a stand-in for AWS on loopback."""

import os
import re
import subprocess
import sys
import urllib.parse
from unittest import mock

import pytest

from tests.support import trees
from tests.support.program import Cudaenv
from tests.support.real import DATA, alone
from tests.support.server import Handler, Server

RELEASE = "1.45.10"


class Aws(Handler):
    """The id of a role's keys tells how they were got."""

    def signer(self):
        found = re.search(r"Credential=([^/]*)", self.headers.get("Authorization", ""))
        return found and (found[1], self.headers["x-amz-security-token"])

    def send(self, text):
        self.head(200, len(text))
        self.wfile.write(text.encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        form = dict(urllib.parse.parse_qsl(body))
        source, action = form.get("WebIdentityToken") or self.signer()[0], form["Action"]
        self.send(
            f"<{action}Response><{action}Result><Credentials><AccessKeyId>"
            f"{form['RoleArn'].split('/')[-1]}-by-{source}</AccessKeyId><SecretAccessKey>s"
            "</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2099-01-01T00:00:00Z"
            f"</Expiration></Credentials></{action}Result></{action}Response>"
        )

    def do_GET(self):
        if self.path == "/agent":
            keys = '"AccessKeyId": "agent", "SecretAccessKey": "s", "Token": "t"'
            return self.send(f'{{{keys}, "Expiration": "2099-01-01T00:00:00Z"}}')
        self.server.seen = self.signer(), self.headers["Host"].split(":")[0]
        self.send("<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>")


@pytest.fixture(scope="module")
def botocore():
    folder = DATA / f"botocore-{RELEASE}"
    with alone("botocore"):
        if not (folder / "botocore").exists():
            command = [sys.executable, "-m", "pip", "install", "-q", "--target", folder]
            subprocess.run([*command, f"botocore=={RELEASE}"], check=True, stdout=2)
    with mock.patch.object(sys, "path", [str(folder), *sys.path]):
        import botocore.exceptions
        import botocore.session

        yield botocore


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("aws"), handler=Aws) as server:
        yield server


def keys(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = s\n"


def role(name, source=""):
    return f"role_arn = {ARN}{name}\n" + (source and f"source_profile = {source}\n")


ARN = "arn:aws:iam::123456789012:role/"
DEFAULT = "[default]\n"
PROCESS = (
    """credential_process = echo '{"Version":1,"AccessKeyId":"run","SecretAccessKey":"s"}'\n"""
)
TOKEN = "web_identity_token_file = token\n"
BASE = f"[profile base]\n{keys('base')}"
KEYS = {"AWS_ACCESS_KEY_ID": "variable", "AWS_SECRET_ACCESS_KEY": "s"}
WEB = {"AWS_ROLE_ARN": f"{ARN}web", "AWS_WEB_IDENTITY_TOKEN_FILE": "token"}
AGENT = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "{url}/agent"}
# Each has a config file, a credentials file, and variables.
SETTINGS = {
    "variables before all": (DEFAULT + role("a", "base") + BASE, DEFAULT + keys("f"), KEYS | WEB),
    "two tokens": ("", "", KEYS | {"AWS_SESSION_TOKEN": "new", "AWS_SECURITY_TOKEN": "old"}),
    "a lone id": ("", DEFAULT + keys("file"), {"AWS_ACCESS_KEY_ID": "variable"}),
    "a lone secret": ("", DEFAULT + keys("file"), {"AWS_SECRET_ACCESS_KEY": "s"}),
    "web identity and keys": ("", DEFAULT + keys("file"), WEB),
    "web identity and a named profile": (BASE, "", WEB | {"AWS_PROFILE": "base"}),
    "web identity and a role": (DEFAULT + role("a", "base") + BASE, "", WEB),
    "a role's variable and the profile's token": (
        DEFAULT + role("a") + TOKEN,
        "",
        {"AWS_ROLE_ARN": f"{ARN}web"},
    ),
    "a role's variable alone": ("", DEFAULT + keys("file"), AGENT | {"AWS_ROLE_ARN": f"{ARN}web"}),
    "a role's variable and an agent": ("", "", AGENT | {"AWS_ROLE_ARN": f"{ARN}web"}),
    "a process beside keys": (DEFAULT + keys("config") + PROCESS, "", {}),
    "a process and the credentials file": (DEFAULT + PROCESS, DEFAULT + keys("file"), {}),
    "a token in the other file": (
        DEFAULT + keys("config") + "aws_session_token = t",
        DEFAULT + keys("file"),
        {},
    ),
    "half in each file": (DEFAULT + keys("config"), DEFAULT + "aws_access_key_id = file", {}),
    "a role without a source": (DEFAULT + role("a") + keys("config"), "", {}),
    "a role with two sources": (
        DEFAULT + role("a", "base") + "credential_source = Environment\n" + BASE,
        "",
        {},
    ),
    "a role from its own keys": (DEFAULT + role("a", "default") + keys("own"), "", {}),
    "a chain": (DEFAULT + role("a", "b") + "[profile b]\n" + role("b", "base") + BASE, "", {}),
    "a source with keys and a role": (
        DEFAULT + role("a", "b") + "[profile b]\n" + role("b", "base") + keys("b") + BASE,
        "",
        {},
    ),
    "two profiles": (
        BASE,
        "[b]\n" + keys("b"),
        {"AWS_PROFILE": "base", "AWS_DEFAULT_PROFILE": "b"},
    ),
    "both forms of a heading": (BASE + "[base]\n" + keys("stray"), "", {"AWS_PROFILE": "base"}),
    "a profile twice": ("", f"{DEFAULT}{keys('a')}aws_session_token = t\n{DEFAULT}{keys('b')}", {}),
    "defaults": ("", f"[DEFAULT]\n{keys('all')}{DEFAULT}", {}),
    "defaults and a profile's own": ("", f"{DEFAULT}{keys('own')}[DEFAULT]\n{keys('all')}", {}),
    "defaults of the other file": (BASE, f"[DEFAULT]\n{keys('all')}", {"AWS_PROFILE": "base"}),
    "a wrapped command": (DEFAULT + PROCESS.replace(" '", "\n\n  # The keys\n  '"), "", {}),
    "indented keys": ("", f"{DEFAULT}  aws_access_key_id = a\n  aws_secret_access_key = s", {}),
    "keys before an agent": (DEFAULT + keys("config"), "", AGENT),
}


def machine(aws, folder, config, credentials="", **variables):
    variables = {name: value.format(url=aws.url) for name, value in variables.items()}
    loopback = {"AWS_ENDPOINT_URL": aws.url, "https_proxy": aws.url, "AWS_DEFAULT_REGION": "test"}
    off = {"AWS_EC2_METADATA_DISABLED": "true", "BOTO_CONFIG": os.devnull}
    cudaenv = Cudaenv(folder, **loopback | off | variables)
    trees.write(folder, {"user/.aws/config": config, "user/.aws/credentials": credentials})
    trees.write(cudaenv.cwd, {"token": "jwt-of-the-job"})
    aws.seen = None
    return cudaenv


@pytest.mark.parametrize("name", SETTINGS)
def test_the_same_credentials_win(botocore, aws, tmp_path, monkeypatch, name):
    config, credentials, variables = SETTINGS[name]
    cudaenv = machine(aws, tmp_path, config, credentials, **variables)
    status = cudaenv("cache", "list", "--remote", "s3://builds", status=None).returncode
    monkeypatch.chdir(cudaenv.cwd)
    errors = botocore.exceptions
    with mock.patch.dict(os.environ, cudaenv.environment({}), clear=True):
        try:
            theirs = botocore.session.Session().get_credentials().get_frozen_credentials()
        except (errors.PartialCredentialsError, errors.InvalidConfigError, errors.ConfigParseError):
            assert status == 1 and not aws.seen
        else:
            assert status == 0 and aws.seen[0] == (theirs.access_key, theirs.token)


@pytest.mark.parametrize(
    "style, server, bucket, host",
    [
        ("virtual", "localhost", "builds", "builds.localhost"),
        ("virtual", "localhost", "Old_Name", "localhost"),
        ("virtual", "127.0.0.1", "builds", "127.0.0.1"),
        ("auto", "localhost", "builds", "localhost"),
    ],
)
def test_the_addressing_style(aws, tmp_path, style, server, bucket, host):
    """libcurl resolves every name below localhost to loopback by itself."""
    config = f"{DEFAULT}s3 =\n  addressing_style = {style}\n"
    endpoint = aws.url.replace("127.0.0.1", server)
    machine(aws, tmp_path, config, AWS_ENDPOINT_URL=endpoint)(
        "cache", "list", f"--remote=s3://{bucket}/app"
    )
    assert aws.seen == (None, host)


def test_a_comment_after_a_key_is_no_part_of_it(aws, tmp_path):
    listing = ("cache", "list", "--remote", "s3://builds")
    machine(aws, tmp_path, "", DEFAULT + keys("file  # for CI"))(*listing)
    assert aws.seen[0] == ("file", None)
    assert "aws_access_key_id" in machine(aws, tmp_path, DEFAULT + keys('"file"')).error(*listing)


@pytest.mark.parametrize("half", KEYS)
def test_half_a_key_pair_is_an_error_that_can_be_ignored(aws, tmp_path, half):
    cudaenv = machine(aws, tmp_path, "", **{half: "x"})
    restore = ("cache", "restore", "--key", "k", "--remote", "s3://builds")
    assert half in cudaenv.error(*restore)
    assert half in cudaenv(*restore, "--ignore-errors").stderr and not aws.seen


@pytest.mark.parametrize("command", ["TOKEN=the-secret login", "'login --token the-secret'"])
def test_a_command_that_needs_a_shell_is_not_shown(aws, tmp_path, command):
    cudaenv = machine(aws, tmp_path, f"{DEFAULT}credential_process = {command}")
    said = cudaenv.error("cache", "list", "--remote", "s3://builds")
    assert "without a shell" in said and "the-secret" not in said
