"""A proxy before a real engine, which adds logins and faults.

    gateway.py ENGINE-PORT PORT TLS-PORT CERTIFICATES

The file "way" names the function below that handles each call, and "calls" lists their methods.
Each function takes the method's name, the engine's replies and the call's context.
"""

import hashlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from buildgrid._protos.build.bazel.remote.execution.v2 import remote_execution_pb2 as api
from buildgrid._protos.google.bytestream.bytestream_pb2 import ReadResponse
from buildgrid._protos.google.longrunning.operations_pb2 import Operation

ENGINE = grpc.insecure_channel(f"127.0.0.1:{sys.argv[1]}")
TOKEN = "Bearer right-token"


def well(method, replies, context):
    return replies()


def login(method, replies, context):
    given = dict(context.invocation_metadata())
    if given.get("authorization") != TOKEN or given.get("x-team") != "cuda":
        context.abort(grpc.StatusCode.UNAUTHENTICATED, f"\x1b[2J who is {given}?")
    return replies()


def silent(method, replies, context):
    while context.is_active():
        time.sleep(0.05)
    return []


def trickling(method, replies, context):
    """Each empty message is a part of the file, with no bytes."""
    while method == "Read" and context.is_active():
        yield b""
        time.sleep(0.05)
    yield from replies()


def never_scheduling(method, replies, context):
    return (silent if method == "Execute" else well)(method, replies, context)


def slow_worker(method, replies, context):
    for reply in replies():
        if method == "Execute" and Operation.FromString(reply).done:
            time.sleep(5)
        yield reply


def full(method, replies, context):
    if method in ("Write", "BatchUpdateBlobs", "Execute"):
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "no space left")
    return replies()


def hanging_up(method, replies, context):
    """Ends the stream as soon as it has named the operation, as a proxy with a time limit may."""
    for reply in replies():
        if method == "Execute":
            yield Operation(name=Operation.FromString(reply).name).SerializeToString()
            return
        yield reply


def corrupting(method, replies, context):
    for reply in replies():
        yield reply[:-1] + bytes([reply[-1] ^ 1]) if method == "Read" else reply


def endless(method, replies, context):
    for reply in replies():
        while method == "Read" and context.is_active():
            yield ReadResponse(data=b"x" * 99999).SerializeToString()
        yield reply


def babbling(method, replies, context):
    return [b"\xff" * 99] if method == "Execute" else replies()


def lying(change):
    """Makes a way that changes each result."""

    def way(method, replies, context):
        for reply in replies():
            operation = Operation.FromString(reply) if method == "Execute" else Operation()
            response = api.ExecuteResponse()
            if operation.done and operation.response.Unpack(response):
                change(operation, response.result)
                operation.response.Pack(response)
                reply = operation.SerializeToString()
            yield reply

    return way


@lying
def failing(operation, result):
    result.exit_code, result.stderr_raw = 1, b"error: the worker dislikes this code"


@lying
def killed(operation, result):
    result.exit_code = 137


@lying
def forgetting(operation, result):
    del result.output_files[-1]


@lying
def swapping(operation, result):
    first, last = result.output_files[0], result.output_files[-1]
    first.path, last.path = last.path, first.path


@lying
def emptying(operation, result):
    result.output_files[0].digest.CopyFrom(api.Digest(hash=hashlib.sha256().hexdigest()))


@lying
def confusing(operation, result):
    operation.metadata.Pack(api.ExecuteOperationMetadata(action_digest={"hash": "0" * 64}))


class Handler(grpc.GenericRpcHandler):
    def service(self, details):
        method = details.method.rpartition("/")[2]
        with open("calls", "a") as calls:
            print(method, file=calls)

        def handle(requests, context):
            way = globals()[Path("way").read_text()]
            # libcurl 7.88 loses the status of a call that ends before its request does.
            requests = iter(list(requests))
            try:
                yield from way(method, lambda: forward(details.method, requests), context)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(handle)


def forward(method, requests):
    return ENGINE.stream_stream(method)(requests, wait_for_ready=True, timeout=120)


def main():
    pems = {path.name: path.read_bytes() for path in Path(sys.argv[4]).rglob("*.*")}
    keys = [(pems["server.key"], pems["server.pem"])]
    credentials = grpc.ssl_server_credentials(keys, pems["client.pem"], require_client_auth=True)
    server = grpc.server(ThreadPoolExecutor(32), [Handler()])
    server.add_insecure_port(f"127.0.0.1:{sys.argv[2]}")
    server.add_secure_port(f"127.0.0.1:{sys.argv[3]}", credentials)
    server.start()
    server.wait_for_termination()


main()
