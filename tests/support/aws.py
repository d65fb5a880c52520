"""Stand-ins for what hands out AWS credentials: an OIDC issuer such as GitHub's, a container's
agent, and the instance metadata service. The keys themselves come from a real MinIO."""

import base64
import json
import re
import subprocess
import time
import urllib.parse

from tests.support.daemons import DIRECT
from tests.support.server import Handler, Server, make_certificate

AUDIENCE = "sts.amazonaws.com"
ROLES = "/latest/meta-data/iam/security-credentials/"


def encoded(data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def openssl(*arguments, data=None):
    command = ["openssl", *arguments]
    return subprocess.run(command, input=data, check=True, capture_output=True).stdout


class IdentityHandler(Handler):
    def answer(self):
        server, target = self.server, urllib.parse.urlsplit(self.path)
        server.requests.append((f"{self.command} {self.path}", self.headers))
        audience = dict(urllib.parse.parse_qsl(target.query)).get("audience")
        session = "X-aws-ec2-metadata-token", "session-secret"
        header, needed, make_body = {
            "GET /.well-known/openid-configuration": ("", None, server.discovery),
            "GET /jwks": ("", None, server.public_keys),
            "GET /github": (
                "Authorization",
                "Bearer runner-secret",
                lambda: {"value": server.token(audience)},
            ),
            "GET /container": ("Authorization", "agent-secret", server.keys),
            "PUT /latest/api/token": (f"{session[0]}-ttl-seconds", "300", lambda: session[1]),
            f"GET {ROLES}": (*session, lambda: "builder"),
            f"GET {ROLES}builder": (*session, server.keys),
        }.get(f"{self.command} {target.path}", (None, None, None))
        if not make_body or self.headers[header] != needed:
            return self.head(401 if make_body else 404, 0)
        body = make_body()
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.head(200, len(body))
        self.wfile.write(body)

    do_GET = do_PUT = answer


class Identities(Server):
    """`sts` is MinIO's address and `role` its role, which the caller sets once MinIO runs."""

    def __init__(self, folder):
        super().__init__(folder, handler=IdentityHandler)
        self.key = make_certificate(folder).with_suffix(".key")
        self.sts = self.role = None

    def discovery(self):
        return {"issuer": self.url, "jwks_uri": f"{self.url}/jwks"}

    def public_keys(self):
        modulus = openssl("rsa", "-in", self.key, "-noout", "-modulus").decode().split("=")[1]
        key = {"kty": "RSA", "kid": "1", "alg": "RS256", "e": "AQAB"}
        return {"keys": [key | {"n": encoded(bytes.fromhex(modulus.strip()))}]}

    def token(self, audience=AUDIENCE):
        claims = {"iss": self.url, "sub": "job", "aud": audience, "exp": int(time.time()) + 3600}
        text = f"{encoded({'alg': 'RS256', 'kid': '1', 'typ': 'JWT'})}.{encoded(claims)}"
        signature = openssl("dgst", "-sha256", "-sign", self.key, data=text.encode())
        return f"{text}.{encoded(signature)}"

    def keys(self):
        """New temporary keys, in the form that both agents use."""
        form = {"Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15"}
        form |= {"RoleArn": self.role, "WebIdentityToken": self.token()}
        with DIRECT.open(self.sts, urllib.parse.urlencode(form).encode()) as response:
            keys = dict(re.findall(r"<(\w+)>([^<]+)</", response.read().decode()))
        wanted = {name: keys[name] for name in ("AccessKeyId", "SecretAccessKey", "Expiration")}
        return wanted | {"Token": keys["SessionToken"]}
