"""A store or a server that fails and comes back, under workers that keep running."""

import asyncio
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from tests import stores
from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import Gateway
from tests.faults.books import Books, via

STORE_SECONDS = 2
DEADLINE_SECONDS = 15
"""Only tells a refusal from a hang. A call waits for a store a few times at most."""
GROWTH_BYTES = 64 * 1024 * 1024


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with ExitStack() as stack:
        postgres = stack.enter_context(stores.Postgres()) if stores.CLUSTER else None
        limits = {"store_seconds": STORE_SECONDS, "lease_seconds": 3, "silence_seconds": 10}
        folder = tmp_path_factory.mktemp("gateway")
        yield stack.enter_context(Gateway(folder, postgres=postgres, jobs=False, **limits))


async def recovered(books, agent):
    async def serves():
        return await books.call(agent, "read") is None

    await eventually(serves)


@pytest.mark.promise(2, 3, 4)
@pytest.mark.parametrize("fault", ["stopped", "frozen"])
@pytest.mark.parametrize("store", ["postgres", "redis"])
async def test_calls_are_refused_while_a_store_is_away_and_served_once_it_is_back(
    gateway, twin, tenant, scripted, store, fault
):
    server = tenant.add_server("main", scripted("stdio"))
    agent = tenant.add_agent(rate_limits={"tools": "*", "calls": 10_000, "seconds": 60})
    agents, books = [agent, via(twin, agent)], Books(tenant, server)
    running, later = [await books.approved_write(agent, gate="open") for _ in range(2)]
    handed_over = asyncio.create_task(books.call(agents[1], "write", running, gate="open"))
    await eventually(server.calls)
    memory = psutil.Process(gateway.pid).memory_info().rss

    with getattr(getattr(gateway, store), fault)():
        server.open_gate("open")
        async with asyncio.timeout(DEADLINE_SECONDS):
            assert await handed_over == "OUTCOME_UNKNOWN"
        async with asyncio.timeout(DEADLINE_SECONDS):
            reads = [books.call(caller, "read", text="word " * 2000) for caller in agents * 50]
            codes = await asyncio.gather(books.call(agent, "write", later, gate="open"), *reads)
        assert set(codes) == {"GATEWAY_UNAVAILABLE"}
        assert psutil.Process(gateway.pid).memory_info().rss < memory + GROWTH_BYTES
    assert books.executed()[later] == 0

    for caller in reversed(agents):
        await recovered(books, caller)
    assert await books.call(agents[1], "write", later, gate="open") is None
    await books.compare()
    assert len({call["pid"] for call in server.received("tools/call")}) == 1, "the lease moved"


@stores.only_cluster
async def test_a_new_lease_is_waited_for_when_redis_comes_back_empty(gateway, tenant, scripted):
    """Workers have longer to take back their leases than this gateway's STORE_SECONDS."""
    books = Books(tenant, tenant.add_server("main", scripted("stdio")))
    agent = tenant.add_agent()
    with gateway.redis.stopped():
        assert await books.call(agent, "read") == "GATEWAY_UNAVAILABLE"
    assert await books.call(agent, "read") is None


@pytest.mark.promise(3)
async def test_a_hung_server_fails_its_own_calls_and_no_others(tenant, scripted, server):
    local = tenant.add_server("local", scripted("stdio"))
    books, agent = Books(tenant, server, local), tenant.add_agent()
    agents = [agent, agent.at("/mcp/local")]
    writes = [(caller, await books.approved_write(caller, gate="never")) for caller in agents]
    hung = asyncio.gather(
        *(books.call(caller, "write", n, gate="never") for caller, n in writes),
        *(books.call(caller, "read", gate="never") for caller in agents),
    )
    await eventually(lambda: len(books.executed()) == 4)
    assert [await books.call(caller, "read") for caller in agents] == [None, None]
    assert await hung == ["OUTCOME_UNKNOWN"] * 2 + ["UPSTREAM_UNAVAILABLE"] * 2
    assert [await books.call(caller, "read") for caller in agents] == [None, None]
    await books.compare()


@contextmanager
def no_room(pid):
    """No file that the process writes can grow, or be written past its first byte."""
    process = psutil.Process(pid)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, before)


@contextmanager
def no_room_in_postgresql(gateway):
    """Each write to the trail fails with the error that PostgreSQL gives for a full disk."""

    def execute(sql):
        with gateway.database() as database:
            database.execute(sql)
            database.commit()

    execute("""
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER no_room BEFORE INSERT ON governance_record EXECUTE FUNCTION no_room()
    """)
    try:
        yield
    finally:
        execute("DROP FUNCTION no_room CASCADE")


@pytest.mark.promise(2, 4)
@pytest.mark.skipif(not psutil.LINUX, reason="limits another process's files")
async def test_a_full_disk_refuses_calls_until_there_is_room(gateway, tenant, server, agent):
    books = Books(tenant, server)
    running, later = [await books.approved_write(agent, gate="open") for _ in range(2)]
    call = asyncio.create_task(books.call(agent, "write", running, gate="open"))
    await eventually(server.calls)

    with no_room_in_postgresql(gateway) if gateway.cluster else no_room(gateway.pid):
        server.open_gate("open")
        async with asyncio.timeout(DEADLINE_SECONDS):
            assert await call == "OUTCOME_UNKNOWN"
            assert await books.call(agent, "write", later, gate="open") == "GATEWAY_UNAVAILABLE"
            assert await books.call(agent, "read") == "GATEWAY_UNAVAILABLE"
    assert books.executed()[later] == 0

    await recovered(books, agent)
    assert await books.call(agent, "write", later, gate="open") is None
    await books.compare()
    (unknown,) = tenant.records(event="call", outcome="unknown")
    assert unknown["args"]["n"] == running
