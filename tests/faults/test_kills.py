"""`kill -9` at random moments, under reads and writes of both eras over HTTP and stdio."""

import asyncio
import itertools
import random
from contextlib import suppress

import aiohttp
import psutil
import pytest

from tests import stores
from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import Gateway
from tests.faults.books import LOST, Books, workers_of
from tests.servers import ERAS, LEGACY

PAUSE_SECONDS = 0.05
LONGEST_WRITE_SECONDS = 2


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    workers = 2 if stores.CLUSTER else 1
    with Gateway(tmp_path_factory.mktemp("gateway"), workers=workers, jobs=False) as own:
        yield own


async def read(books, agent):
    while True:
        lost = await books.call(agent, "read") == LOST
        await asyncio.sleep(PAUSE_SECONDS * (10 if lost else 1))


async def write(books, agent):
    """As a careless client would: it repeats a write whatever it was told."""
    while True:
        n = books.number()
        for _ in range(2):
            while await books.call(agent, "write", n, gate=n) == LOST:  # noqa: ASYNC110
                await asyncio.sleep(10 * PAUSE_SECONDS)


async def decide(books, waiting, chance):
    """Approves two writes in three, once each, and denies all else.

    A write stays at its server for a while, so that kills find some there.
    """
    while True:
        with suppress(aiohttp.ClientError):
            pending = await books.tenant.approvals("pending")
            for approval in sorted(pending, key=lambda a: a["arguments"]["n"] in books.approved):
                if (n := approval["arguments"]["n"]) % 3 and n not in {waiting, *books.approved}:
                    for server in books.servers:
                        delay = chance.uniform(0, LONGEST_WRITE_SECONDS)
                        asyncio.get_running_loop().call_later(delay, server.open_gate, n)
                    await books.approve(approval)
                elif n != waiting:
                    await books.tenant.api("POST", f"approvals/{approval['id']}/deny", {})
        await asyncio.sleep(PAUSE_SECONDS)


def kill_a_worker(gateway, chance):
    if gateway.workers == 1:
        gateway.kill()
        gateway.start(port=gateway.url.rpartition(":")[2])
    else:
        chance.choice(workers_of(gateway)).kill()


@pytest.mark.promise(3, 4)
@pytest.mark.timeout(1800)
async def test_no_kill_loses_a_record_or_repeats_a_write(gateway, tenant, scripted, kills):
    servers = {"main": scripted("sse"), "local": scripted("stdio", LEGACY)}
    for name, server in servers.items():
        tenant.add_server(name, server)
    books, chance = Books(tenant, *servers.values()), random.Random(kills)
    patient, waiting = tenant.add_agent("patient"), books.number()
    assert await books.call(patient, "write", waiting) == "CONFIRMATION_REQUIRED"
    approval = await tenant.pending()
    load = []
    for name, era in itertools.product(servers, ERAS):
        agent = tenant.add_agent(f"{name}-{era}", allow=f"{name}/*", approval={"hold_seconds": 20})
        agent = await agent.at(f"/mcp/{name}").speaking(era)
        load += [read(books, agent), write(books, agent)]

    def writes_served():
        return sum(None in books.told[n] for n in books.writes & books.told.keys())

    def all_running():
        workers = workers_of(gateway)
        with suppress(psutil.NoSuchProcess):
            return sum(w.status() != psutil.STATUS_ZOMBIE for w in workers) == gateway.workers

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work) for work in (*load, decide(books, waiting, chance))]
        for _ in range(kills):
            before = writes_served()
            await eventually(lambda before=before: writes_served() > before and all_running())
            await asyncio.sleep(chance.uniform(0, 1.5))
            await asyncio.to_thread(kill_a_worker, gateway, chance)
        for task in tasks:
            task.cancel()

    await books.approve(approval)
    assert await books.call(patient, "write", waiting) is None
    told = await books.compare()
    assert told[LOST] + told["OUTCOME_UNKNOWN"], "no kill met a call"
    unknown = len(tenant.records(event="call", outcome="unknown"))
    ran = len(books.writes & books.executed().keys())
    print(f"\n{kills} kills: {ran} writes ran, {unknown} recorded as unknown; told {dict(told)}")
