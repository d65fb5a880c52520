"""Real servers on loopback."""

import contextlib
import json
import os
import re
import socket
import subprocess
import urllib.request

from tests.support.program import wait_until
from tests.support.real import conda_package
from tests.support.server import make_certificate

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
NGINX = """
load_module /usr/lib/nginx/modules/ngx_http_dav_ext_module.so;
daemon off; master_process off; pid nginx.pid; {user}
events {{}}
http {{
    access_log off; client_max_body_size 0;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{plain}; listen 127.0.0.1:{tls} ssl;
        ssl_certificate server.pem; ssl_certificate_key server.key;
        root {folder}/root;
        location /dav/ {{
            dav_methods PUT DELETE MKCOL; dav_ext_methods PROPFIND;
            auth_basic cache; auth_basic_user_file users;
        }}
        # As a repository manager without WebDAV: folders appear by themselves, and nothing lists.
        location /raw/ {{
            if ($http_authorization != "Bearer web-secret") {{ return 401; }}
            dav_methods PUT DELETE; create_full_put_path on;
        }}
        # As Nexus, which answers the methods that it lacks with a 500.
        location /nexus/ {{
            if ($request_method ~ "PROPFIND|MKCOL") {{ return 500; }}
            dav_methods PUT DELETE; create_full_put_path on;
        }}
        location /static/ {{ alias {folder}/root/; }}
    }}
}}
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def answers(url, **request):
    try:
        DIRECT.open(urllib.request.Request(url, **request), timeout=10).close()
    except OSError as error:
        return getattr(error, "code", 500) < 500
    return True


@contextlib.contextmanager
def running(command, folder, ready, **variables):
    with open(folder / "log", "w") as log:
        process = subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, env={"HOME": folder, **variables}
        )
    try:
        wait_until(lambda: process.poll() is not None or ready())
        assert process.poll() is None, (folder / "log").read_text()
        yield
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def nginx(folder):
    """Yields its two addresses. The files are in `folder`/root, the certificate in server.pem."""
    plain, tls = free_ports(2)
    for name in ("dav", "raw"):
        (folder / "root" / name).mkdir(parents=True)
    make_certificate(folder)
    (folder / "users").write_text("builder:{PLAIN}web-secret@/\n")
    user = "user root;" if os.geteuid() == 0 else ""
    (folder / "nginx.conf").write_text(NGINX.format(folder=folder, plain=plain, tls=tls, user=user))
    command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with running(command, folder, lambda: answers(f"http://127.0.0.1:{plain}/")):
        yield f"http://127.0.0.1:{plain}", f"https://127.0.0.1:{tls}"


@contextlib.contextmanager
def seaweedfs(folder):
    """Yields the variables for its S3, and the address below which its buckets are plain files.
    Anyone may read the bucket "public"."""
    services = [
        f"{name}.port{kind}"
        for name in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(services, free_ports(8)))
    key = {"accessKey": "s3-secret-id", "secretKey": "s3-secret"}
    identities = [
        {"name": "builder", "credentials": [key], "actions": ["Admin", "Read", "List", "Write"]},
        {"name": "anonymous", "actions": ["Read:public", "List:public"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    command = [conda_package("seaweedfs") / "bin/weed", "server", f"-dir={folder}", "-s3"]
    command += "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3.port.iceberg=0".split()
    command += "-master.volumeSizeLimitMB=1024 -volume.max=64 -s3.config=s3.json".split()
    command += [f"-{name}={port}" for name, port in ports.items()]
    files, endpoint = (
        f"http://127.0.0.1:{ports['filer.port']}/buckets",
        f"http://127.0.0.1:{ports['s3.port']}",
    )

    def ready():
        made = (
            answers(f"{files}/{name}/first", method="PUT", data=b"1")
            for name in ("private", "public")
        )
        return all(made) and answers(f"{endpoint}/public/first")

    with running(command, folder, ready):
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": key["accessKey"],
            "AWS_SECRET_ACCESS_KEY": key["secretKey"],
        }, files


@contextlib.contextmanager
def minio(folder, issuer, audience):
    """Yields the variables for its S3 and its root user, and the role that the issuer's tokens may
    assume. It has the bucket "private". Its update check and its web console are off."""
    (port,) = free_ports(1)
    endpoint = f"http://127.0.0.1:{port}"
    (folder / "data/private").mkdir(parents=True)
    command = [conda_package("minio-server") / "bin/minio", "server", "data"]
    command += ["--address", f"127.0.0.1:{port}"]
    settings = {
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_ROOT_USER": "s3-secret-id",
        "MINIO_ROOT_PASSWORD": "s3-secret",
        "MINIO_IDENTITY_OPENID_CONFIG_URL": f"{issuer}/.well-known/openid-configuration",
        "MINIO_IDENTITY_OPENID_CLIENT_ID": audience,
        "MINIO_IDENTITY_OPENID_ROLE_POLICY": "readwrite",
    }

    def role():
        return re.search(r"arn:minio:iam:\S+", (folder / "log").read_text())

    def ready():
        return role() and answers(f"{endpoint}/minio/health/cluster")

    with running(command, folder, ready, **settings):
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": settings["MINIO_ROOT_USER"],
            "AWS_SECRET_ACCESS_KEY": settings["MINIO_ROOT_PASSWORD"],
        }, role()[0]
