"""A worker for BuildGrid, whose makers package none. It hands each lease to their buildbox-run.

    worker.py FOLDER PORT RUNNER [OPTION...]

An action waits before it starts while FOLDER has a file named "hold".
"""

import subprocess
import sys
import time
from pathlib import Path

import grpc
from buildgrid._protos.build.bazel.remote.execution.v2.remote_execution_pb2 import ActionResult
from buildgrid._protos.google.devtools.remoteworkers.v1test2 import bots_pb2, bots_pb2_grpc

FOLDER, ADDRESS, RUNNER = Path(sys.argv[1]), f"127.0.0.1:{sys.argv[2]}", sys.argv[3:]
BOTS = bots_pb2_grpc.BotsStub(grpc.insecure_channel(ADDRESS))
PROPERTIES = [{"key": "OSFamily", "value": "linux"}, {"key": "ISA", "value": "x86-64"}]


def note(event):
    with (FOLDER / "events").open("a") as events:
        print(event, file=events)


def update(session):
    """An idle worker's call waits for a lease until three seconds before its deadline."""
    request = bots_pb2.UpdateBotSessionRequest(name=session.name, bot_session=session)
    return BOTS.UpdateBotSession(request, timeout=3 if session.leases else 5)


def start(lease):
    action, result = FOLDER / "action", FOLDER / "result"
    action.write_bytes(lease.payload.value)
    options = [f"--action={action}", f"--action-result={result}", f"--workspace-path={FOLDER}"]
    options += [f"--remote=http://{ADDRESS}", "--instance=team", "--disable-localcas"]
    return subprocess.Popen([*RUNNER, *options, "--log-level=error"])


def serve(session):
    """Sees the session's lease through, and returns the session as it is then."""
    taken, runner = session.leases[0].id, None
    session.leases[0].state = bots_pb2.ACTIVE
    note("taken")
    while not runner or runner.poll() is None:
        session = update(session)
        if [(each.id, each.state) for each in session.leases] != [(taken, bots_pb2.ACTIVE)]:
            note("cancelled")
            if runner:
                runner.terminate()
                runner.wait()
            return session
        if not runner and not (FOLDER / "hold").exists():
            runner = start(session.leases[0])
        time.sleep(0.3)
    lease = session.leases[0]
    lease.state = bots_pb2.COMPLETED
    lease.status.code = grpc.StatusCode.INTERNAL.value[0] if runner.returncode else 0
    if not runner.returncode:
        lease.result.Pack(ActionResult.FromString((FOLDER / "result").read_bytes()))
    note("done")
    return update(session)


def main():
    worker = {"devices": [{"properties": PROPERTIES}]}
    session = bots_pb2.BotSession(bot_id=FOLDER.name, status=bots_pb2.OK, worker=worker)
    request = bots_pb2.CreateBotSessionRequest(parent="team", bot_session=session)
    session = BOTS.CreateBotSession(request, timeout=3, wait_for_ready=True)
    (FOLDER / "ready").touch()
    while True:
        is_new = session.leases and session.leases[0].state <= bots_pb2.ACTIVE
        try:
            session = serve(session) if is_new else update(session)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                raise


main()
