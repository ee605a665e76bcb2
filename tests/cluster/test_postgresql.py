"""Two gateways on one PostgreSQL, which is stopped and frozen under them."""

import asyncio
import copy
from collections import Counter

import aiohttp
import pytest

from proxy.store.orphans import SILENT_LOOKS
from tests import stores
from tests.e2e.harness import eventually, http
from tests.e2e.harness.agent import Agent
from tests.e2e.harness.gateway import Gateway

pytestmark = [stores.only_cluster, pytest.mark.timeout(400)]


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    with stores.Postgres() as own, Gateway(folder, postgres=own, store_seconds=4) as running:
        yield running


@pytest.fixture(scope="module")
def second(gateway):
    other = copy.copy(gateway)
    other.start()
    yield other
    other.stop()


def select(gateway, sql):
    with gateway.database() as database:
        return database.execute(sql).fetchone()[0]


async def allowed(agent):
    return (await agent.call("read", {"again": True})).code is None


async def test_a_budget_is_exact_and_the_chain_unbroken(gateway, second, tenant, server):
    first = tenant.add_agent(budgets={"requests": 100, "per": "month"})
    agents = [first, Agent(second, first.key)] * 100
    answers = await asyncio.gather(*(agent.call("read") for agent in agents))
    assert Counter(answer.code for answer in answers) == {None: 100, "BUDGET_EXCEEDED": 100}
    assert len(server.calls()) == 100
    assert Counter(tenant.endings()) == {"ok": 100, "BUDGET_EXCEEDED": 100}


@pytest.mark.promise(3)
async def test_identical_calls_share_one_approval_and_one_uses_it(second, tenant, server, agent):
    agents = [agent, Agent(second, agent.key)] * 10
    await asyncio.gather(*(each.call("write") for each in agents))
    await tenant.decide()
    answers = await asyncio.gather(*(each.call("write") for each in agents))
    assert [answer.code for answer in answers].count(None) == 1
    assert server.calls() == [{}]


@pytest.mark.promise(4)
async def test_only_a_dead_workers_write_becomes_unknown(gateway, second, tenant, server, agent):
    slow, lost = {"gate": "slow"}, {"gate": "never"}
    for arguments in slow, lost:
        await agent.call("write", arguments)
        await tenant.decide()
    living = asyncio.create_task(agent.call("write", slow))
    await eventually(server.calls)
    dying = asyncio.create_task(Agent(second, agent.key).call("write", lost))
    await eventually(lambda: lost in server.calls())

    def renewed():
        return select(gateway, "SELECT min(created_at) FROM governance_intent WHERE entry ~ 'slow'")

    for _ in range(SILENT_LOOKS + 2):  # The other gateway looks as often.
        await eventually(lambda before=renewed(): renewed() != before)  # noqa: B008
    assert tenant.records(event="call", outcome="unknown") == []

    second.kill()
    with pytest.raises(aiohttp.ClientError):
        await dying
    await eventually(lambda: tenant.records(event="call", outcome="unknown"))
    server.open_gate("slow")
    assert (await living).code is None
    ended = tenant.records(event="call", decision="allowed", tool="main/write")
    assert [(r["args"], r["outcome"]) for r in ended] == [(lost, "unknown"), (slow, "ok")]
    second.start()


@pytest.mark.promise(2, 4)
@pytest.mark.parametrize("fault", ["stopped", "frozen"])
async def test_without_the_database_calls_are_refused_until_it_is_back(
    gateway, tenant, server, agent, fault
):
    await agent.call("write")
    await tenant.decide()
    running = asyncio.create_task(agent.call("read", {"gate": "late"}))
    await eventually(server.calls)
    with getattr(gateway.postgres, fault)():
        server.open_gate("late")
        assert (withheld := await running).code == "GATEWAY_UNAVAILABLE"
        assert "answer is withheld" in withheld.body
        assert (await agent.call("write", {"n": 2})).code == "GATEWAY_UNAVAILABLE"
        assert (await http.request("GET", f"{gateway.url}/readyz")).status == 503
        assert (await tenant.api("GET", "approvals")).status == 503
        refused = await asyncio.to_thread(gateway.attempt, "export")
        assert (refused.code, "the database" in refused.err) == (2, True)
    assert server.calls() == [{"gate": "late"}]

    await eventually(lambda: allowed(agent))
    assert (await agent.call("write")).code is None
    assert (await tenant.api("GET", "approvals")).status == 200
    last = select(gateway, "SELECT max(id) FROM governance_record")
    await eventually(lambda: select(gateway, f"SELECT max(id) >= {last} FROM governance_search"))


async def test_a_restart_between_calls_refuses_none(gateway, tenant, agent):
    assert await allowed(agent)
    await tenant.approvals()
    with gateway.postgres.stopped():
        pass
    assert await allowed(agent)
    assert await tenant.approvals() == []


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
async def test_the_jobs_go_on_once_redis_is_back(gateway, tenant, server, fault):
    def logged():
        return gateway.log().lower().count("celery")

    before = logged()
    with getattr(gateway.redis, fault)():
        await eventually(lambda: logged() > before)
    tenant.add_agent()
    last = select(gateway, "SELECT max(id) FROM governance_record")
    await eventually(lambda: select(gateway, f"SELECT max(id) >= {last} FROM governance_search"))
