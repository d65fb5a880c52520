"""An HTTP proxy to loopback that delays, counts and breaks what passes."""

import http.client
import time
import urllib.parse

from tests.support.server import Handler, Server

BLOCK = 1 << 20
HOP_BY_HOP = ("connection", "proxy-connection", "expect", "transfer-encoding", "keep-alive")


def blocks(stream, size):
    while size > 0 and (block := stream.read(min(size, BLOCK))):
        size -= len(block)
        yield block


class ProxyHandler(Handler):
    def version_string(self):
        return self.server.product

    def relay(self):
        target = urllib.parse.urlsplit(self.path)
        assert target.hostname == "127.0.0.1"
        self.server.requests.append((f"{self.command} {self.path}", self.headers))
        fault = self.server.next_fault(f"{self.command} {self.path} {self.headers['Range']}")
        body = blocks(self.rfile, int(self.headers.get("Content-Length", 0)))
        time.sleep(self.server.delay)
        if callable(fault):
            fault = fault()
        if isinstance(fault, (int, tuple)):
            status, headers, text = (
                (*fault, b"")[:3] if isinstance(fault, tuple) else (fault, {}, b"")
            )
            sum(map(len, body))
            self.head(status, len(text), **headers)
            return self.wfile.write(text)
        dropped = (
            *HOP_BY_HOP,
            *(["range"] if fault == "ignore-range" else []),
            *self.server.dropped,
        )
        headers = {k: v for k, v in self.headers.items() if k.lower() not in dropped}
        upstream = http.client.HTTPConnection(target.netloc)
        path = self.path.split(target.netloc, 1)[1]
        upstream.request(self.command, path, body if "Content-Length" in headers else None, headers)
        self.answer(upstream.getresponse(), fault)
        upstream.close()

    def answer(self, response, fault):
        whole = response.read() if response.length is None else None
        size = len(whole) if whole is not None else response.length
        own = (*HOP_BY_HOP, "content-length", "date", "server")
        self.head(
            response.status,
            size,
            **{k: v for k, v in response.getheaders() if k.lower() not in own},
        )
        self.close_connection = fault in ("cut", "stall")
        sent = size // (1 + self.close_connection)
        for block in blocks(response, sent) if whole is None else [whole[:sent]]:
            self.wfile.write(block)
        if fault == "stall":
            self.server.stopping.wait(60)

    do_GET = do_PUT = do_PATCH = do_POST = do_DELETE = do_PROPFIND = do_MKCOL = relay


class Proxy(Server):
    """`faults` goes by part of "METHOD URL RANGE", and a fault may be a function that returns one.
    A status with headers may have a body as its third part.
    `dropped` names request headers that the server is not to see. `product` is the Server header
    of the replies."""

    def __init__(self, folder, delay=0):
        super().__init__(folder, handler=ProxyHandler)
        self.delay = delay
        self.dropped = []
        self.product = "proxy"

    def uploaded(self):
        uploads = self.asked("PUT ") + self.asked("PATCH ")
        return sum(int(headers.get("Content-Length", 0)) for headers in uploads)
