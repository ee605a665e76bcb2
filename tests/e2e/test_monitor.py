"""Monitor mode enforces scope and pins, and only records what the other guards would do."""

import pytest


@pytest.mark.parametrize(
    ("policy", "name", "code"),
    [
        ({}, "write", "CONFIRMATION_REQUIRED"),
        ({"budgets": {"tokens": 1, "per": "month"}}, "read", "BUDGET_EXCEEDED"),
        ({"rate_limits": {"calls": 1, "seconds": 3600}}, "read", "RATE_LIMITED"),
    ],
)
async def test_a_call_that_would_be_refused_runs_and_is_noted(tenant, server, policy, name, code):
    agent = tenant.add_agent(mode="monitor", **policy)
    assert [(await agent.call(name)).code for _ in range(2)] == [None, None]
    assert len(server.calls()) == 2
    assert tenant.endings() == ["ok", "ok"]
    assert tenant.records(event="call")[-1]["details"]["would"][0]["code"] == code
    assert await tenant.approvals() == []


@pytest.mark.promise(5)
async def test_scope_and_pins_still_hold(tenant, scripted):
    server = tenant.add_server("main", scripted(), approve=False)
    agent = tenant.add_agent(mode="monitor", allow="main/read")
    assert (await agent.call("write")).code == "OUT_OF_SCOPE"
    assert (await agent.call("read")).code == "TOOL_QUARANTINED"
    assert server.calls() == []
