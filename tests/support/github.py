"""A stand-in for GitHub's cache service in both versions, its blob storage and its REST API."""

import json
import re
import secrets
import time
import urllib.parse

from tests.support.server import Handler, Server

TOKEN = "runtime-secret"
REST_TOKEN = "rest-secret"
V1_ROOT = "/tenant-secret/"
V1 = f"{V1_ROOT}_apis/artifactcache/"
SERVICE = "/twirp/github.actions.results.api.v1.CacheService/"


class ServiceHandler(Handler):
    def reply(self, status, body=b"", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.head(status, len(body), **headers)
        self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def target(self):
        parts = urllib.parse.urlsplit(self.path)
        return parts.path, dict(urllib.parse.parse_qsl(parts.query))

    def version_1(self, action):
        """Calls `action` with the resource's name, the query and the body."""
        (path, query), body = self.target(), self.body()
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply(401, {"message": "bad token"})
        if self.headers["Accept"] != "application/json;api-version=6.0-preview.1":
            return self.reply(400, {"message": "no api-version was supplied"})
        with self.server.lock:
            status, answer = action(path.removeprefix(V1), query, body)
        self.reply(status, answer)

    def do_PATCH(self):
        def store(resource, query, body):
            span = re.fullmatch(r"bytes (\d+)-(\d+)/\*", self.headers["Content-Range"])
            assert int(span[2]) + 1 - int(span[1]) == len(body)
            self.server.reservation(resource)["blocks"][int(span[1])] = body
            return 204, b""

        self.version_1(store)

    def do_POST(self):
        if self.path.startswith(V1):
            return self.version_1(self.server.reserve_or_commit)
        question = json.loads(self.body())
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply(401, {"code": "unauthenticated", "msg": "bad token"})
        with self.server.lock:
            answer = getattr(self.server, self.path.removeprefix(SERVICE))(**question)
        self.reply(409 if "code" in answer else 200, answer, Content_Type="application/json")

    def signed_entry(self):
        entry = self.server.signatures.get(self.target()[1].get("sig"))
        return None if "Authorization" in self.headers else entry

    def do_PUT(self):
        entry, query, body = self.signed_entry(), self.target()[1], self.body()
        if not entry:
            return self.reply(403)
        if query.get("comp") == "block":
            entry["blocks"][query["blockid"]] = body
        elif query.get("comp") == "blocklist":
            names = re.findall(r"<Latest>(.*?)</Latest>", body.decode())
            assert len(set(map(len, names))) == 1
            entry["data"] = b"".join(entry["blocks"].pop(name) for name in names)
        else:
            entry["data"] = body
        self.reply(201)

    def do_GET(self):
        if self.path.startswith(V1):
            return self.version_1(self.server.look_up)
        if self.path.startswith("/repos/"):
            return self.rest(lambda path, query: self.server.page(**query))
        if not (entry := self.signed_entry()):
            return self.reply(403)
        data = entry["data"]
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return self.reply(200, data)
        start = int(asked[1])
        part = data[start : int(asked[2] or len(data)) + 1]
        span = f"bytes {start}-{start + len(part) - 1}/{len(data)}"
        self.reply(206 if part else 416, part, Content_Range=span)

    def do_DELETE(self):
        self.rest(lambda path, query: self.server.delete(int(path.rsplit("/", 1)[1])))

    def rest(self, action):
        if self.headers["Authorization"] != f"Bearer {REST_TOKEN}":
            return self.reply(401)
        self.reply(200, action(*self.target()))


class CacheService(Server):
    def __init__(self, folder, version=2):
        super().__init__(folder, handler=ServiceHandler)
        self.entries = {}  # by key and version; in `saved` once they are finalized
        self.saved = []
        self.signatures = {}
        self.read_only = False
        self.variables = {
            "ACTIONS_RESULTS_URL": f"{self.url}/",
            "ACTIONS_RUNTIME_TOKEN": TOKEN,
            "ACTIONS_CACHE_SERVICE_V2": "true",
            "GITHUB_SERVER_URL": "http://stand-in.localhost",
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": "owner/name",
            "GITHUB_TOKEN": REST_TOKEN,
        }
        if version == 1:
            del self.variables["ACTIONS_RESULTS_URL"], self.variables["ACTIONS_CACHE_SERVICE_V2"]
            self.variables["ACTIONS_CACHE_URL"] = f"{self.url}{V1_ROOT}"

    def sign(self, entry):
        signature = f"secret{secrets.token_hex(8)}"
        self.signatures[signature] = entry
        return f"{self.url}/account/container/{entry['id']}?sig={signature}"

    def add(self, key, version, data):
        self.CreateCacheEntry(key, version)
        self.entries[key, version]["data"] = data
        self.FinalizeCacheEntryUpload(key, version, len(data))

    def CreateCacheEntry(self, key, version):
        assert len(key) <= 512 and "," not in key
        if self.read_only:
            return {"ok": False, "message": "cache write denied: the token is read-only"}
        if (key, version) in self.entries:
            return {"code": "already_exists", "msg": "cache entry with the same key exists"}
        entry = {"id": secrets.randbits(40), "key": key, "version": version, "blocks": {}}
        self.entries[key, version] = entry
        return {"ok": True, "signed_upload_url": self.sign(entry)}

    def FinalizeCacheEntryUpload(self, key, version, size_bytes):
        entry = self.entries[key, version]
        assert int(size_bytes) == len(entry["data"])
        entry["used"] = time.time()
        self.saved.append(entry)
        return {"ok": True, "entry_id": str(entry["id"])}

    def GetCacheEntryDownloadURL(self, key, version, restore_keys=()):
        ours = [entry for entry in reversed(self.saved) if entry["version"] == version]
        for wanted in [key, *restore_keys]:
            found = [entry for entry in ours if entry["key"].startswith(wanted)]
            for entry in sorted(found, key=lambda each: each["key"] != wanted):
                url, entry["used"] = self.sign(entry), time.time()
                return {"ok": True, "signed_download_url": url, "matched_key": entry["key"]}
        return {"ok": False}

    def look_up(self, resource, query, body):
        key, *restore_keys = query["keys"].split(",")
        found = self.GetCacheEntryDownloadURL(key, query["version"], restore_keys)
        if not found["ok"]:
            return 204, b""
        url = found["signed_download_url"]
        return 200, {"archiveLocation": url, "cacheKey": found["matched_key"]}

    def reservation(self, resource):
        (entry,) = (each for each in self.entries.values() if resource == f"caches/{each['id']}")
        return entry

    def reserve_or_commit(self, resource, query, body):
        question = json.loads(body)
        if resource == "caches":
            identity = question["key"], question["version"]
            answer = self.CreateCacheEntry(*identity)
            if answer.get("ok"):
                return 201, {"cacheId": self.entries[identity]["id"]}
            return (409, {"message": answer["msg"]}) if "code" in answer else (403, answer)
        entry = self.reservation(resource)
        entry["data"] = b""
        for offset, block in sorted(entry.pop("blocks").items()):
            assert offset == len(entry["data"])
            entry["data"] += block
        self.FinalizeCacheEntryUpload(entry["key"], entry["version"], question["size"])
        return 204, b""

    def page(self, per_page, page, sort, key=""):
        found = [entry for entry in reversed(self.saved) if entry["key"].startswith(key)]
        listed = [
            {name: entry[name] for name in ("id", "key", "version")}
            | {"size_in_bytes": len(entry["data"])}
            | {"last_accessed_at": time.strftime("%FT%TZ", time.gmtime(entry["used"]))}
            for entry in found[(int(page) - 1) * int(per_page) :][: int(per_page)]
        ]
        return {"total_count": len(found), "actions_caches": listed}

    def delete(self, number):
        (entry,) = (entry for entry in self.saved if entry["id"] == number)
        self.saved.remove(self.entries.pop((entry["key"], entry["version"])))
        return {}
