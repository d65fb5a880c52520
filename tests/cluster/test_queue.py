"""BuildGrid, which has a queue and several workers."""

import signal

import pytest

from tests.cluster.engines import BuildGrid
from tests.compile.project import TWO_TARGETS
from tests.support.program import finish, wait_until


@pytest.fixture(scope="module")
def running_grid():
    with BuildGrid(worker_timeout=5) as grid:
        yield grid


@pytest.fixture
def grid(running_grid, client):
    """It has no worker at first."""
    client.cudaenv.env["CUDAENV_COMPILE_CLUSTER"] = running_grid.address
    yield running_grid
    for worker in running_grid.workers:
        running_grid.kill(worker)


def events(folder):
    return (folder / "events").read_text().split() if (folder / "events").exists() else []


def holding_worker(grid):
    worker, folder = grid.add_worker()
    (folder / "hold").touch()
    return worker, folder


def test_a_step_that_no_worker_takes_comes_back(client, grid):
    assert client.build(*client.new_source(), CUDAENV_STALL_TIMEOUT="3") == []
    assert len(client.notices) == 1 and "no worker has become free" in client.notices[0]


def test_a_property_that_the_cluster_lacks(client, grid):
    assert client.build(*client.new_source(), CUDAENV_COMPILE_CLUSTER_PROPERTIES="Pool=x") == []
    assert len(client.notices) == 1 and "Pool" in client.notices[0]


def test_several_workers_share_the_steps(client, grid):
    folders = [grid.add_worker()[1] for _ in range(2)]
    properties = {"CUDAENV_COMPILE_CLUSTER_PROPERTIES": "OSFamily=linux, ISA=x86-64"}
    there = client.build(*client.new_source(), *TWO_TARGETS, **properties)
    assert there == ["cicc", "cicc", "ptxas", "ptxas"] and not client.notices
    assert all("done" in events(folder) for folder in folders)


def test_ctrl_c_cancels_the_workers_action(client, grid):
    _, folder = holding_worker(grid)
    process = client.start(*client.new_source())
    wait_until(lambda: events(folder))
    process.send_signal(signal.SIGINT)
    assert "notice" not in finish(process, -signal.SIGINT).stderr
    wait_until(lambda: "cancelled" in events(folder))


def test_another_worker_takes_over_from_one_that_is_killed(client, grid):
    worker, folder = holding_worker(grid)
    arguments = client.new_source()
    process = client.start(*arguments)
    wait_until(lambda: events(folder))
    grid.kill(worker)
    _, other = grid.add_worker()
    assert not finish(process).stderr and client.outcome() == "miss"
    assert events(other).count("done") == 2 and client.check(*arguments) in ("direct", "tokens")
