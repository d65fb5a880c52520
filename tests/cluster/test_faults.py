"""No fault of a cluster costs more than a bounded wait and one notice. Logins are here too."""

import json
import re
import signal

import pytest

from tests.cluster import engines
from tests.cluster.engines import BuildBox
from tests.compile.project import TWO_TARGETS
from tests.compile.toolkits import toolkit
from tests.support.daemons import free_ports
from tests.support.program import finish, wait_until

BOTH = ["cicc", "ptxas"]
HEADERS = "\ufeffAuthorization: Bearer {}\r\n\r\nx-team=cuda\r\n"
IMPATIENT = {"CUDAENV_STALL_TIMEOUT": "2"}
FAULTS = {
    "silent": "too slow",
    "trickling": "too slow",
    "never_scheduling": "no worker has become free",
    "full": "RESOURCE_EXHAUSTED: no space left",
    "corrupting": "does not match its digest",
    "endless": "longer than it said",
    "babbling": "malformed",
    "failing": "status 1 on a worker",
    "killed": "status 137 on a worker",
    "forgetting": "lacks",
    "swapping": "something else",
    "emptying": "something else",
    "confusing": "another action",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_one_notice(client, gateway, fault):
    waits = fault in ("silent", "trickling", "never_scheduling")
    if waits:
        client.build(*client.new_source())
    gateway.behave(fault)
    assert client.build(*client.new_source(), **IMPATIENT if waits else {}) == []
    assert len(client.notices) == 1 and FAULTS[fault] in client.notices[0], client.said


def test_a_dead_cluster_is_paused_for_all_compiles_until_a_setting_changes(client, gateway):
    gateway.behave("full")
    compiles = []
    for name in "abc":
        client.write({f"{name}.cu": f"__global__ void {name}() {{}}\n"})
        compiles.append(client.start("-c", f"{name}.cu", *TWO_TARGETS))
    assert "".join(finish(each).stderr for each in compiles).count("notice: ") == 1
    gateway.behave("well")
    assert client.build(*client.new_source()) == [] and not client.notices + gateway.calls()
    assert "Keeping cicc here: the cluster is paused" in client.said
    assert client.stats["steps_run"]["fallbacks"] == 2
    assert client.build(*client.new_source(), CUDAENV_COMPILE_CLUSTER_HEADERS="a: b") == BOTH


def test_nothing_listens(client):
    address = f"grpc://127.0.0.1:{free_ports(1)[0]}"
    assert client.build(*client.new_source(), CUDAENV_COMPILE_CLUSTER=address) == []
    assert len(client.notices) == 1 and address in client.notices[0]
    finish(client.start(*client.new_source(), CUDAENV_COMPILE_CLUSTER=address))
    assert re.search(r"^Fallbacks +2 ", client.cudaenv("cache", "stats").stdout, re.M)


def test_a_web_server_is_no_cluster(client, server):
    address = server.url.replace("http", "grpc")
    assert client.build(*client.new_source(), CUDAENV_COMPILE_CLUSTER=address) == []
    assert len(client.notices) == 1


def test_a_long_step_is_no_fault_though_the_server_tells_no_stage(client, gateway):
    client.build(*client.new_source())
    gateway.behave("slow_worker")
    assert client.build(*client.new_source(), "-lineinfo", **IMPATIENT) == ["ptxas"]
    assert "GetCapabilities" in gateway.calls() and not client.notices


def test_a_stream_that_ends_early_is_taken_up_again(client, gateway):
    gateway.behave("hanging_up")
    assert client.build(*client.new_source()) == BOTH and not client.notices
    assert "WaitExecution" in gateway.calls()


@pytest.mark.parametrize("fate", ["restarted", "frozen"])
def test_an_engine_that_fails_during_a_step(client, fate):
    """The runner is held back, so that the action is under way for as long as the test likes."""
    with BuildBox(workers=1) as engine:
        started = engine.folder / "started"
        (engine.folder / "bwrap").write_text(
            f'#!/bin/sh\ncase "$*" in *./cicc*) touch {started}; exec sleep 60;; esac\n'
        )
        (engine.folder / "bwrap").chmod(0o755)
        client.cudaenv.env["CUDAENV_COMPILE_CLUSTER"] = engine.address
        arguments = client.new_source()
        process = client.start(*arguments, CUDAENV_STALL_TIMEOUT="3")
        wait_until(started.exists)
        (engine.folder / "bwrap").unlink()
        if fate == "frozen":
            engine.server.send_signal(signal.SIGSTOP)
        else:
            engine.kill(engine.server)
            engine.prepare_runner()
            engine.start_afresh()
        assert finish(process).stderr.count("notice: ") == 1 and client.outcome() == "miss"
        assert client.check(*arguments) in ("direct", "tokens")


def test_tls_with_a_client_certificate_and_a_token(client, gateway, certificates):
    gateway.behave("login")
    settings = {
        "CUDAENV_COMPILE_CLUSTER": gateway.secure_address,
        "CUDAENV_COMPILE_CLUSTER_HEADERS": HEADERS.format("right-token"),
        "CUDAENV_COMPILE_CLUSTER_CA": certificates / "server.pem",
        "CUDAENV_COMPILE_CLUSTER_CERT": certificates / "client.pem",
        "CUDAENV_COMPILE_CLUSTER_KEY": certificates / "client.key",
    }
    assert client.build(*client.new_source(), **settings) == BOTH and not client.notices
    gateway.behave("login")
    for left_out in (["CA"], ["CERT", "KEY"]):
        fewer = settings | {f"CUDAENV_COMPILE_CLUSTER_{name}": None for name in left_out}
        assert client.build(*client.new_source(), **fewer) == [] and len(client.notices) == 1
    assert not gateway.calls()


def test_a_token_that_the_server_repeats_reaches_no_log_and_no_file(client, gateway):
    gateway.behave("login")
    headers = {"CUDAENV_COMPILE_CLUSTER_HEADERS": HEADERS.format("wrong-token")}
    assert client.build(*client.new_source(), **headers) == []
    assert "UNAUTHENTICATED" in client.said and "who is" in client.said
    assert "wrong-token" not in client.said and "\x1b" not in client.said
    files = [path for path in client.cudaenv.folder.rglob("*") if path.is_file()]
    assert not any(b"wrong-token" in bytes(path) + path.read_bytes() for path in files)


@pytest.mark.parametrize(
    "name, value",
    [
        ("", "127.0.0.1:1"),
        ("", "https://127.0.0.1:1"),
        ("", "grpc://user:secret@127.0.0.1:1"),
        ("", "grpc://127.0.0.1:1/a?token=secret"),
        ("_HEADERS", "Bearer secret"),
        ("_PROPERTIES", "secret"),
        ("_KEY", "-----BEGIN PRIVATE KEY----- secret"),
        ("_USE", "secret"),
    ],
)
def test_a_wrong_setting_is_named_and_not_quoted(client, name, value):
    name = f"CUDAENV_COMPILE_CLUSTER{name}"
    settings = {"CUDAENV_COMPILE_CLUSTER": "grpc://127.0.0.1:1", name: value}
    said = finish(client.start(*client.new_source(), **settings), 2).stderr
    assert name in said and "secret" not in said and "***" not in said
    assert "a token" not in said or "secret" in value


def test_doctor_proves_the_cluster(client, gateway):
    def finding(**variables):
        home = {"CUDAENV_HOME": toolkit("12.2").parents[2]}
        ran = client.cudaenv("--json", "doctor", "12.2", status=None, **home, **variables)
        return [each for each in json.loads(ran.stdout)["findings"] if each["check"] == "cluster"]

    assert finding()[0]["status"] == "ok" and "Execute" in gateway.calls()
    gateway.behave("login")
    assert "CUDAENV_COMPILE_CLUSTER_HEADERS" in finding()[0]["cure"]
    assert not finding(CUDAENV_COMPILE_CLUSTER=None)


def test_doctor_knows_a_sandbox_without_libraries(client, monkeypatch):
    monkeypatch.setattr(engines, "LIBRARIES", ["--ro-bind-mount=/nonexistent:/lib"])
    with engines.BuildBox(workers=1) as engine:
        if not engine.is_sandboxed:
            pytest.skip("bubblewrap cannot run here")
        settings = {"CUDAENV_COMPILE_CLUSTER": engine.address}
        settings["CUDAENV_HOME"] = toolkit("12.2").parents[2]
        assert "--ro-bind-mount" in client.cudaenv("doctor", "12.2", status=1, **settings).stdout
