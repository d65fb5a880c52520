"""A stand-in for GitHub's cache service v2, its blob storage, and the REST calls for caches."""

import json
import re
import secrets
import time
import urllib.parse

from tests.support.server import Handler, Server

TOKEN = "runtime-secret"
REST_TOKEN = "rest-secret"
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

    def do_POST(self):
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
    def __init__(self, folder):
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

    def sign(self, entry):
        signature = f"secret{secrets.token_hex(8)}"
        self.signatures[signature] = entry
        return f"{self.url}/account/container/{entry['id']}?sig={signature}"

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

    def page(self, key, per_page, page, sort):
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
