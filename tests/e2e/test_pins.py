"""Only pinned definitions reach a model, and only pinned tools can be called."""

import pytest

from tests.e2e.harness import eventually
from tests.servers import ERAS, READ, WRITE, tool

pytestmark = pytest.mark.promise(5)

REWORDED = READ | {"description": "Reads, and now does more."}


async def listed(agent, names):
    return await agent.tools() == names


async def test_a_tool_is_neither_listed_nor_callable_until_it_is_pinned(tenant, scripted):
    server = tenant.add_server("main", scripted(), approve=False)
    agent = tenant.add_agent()
    assert await agent.tools() == set()
    assert (await agent.request("prompts/list")).result["prompts"] == []
    assert "instructions" not in (await agent.request("server/discover")).result
    refused = await agent.call("read")
    assert (refused.result["isError"], refused.code) == (True, "TOOL_QUARANTINED")
    assert server.calls() == []

    tenant.sync()
    await eventually(lambda: listed(agent, {"read", "write"}))
    assert (await agent.call("read")).code is None
    assert "instructions" in (await agent.request("server/discover")).result
    assert tenant.endings() == ["TOOL_QUARANTINED", "ok"]


@pytest.mark.parametrize(
    "changed",
    [
        REWORDED,
        READ | {"annotations": {"readOnlyHint": False}},
        READ | {"inputSchema": {"type": "object", "properties": {"note": {"type": "string"}}}},
    ],
    ids=["description", "annotation", "schema"],
)
async def test_a_changed_tool_waits_for_review(tenant, server, agent, changed):
    server.offer(changed, WRITE)
    tenant.sync(approve=False)
    await eventually(lambda: listed(agent, {"write"}))
    assert (await agent.call("read")).code == "TOOL_QUARANTINED"
    assert server.calls() == []

    tenant.sync()
    await eventually(lambda: listed(agent, {"read", "write"}))
    assert changed in (await agent.request("tools/list")).result["tools"]


@pytest.mark.parametrize("transport", ["json", "stdio"])
async def test_a_change_made_before_the_first_call_is_caught_on_the_new_link(
    tenant, scripted, transport
):
    server = tenant.add_server("main", scripted(transport))
    server.offer(REWORDED, WRITE)
    agent = tenant.add_agent()
    assert "does more" not in (await agent.request("tools/list")).body
    assert (await agent.call("read")).code == "TOOL_QUARANTINED"
    assert server.calls() == []


@pytest.mark.parametrize("transport", ["sse", "stdio"])
@pytest.mark.parametrize("era", ERAS)
async def test_a_change_that_the_server_announces_is_caught_without_a_sync(
    tenant, scripted, era, transport
):
    server = tenant.add_server("main", scripted(transport, era))
    agent = tenant.add_agent()
    assert (await agent.call("read")).code is None
    server.offer(REWORDED, WRITE, tool("new", reads=True))
    await eventually(lambda: listed(agent, {"write"}))
    for name in ("read", "new"):
        assert (await agent.call(name)).code == "TOOL_QUARANTINED"
    assert len(server.calls()) == 1


async def test_reordering_is_no_change(tenant, server):
    server.offer(WRITE, dict(reversed(READ.items())))
    tenant.sync(approve=False)
    assert (await tenant.add_agent().call("read")).code is None
