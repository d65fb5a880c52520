"""Each kind of remote, as the tests reach behind cudaenv's back."""

import hashlib
import json
import urllib.parse
import urllib.request

import pytest

from tests.support import foreign
from tests.support.daemons import DIRECT
from tests.support.entry import number, sealed, text

KINDS = ["file", "s3", "dav", "raw", "github"]
# These differ from one of the kinds only in how a request travels, so they get the round trip
# and the tests of what differs.
TRANSPORTS = ["dav-tls", "github-v1"]


def only(*kinds):
    return pytest.mark.parametrize("remote", kinds, indirect=True)


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


class FolderObjects:
    def __init__(self, folder, address, **variables):
        self.folder = folder
        self.variables = {"CUDAENV_CACHE_REMOTE": address, **variables}

    def add_entry(self, name, data):
        for folder in ("entries", "rosters"):
            (self.folder / folder).mkdir(parents=True, exist_ok=True)
        (self.folder / "entries" / name).write_bytes(data)
        with open(self.folder / "rosters/entries", "a") as roster:
            print("" if roster.tell() else "cudaenv roster 1\n", name, len(data), 1, file=roster)

    def add_files(self, files):
        foreign.write_old(self.folder, files)

    def files(self, names):
        return foreign.found(self.folder, names)

    def packs(self):
        return list(self.folder.glob("packs/*"))

    def damage(self):
        for pack in self.packs():
            pack.write_bytes(flipped(pack.read_bytes()))


class FilerObjects:
    def __init__(self, files, location, variables):
        self.url = f"{files}/{urllib.parse.quote(location)}"
        self.variables = {"CUDAENV_CACHE_REMOTE": f"s3://{location}", **variables}

    def ask(self, name, data=None):
        headers = {"Accept": "application/json", "Content-Type": "application/octet-stream"}
        method = "PUT" if data else "GET"
        request = urllib.request.Request(f"{self.url}/{name}", data, headers, method=method)
        with DIRECT.open(request) as response:
            return response.read()

    def add_entry(self, name, data):
        self.ask(f"entries/{name}", data)

    def add_files(self, files):
        for name, data in files.items():
            self.ask(name, data)

    def files(self, names):
        return {name: self.ask(name) for name in names}

    def packs(self):
        try:
            listed = json.loads(self.ask("packs/"))["Entries"] or []
        except urllib.error.HTTPError as error:
            assert error.code == 404
            listed = []
        return [each["FullPath"].rsplit("/", 1)[1] for each in listed]

    def damage(self):
        for name in self.packs():
            self.ask(f"packs/{name}", flipped(self.ask(f"packs/{name}")))


class Bundles:
    def __init__(self, service):
        self.service = service
        self.variables = {"CUDAENV_CACHE_REMOTE": "github", **service.variables}

    def add_entry(self, name, data):
        head = sealed(
            b"cudaenvB" + number(1) + number(1) + text(f"entries/{name}") + number(len(data))
        )
        self.service.add(f"{name}.1", hashlib.sha256(b"cudaenv bundle 1").hexdigest(), head + data)

    def add_files(self, files):
        """Adds the entries of another action, with each file's own name as the key."""
        for name, data in files.items():
            self.service.add(name.split("/")[-1], name, data)

    def files(self, names):
        return {each["version"]: each["data"] for each in self.service.saved}

    def packs(self):
        return self.service.saved

    def damage(self):
        for entry in self.service.saved:
            entry["data"] = flipped(entry["data"])
