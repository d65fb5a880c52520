import itertools
import secrets

import pytest

from tests.remote.remotes import KINDS, Bundles, FilerObjects, FolderObjects
from tests.support import daemons
from tests.support.cache import Cache
from tests.support.github import CacheService
from tests.support.program import Cudaenv
from tests.support.proxy import Proxy


@pytest.fixture(scope="session")
def weed(tmp_path_factory):
    with daemons.seaweedfs(tmp_path_factory.mktemp("weed")) as running:
        yield running


@pytest.fixture(scope="session")
def nginx(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    with daemons.nginx(folder) as (plain, tls):
        yield folder, plain, tls


@pytest.fixture
def service(request, tmp_path):
    kind = getattr(request.node, "callspec", None) and request.node.callspec.params.get("remote")
    with CacheService(tmp_path / "service", version=1 if kind == "github-v1" else 2) as running:
        yield running


@pytest.fixture(params=KINDS)
def remote(request, tmp_path):
    """An empty remote: its `variables`, and a way to its objects that is not cudaenv's."""
    name, kind = f"{secrets.token_hex(4)}/a b+é", request.param
    if kind == "file":
        return FolderObjects(tmp_path / "share", f"file://{tmp_path}/share")
    if kind.startswith("github"):
        return Bundles(request.getfixturevalue("service"))
    if kind == "s3":
        variables, files = request.getfixturevalue("weed")
        return FilerObjects(files, f"private/{name}", variables)
    folder, plain, tls = request.getfixturevalue("nginx")
    if kind == "raw":
        token = {"CUDAENV_CACHE_TOKEN": "web-secret\n"}
        return FolderObjects(folder / "root/raw" / name, f"{plain}/raw/{name}", **token)
    if kind == "dav":
        login = {"CUDAENV_CACHE_USER": "builder", "CUDAENV_CACHE_PASSWORD": "web-secret@/"}
        return FolderObjects(folder / "root/dav" / name, f"{plain}/dav/{name}", **login)
    address = f"{tls.replace('//', '//builder:web-secret%40%2F@')}/dav/{name}/"
    return FolderObjects(folder / "root/dav" / name, address, SSL_CERT_FILE=folder / "server.pem")


@pytest.fixture
def machine(remote, tmp_path):
    """Each call gives another machine with an empty home."""
    numbers = itertools.count()

    def make(**variables):
        return Cache(Cudaenv(tmp_path / f"machine{next(numbers)}", **remote.variables | variables))

    return make


@pytest.fixture
def proxy(tmp_path):
    with Proxy(tmp_path / "proxy") as running:
        yield running
