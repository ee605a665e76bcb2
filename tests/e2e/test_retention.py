"""Pruning leaves no copy of a call's arguments, and ends nothing that is in force."""

import asyncio
import time
from contextlib import closing

import pytest

from tests.e2e.harness import eventually
from tests.e2e.harness.console import Person
from tests.e2e.harness.gateway import Gateway

WORD = "zqxjmarmalade"
TRACE = WORD[2:].encode()
"""An index may keep a word without its first letters."""


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path, store_seconds=8) as own:
        yield own


def prune(tenant):
    time.sleep(1.01)
    ran = tenant.gateway.attempt("audit", "prune", tenant.name, "--older-than", "1s")
    assert (ran.code, ran.err) == (0, "")


def rows(gateway, table):
    with gateway.database() as database:
        return database.execute(f"SELECT count(*) FROM governance_{table}").fetchone()[0]


def indexed(gateway):
    last = "SELECT (SELECT max(last_id) FROM governance_span) = max(id) FROM governance_record"
    with gateway.database() as database:
        return database.execute(last).fetchone()[0]


async def test_a_decided_call_leaves_nothing_behind(gateway, tenant, server):
    agent = tenant.add_agent(flow={"untrusted": "main/read"})
    server.behave(says={"read": f"See https://{WORD}.example.com/page"})
    await agent.call("read")
    arguments = {"url": f"https://{WORD}.example.com/page", "note": f"{WORD} " * 3000}
    await agent.call("write", arguments)
    assert (await tenant.pending())["origins"]
    await tenant.decide(reason=f"checked {WORD}")
    assert (await agent.call("write", arguments)).code is None
    await eventually(lambda: indexed(gateway))
    assert TRACE in gateway.stored()

    prune(tenant)
    assert await tenant.approvals() == []
    assert [rows(gateway, table) for table in ("vote", "confirmationtoken", "sighting")] == [0] * 3
    assert TRACE not in gateway.stored()

    await agent.call("read", {"note": "later"})
    await eventually(lambda: indexed(gateway))
    assert len((await tenant.api("GET", "audit?q=later")).json["results"]) == 1


async def test_what_is_in_force_stays_so_without_its_arguments(gateway, tenant, server, agent):
    granted = tenant.add_agent("granted")
    id = (await granted.call("write", {"note": WORD})).details["approval_id"]
    await tenant.api("POST", f"approvals/{id}/approve", {"grant_seconds": 3600, "reason": WORD})
    assert (await granted.call("write", {"note": WORD})).code is None
    await agent.call("write", {"denied": WORD})
    await tenant.decide("deny", WORD)
    await agent.call("write", slow := {"gate": "open"})
    await tenant.decide()
    running = asyncio.create_task(agent.call("write", slow))
    await eventually(lambda: slow in server.calls())
    await agent.call("write", {"n": "approved"})
    await tenant.decide()
    await agent.call("write", {"n": "pending"})

    prune(tenant)
    kept = [approval["arguments"] for approval in await tenant.approvals()]
    assert kept == [{"n": "pending"}, {"n": "approved"}, *["[PRUNED]"] * 3]
    assert TRACE not in gateway.stored()
    with closing(Person(gateway, tenant.add_user("ann", "approver"))) as ann:
        assert "[PRUNED]" in ann.open(f"governance/approval/{id}/change/").text

    server.open_gate("open")
    assert (await running).code is None
    assert (await agent.call("write", {"denied": WORD})).code == "CONFIRMATION_DENIED"
    assert {"denied": WORD} not in server.calls()
    await tenant.decide()
    for caller, n in (agent, "approved"), (agent, "pending"), (granted, "granted"):
        assert (await caller.call("write", {"n": n})).code is None


async def test_a_write_cut_short_by_a_crash_still_gets_its_outcome(gateway, tenant, server, agent):
    await agent.call("write", slow := {"gate": "never", "note": WORD})
    await tenant.decide(reason=WORD)
    running = asyncio.create_task(agent.call("write", slow))
    await eventually(server.calls)
    gateway.kill()
    await asyncio.gather(running, return_exceptions=True)
    prune(tenant)
    gateway.start()
    assert await eventually(tenant.endings) == ["unknown"]
    assert TRACE not in gateway.stored()
