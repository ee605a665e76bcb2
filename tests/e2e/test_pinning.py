"""Pins that need no person: on first use, and by a lockfile."""

import json

import pytest

from tests.e2e.harness import eventually
from tests.e2e.test_pins import POISONED, REWORDED, listed
from tests.servers import READ, WRITE, tool
from toolregistry.pins import lockfile, mcp_warden
from toolregistry.pins.definitions import Catalogue, Definition

pytestmark = pytest.mark.promise(5)


def declare(tenant, name, server, **settings):
    """`apply` with no `sync`."""
    tenant.spec["servers"][name] = server.spec | settings
    tenant.apply()
    return server


def locking(*tools):
    catalogue = Catalogue()
    for body in tools:
        catalogue.add(Definition("tool", body["name"], body))
    return lockfile.render(catalogue)


@pytest.fixture
def lock(tmp_path):
    (path := tmp_path / "main.lock.json").write_text(locking(READ, WRITE))
    return path


@pytest.mark.parametrize("path", ["/mcp", "/mcp/main"])
async def test_the_very_first_list_finds_the_clean_tools(tenant, scripted, path):
    agent = tenant.add_agent().at(path)
    declare(tenant, "main", scripted("stdio", tools=[READ, POISONED]), pinning="first-use")
    assert await agent.tools() == {"main__read" if path == "/mcp" else "read"}
    (record,) = tenant.records(event="pin.approved", tool="main/read")
    assert [(f["rule"], f["severity"]) for f in record["findings"]] == [
        ("pin.first_use", "warning")
    ]


async def test_a_hint_counts_only_once_a_person_approves(tenant, scripted):
    agent = tenant.add_agent().at("/mcp")
    server = declare(tenant, "main", scripted("stdio"), pinning="first-use")
    assert (await agent.call("main__read")).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []
    tenant.sync()
    assert (await tenant.new_key().call("read", {"n": 1})).code is None


async def test_a_hanging_server_does_not_keep_the_others_from_a_client(tenant, scripted):
    agent, slow = tenant.add_agent().at("/mcp"), scripted()
    slow.behave(gate="listing")
    declare(tenant, "slow", slow, pinning="first-use")
    declare(tenant, "main", scripted(tools=[READ]), pinning="first-use")
    assert await agent.tools() == {"main__read"}
    slow.open_gate("listing")
    await eventually(lambda: listed(agent, {"main__read", "slow__read", "slow__write"}))


async def test_a_tool_that_comes_back_changed_is_not_new(tenant, scripted):
    server = tenant.add_server("main", scripted(tools=[READ, POISONED]), False, pinning="first-use")
    for tools in ([], [REWORDED, tool("add"), WRITE]):
        server.offer(*tools)
        tenant.sync(approve=False)
    assert await tenant.add_agent().tools() == {"write"}


async def test_a_lockfile_pins_what_it_lists_and_nothing_else_does(tenant, scripted, lock):
    agent = tenant.add_agent()
    lock.write_text(locking(READ, WRITE, POISONED))
    offered = [READ, WRITE | {"title": "Other"}, tool("new"), POISONED]
    server = declare(
        tenant, "main", scripted(tools=offered), lockfile=str(lock), pinning="first-use"
    )
    assert (await agent.call("read")).code is None
    shown = tenant.sync()
    assert 'title: {+"Other"+}' in shown
    assert "it differs from the lockfile" in shown
    assert "it is not in the lockfile" in shown
    assert await agent.tools() == {"read"}
    for name in ("write", "new", "add"):
        assert (await agent.call(name)).code == "TOOL_QUARANTINED"
    assert len(server.calls()) == 1


async def test_wardens_lockfile_vouches_for_three_fields_only(tenant, scripted, lock):
    lock.write_text(json.dumps({"read": mcp_warden.digest(READ)}))
    server = tenant.add_server("main", scripted(), False, lockfile=str(lock))
    agent = tenant.add_agent()
    assert await agent.tools() == {"read"}
    assert (await agent.call("read")).code == "CONFIRMATION_REQUIRED"
    server.offer(READ | {"title": "Not covered"}, WRITE)
    tenant.sync(approve=False)
    assert await agent.tools() == set()
    tenant.sync()
    assert await agent.tools() == {"read"}


async def test_a_new_lockfile_settles_both_ways_and_disturbs_nothing_else(tenant, scripted, lock):
    extra = tool("extra", reads=True)
    server = tenant.add_server("main", scripted("stdio", tools=[READ, WRITE, extra]))
    agent = tenant.add_agent()
    assert (await agent.call("read")).code is None
    assert (await agent.call("write")).code == "CONFIRMATION_REQUIRED"
    declare(tenant, "main", server, lockfile=str(lock), pinning="first-use")
    assert await agent.tools() == {"read", "write"}
    lock.write_text(locking(REWORDED, WRITE, extra))
    assert f"pins of {tenant.name}/main: now 1 changed, 1 pinned" in tenant.apply()
    assert await agent.tools() == {"write", "extra"}
    await tenant.decide()
    assert (await agent.call("write")).code is None
    assert len({entry["pid"] for entry in server.received("tools/call")}) == 1

    server.offer(REWORDED, WRITE, extra)
    await eventually(lambda: listed(agent, {"read", "write", "extra"}))
