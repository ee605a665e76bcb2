"""SIGTERM, and the supervisor of several workers."""

import asyncio
import copy
import os
import signal
import socket
from urllib.parse import urlsplit

import psutil
import pytest

from tests import stores
from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import Gateway
from tests.faults.books import Books, via, workers_of
from tests.servers import LEGACY
from tests.servers.scripted import META

needs_cluster = pytest.mark.skipif(not stores.CLUSTER, reason="needs DOORWARD_TEST_CLUSTER=1")


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway"), jobs=False) as own:
        yield own


@pytest.fixture
def another(gateway):
    """Starts one more `serve` of the cluster."""
    started = []

    def start(workers=1):
        started.append(second := copy.copy(gateway))
        second.workers = workers
        second.start()
        return second

    yield start
    for second in started:
        if second.exit_code is None:
            second.stop()


async def begin_to_stop(gateway):
    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", urlsplit(gateway.url).port))

    os.kill(gateway.pid, signal.SIGTERM)
    await eventually(refuses)


async def drains(stopping, taker, owner, tenant, scripted):
    """With a read, a write, a held call and a listener that `taker` took and `owner` serves."""
    server = tenant.add_server("main", scripted("stdio"), isolation="shared")
    books, agent = Books(tenant, server), tenant.add_agent()
    n = await books.approved_write(via(owner, agent), gate="open")
    patient = via(taker, tenant.add_agent("patient", approval={"hold_seconds": 600}))
    agent = via(taker, agent)
    running = asyncio.gather(
        books.call(agent, "write", n, gate="open"), books.call(agent, "read", gate="open")
    )
    held = asyncio.create_task(books.call(patient, "write"))
    await tenant.pending()
    await eventually(lambda: len(server.calls()) == 2)
    async with agent.listening() as (_, heard):
        await begin_to_stop(stopping)
        assert await held == "CONFIRMATION_REQUIRED"
        assert "result" in await heard()
    assert not running.done()
    server.open_gate("open")
    assert await running == [None, None]
    await eventually(lambda: stopping.exit_code is not None)
    assert stopping.exit_code == 0
    await books.compare()


async def test_sigterm_lets_calls_finish_and_exits_0(gateway, tenant, scripted):
    try:
        await drains(gateway, gateway, gateway, tenant, scripted)
    finally:
        gateway.stop()
        gateway.start()


async def test_it_does_not_stay_for_the_retry_of_a_call_that_has_ended(gateway, tenant, scripted):
    server = tenant.add_server("main", scripted("sse", LEGACY))
    can_answer = {f"{META}clientCapabilities": {"elicitation": {"form": {}}}}
    asking = {"ask": "Which?", "give_up_at": "later"}
    answer = await tenant.add_agent().call("read", asking, can_answer)
    assert answer.result["resultType"] == "input_required"
    server.open_gate("later")
    await eventually(tenant.endings)
    try:
        await begin_to_stop(gateway)
        await eventually(lambda: gateway.exit_code is not None)
        assert "graceful shutdown exceeded" not in gateway.log()
    finally:
        gateway.stop()
        gateway.start()


@needs_cluster
async def test_a_worker_drains_the_calls_that_it_handed_over(gateway, another, tenant, scripted):
    second = another()
    await drains(second, second, gateway, tenant, scripted)


@needs_cluster
async def test_a_worker_drains_the_calls_that_it_was_handed(gateway, another, tenant, scripted):
    second = another()
    await drains(second, gateway, second, tenant, scripted)


@needs_cluster
async def test_a_supervisor_drains_all_its_workers(another, tenant, scripted):
    several = another(workers=2)
    workers = workers_of(several)
    assert len(workers) == 2
    await drains(several, several, several, tenant, scripted)
    assert not any(worker.is_running() for worker in workers)


@needs_cluster
async def test_workers_do_not_outlive_their_supervisor(another):
    several = another(workers=2)
    workers = workers_of(several)
    os.kill(several.pid, signal.SIGKILL)

    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await eventually(lambda: all(map(ended, workers)))


@pytest.mark.parametrize("workers", ["0", "999", *["2"] * (not stores.CLUSTER)])
def test_a_number_of_workers_that_cannot_run_is_refused(gateway, workers):
    refused = gateway.attempt("serve", "--port", "0", "--workers", workers)
    assert refused.code == 2
    assert "worker" in refused.err
