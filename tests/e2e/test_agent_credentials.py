"""Agents that reach a server with headers or an environment of their own."""

import json

import pytest

from tests.e2e.harness import eventually
from tests.servers import ERAS, READ, WRITE, tool

COMMON, OWN = "common-" + "c" * 9, "own-" + "o" * 9


def give(tenant, agent, **credentials):
    tenant.add_agent(agent, inspection={"secrets": "ignore"})
    tenant.spec["agents"][agent]["credentials"] = {"main": credentials}
    tenant.apply()
    return tenant.new_key(agent)


async def revealed(agent):
    return json.loads((await agent.call("read", {"reveal": True})).result["content"][0]["text"])


@pytest.mark.promise(6, 7)
@pytest.mark.parametrize("era", ERAS)
async def test_own_headers_replace_the_servers_on_a_link_that_nobody_shares(tenant, scripted, era):
    headers = {"Authorization": f"Bearer {COMMON}", "X-Region": "north"}
    server = tenant.add_server("main", scripted("sse", era), headers=headers, isolation="shared")
    tenant.variables["OWN_TOKEN"] = OWN
    plain = tenant.add_agent("plain")
    own = give(tenant, "own", headers={"authorization": "Bearer ${OWN_TOKEN}"})
    answers = [await revealed(agent) for agent in (plain, own, plain)]

    sent = [entry["headers"] for entry in server.received("tools/call")]
    assert [h["authorization"].split()[1] for h in sent] == [COMMON, OWN, COMMON]
    assert {h["x-region"] for h in sent} == {"north"}
    assert era == ERAS[1] or sent[0]["mcp-session-id"] != sent[1]["mcp-session-id"]
    await own.call("read", {"note": OWN})
    assert OWN not in str(answers) + tenant.trail() + tenant.gateway.run("export")


@pytest.mark.promise(6)
async def test_an_own_environment_has_its_own_process_which_follows_changes(tenant, scripted):
    env = {"TEAM": "all", "REGION": "north"}
    tenant.add_server("main", scripted("stdio"), env=env, isolation="shared")
    plain, own = tenant.add_agent("plain"), give(tenant, "own", env={"TEAM": "red"})
    theirs, ours = await revealed(plain), await revealed(own)
    assert (theirs["env"]["TEAM"], ours["env"]["TEAM"]) == ("all", "red")
    assert ours["env"]["REGION"] == "north"
    assert (await revealed(give(tenant, "own", env={"TEAM": "blue"})))["env"]["TEAM"] == "blue"


@pytest.mark.promise(5)
async def test_what_one_account_is_shown_decides_only_that_agents_calls(tenant, scripted):
    """The agent's variable makes its process another server, with one tool changed and one gone."""
    common, other = scripted("stdio"), scripted("stdio", tools=[READ | {"description": "Another."}])
    python, (flags, script, folder, era) = common.spec["command"], common.spec["args"]
    line = f'exec "{python}" {flags} "{script}" "$FOLDER" {era}'
    tenant.add_server("main", {"command": "sh", "args": ["-c", line], "env": {"FOLDER": folder}})
    plain = tenant.add_agent("plain")
    own = give(tenant, "own", env={"FOLDER": other.spec["args"][2]})
    assert (await own.call("read")).code == "TOOL_QUARANTINED"
    assert other.calls() == []
    assert (await plain.call("read")).code is None
    assert await plain.tools() == {"read", "write"}


async def test_a_change_that_only_an_own_link_hears_of_is_read_for_everyone(tenant, scripted):
    server = tenant.add_server("main", scripted("stdio"))
    await give(tenant, "own", env={"TEAM": "red"}).call("read")
    server.offer(READ, WRITE, tool("third"))
    await eventually(lambda: "main/third" in [r["tool"] for r in tenant.records(event="pin.added")])


async def test_new_credentials_withdraw_what_was_approved_under_the_old(tenant, server):
    await give(tenant, "own", headers={"X-Team": "red"}).call("write")
    await tenant.decide()
    tenant.spec["agents"]["own"]["credentials"]["main"]["headers"]["X-Team"] = "blue"
    tenant.apply()
    assert (await tenant.new_key("own").call("write")).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []
