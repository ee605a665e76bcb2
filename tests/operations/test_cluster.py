"""Probes and metrics over several workers, and while a store is away."""

import asyncio

import psutil
import pytest

from tests import stores
from tests.e2e.harness import eventually, http
from tests.e2e.harness.gateway import Gateway
from tests.operations.scraping import TOKEN, scrape

pytestmark = stores.only_cluster


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with stores.Postgres() as postgres:
        made = Gateway(tmp_path_factory.mktemp("gateway"), True, postgres, workers=2)
        made.env["DOORWARD_METRICS_TOKEN"] = TOKEN
        with made:
            yield made


async def test_counts_add_up_over_workers_and_outlive_one(gateway, tenant, agent):
    async def counted():
        return (await scrape(gateway)).by("result", "calls_total", tenant=tenant.name).get("ok")

    async def reaches(count):
        async def reached():
            return await counted() == count

        await eventually(reached)

    first, second = workers = [
        child
        for child in psutil.Process(gateway._process.pid).children()
        if child.cmdline() == child.parent().cmdline()
    ]
    for idle in workers:  # So that each takes ten.
        idle.suspend()
        try:
            answers = await asyncio.gather(*(agent.call("read") for _ in range(10)))
        finally:
            idle.resume()
        assert [answer.code for answer in answers] == [None] * 10
    await reaches(20)
    first.kill()
    assert [await counted() for _ in range(10)] == [20] * 10
    await agent.call("read")
    await reaches(21)
    assert second.is_running()


@pytest.mark.parametrize("store", ["database", "redis"])
async def test_a_frozen_store_ends_readiness_but_not_metrics(gateway, store):
    async def says(status, word):
        async def said():
            answer = await http.request("GET", f"{gateway.url}/readyz")
            return (answer.status, answer.json[store]) == (status, word)

        await eventually(said)

    await says(200, "ok")
    with (gateway.postgres if store == "database" else gateway.redis).frozen():
        await says(503, "failing")
        assert (await scrape(gateway)).sum("database_up") == (store != "database")
    await says(200, "ok")


async def test_requests_refused_in_an_outage_are_counted_while_it_lasts(gateway, agent):
    statuses = []

    async def refused():
        statuses.append((await agent.call("read")).status)
        return statuses.count(503) == 3

    async def counted():
        return (await scrape(gateway)).by("status", "requests_refused_total") == {"503": 3}

    with gateway.postgres.stopped():
        await eventually(refused)
        await eventually(counted)
