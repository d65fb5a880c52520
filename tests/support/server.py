"""A file server on loopback that can misbehave."""

import re
import ssl
import subprocess
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def head(self, status, size, **headers):
        self.send_response(status)
        self.send_header("Content-Length", str(size))
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        name = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path)
        fault = self.server.next_fault(name)
        file = self.server.folder / name.lstrip("/")
        if isinstance(fault, tuple):
            self.head(fault[0], 0, **fault[1])
        elif isinstance(fault, int):
            self.head(fault, 0)
        elif file.is_dir():
            page = "".join(f"<a href='{f.name}'>{f.name}</a>\n" for f in file.iterdir()).encode()
            self.head(200, len(page), Content_Type="text/html")
            self.wfile.write(page)
        elif file.is_file():
            self.send_file(file, fault)
        else:
            self.head(404, 0)

    def send_file(self, file, fault):
        size, start = file.stat().st_size, 0
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        if asked and fault != "ignore-range":
            start = int(asked[1])
            self.head(206, size - start, Content_Range=f"bytes {start}-{size - 1}/{size}")
        else:
            self.head(200, size)
        self.close_connection = fault in ("cut", "stall")
        with file.open("rb") as stream:
            self.connection.sendfile(stream, start, (size - start) // (1 + self.close_connection))
        if fault == "stall":
            self.server.stopping.wait(60)


class Server(ThreadingHTTPServer):
    """`faults` maps part of a path to what happens to its next requests: "cut", "stall",
    "ignore-range", a status, or a status with headers."""

    request_queue_size = 128

    def __init__(self, folder, certificate=None, handler=Handler):
        super().__init__(("127.0.0.1", 0), handler)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.requests = []
        self.faults = {}
        self.lock = threading.Lock()
        self.stopping = threading.Event()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def next_fault(self, path):
        return next((f.pop(0) for part, f in self.faults.items() if part in path and f), None)

    def asked(self, part):
        return [headers for path, headers in self.requests if part in path]

    def handle_error(self, request, address):
        """Clients hang up on purpose in these tests."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.stopping.set()
        self.shutdown()
        self.server_close()


def make_certificate(folder):
    certificate = folder / "server.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1".split()
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate]
    command += ["-keyout", certificate.with_suffix(".key")]
    subprocess.run(command, check=True, capture_output=True)
    return certificate
