"""Tenants are sealed, and agents share nothing upstream unless the server says so."""

import json
from dataclasses import replace

import psutil
import pytest

from tests.e2e.harness import eventually
from tests.servers import LEGACY, tool

pytestmark = pytest.mark.promise(6)


async def seen_by_server(agent):
    return json.loads((await agent.call("read", {"reveal": True})).text)


async def test_a_key_reaches_only_its_own_tenants_servers(tenant, other_tenant, scripted, server):
    secret = tenant.add_server("secret", scripted())
    theirs = other_tenant.add_server("main", scripted(tools=[tool("look", reads=True)]))
    outsider = other_tenant.add_agent()
    assert await outsider.at("/mcp").tools() == {"main__look"}
    assert (await outsider.call("look")).code is None
    assert (await outsider.call("read")).code == "OUT_OF_SCOPE"
    assert (await outsider.at("/mcp").call("secret__read")).code == "OUT_OF_SCOPE"
    foreign, absent = [await outsider.at(f"/mcp/{n}").call("read") for n in ("secret", "absent")]
    assert foreign.status == absent.status
    assert foreign.body.replace("secret", "absent") == absent.body
    assert (server.calls(), secret.calls(), theirs.calls()) == ([], [], [{}])
    assert tenant.records(event="call") == []


async def test_approvals_and_records_are_invisible_to_another_tenant(
    tenant, other_tenant, server, agent
):
    other_tenant.add_server("main", server)
    twin = other_tenant.add_agent()
    asked = await agent.call("write", {"private": True})
    route = f"approvals/{asked.details['approval_id']}"
    assert await other_tenant.approvals() == []
    assert (await other_tenant.api("GET", route)).status == 404
    assert (await other_tenant.api("POST", f"{route}/approve")).status == 404
    assert (await other_tenant.api("GET", f"audit?tenant={tenant.name}")).json["results"] == []

    await tenant.decide()
    assert (await twin.call("write", {"private": True})).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []


async def test_agents_of_the_same_name_do_not_share_limits(tenant, other_tenant, server):
    other_tenant.add_server("main", server)
    once = {"budgets": {"requests": 1, "per": "month"}, "rate_limits": {"calls": 1, "seconds": 60}}
    for holder in (tenant, other_tenant):
        assert (await holder.add_agent(**once).call("read")).code is None


async def test_a_session_is_of_no_use_to_another_agent(tenant, server, agent):
    session = await agent.speaking(LEGACY)
    borrower = replace(session, key=tenant.add_agent("other").key)
    assert (await borrower.call("read")).status == 404
    assert server.calls() == []


@pytest.mark.parametrize(("isolation", "processes"), [("agent", 2), ("session", 3), ("shared", 1)])
async def test_isolation_decides_who_shares_a_process(tenant, scripted, isolation, processes):
    tenant.add_server("main", scripted("stdio"), isolation=isolation)
    one, two = tenant.add_agent("one"), tenant.add_agent("two")
    callers = [replace(a, session=s) for a, s in ((one, "a"), (one, "a"), (one, "b"), (two, "a"))]
    assert len({(await seen_by_server(caller))["pid"] for caller in callers}) == processes


async def test_tenants_never_share_a_process(tenant, other_tenant, scripted):
    server, pids = scripted("stdio"), set()
    for holder in (tenant, other_tenant):
        holder.add_server("main", server, isolation="shared")
        pids.add((await seen_by_server(holder.add_agent()))["pid"])
    assert len(pids) == 2


async def test_agents_do_not_share_an_upstream_session(tenant, scripted):
    tenant.add_server("main", scripted("json", LEGACY))
    seen = [await seen_by_server(tenant.add_agent(name)) for name in ("one", "two")]
    assert len({each["headers"]["mcp-session-id"] for each in seen}) == 2


async def test_a_removed_servers_process_ends(tenant, scripted):
    tenant.add_server("main", scripted("stdio"))
    pid = (await seen_by_server(tenant.add_agent()))["pid"]
    del tenant.spec["servers"]["main"]
    tenant.apply()
    await eventually(lambda: not psutil.pid_exists(pid))
