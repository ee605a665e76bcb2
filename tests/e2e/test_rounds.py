"""A server that asks for input part-way: one approval covers the call and its later rounds."""

import asyncio
import json

import pytest
from mcp.types import ElicitResult

from tests.servers import ERAS
from tests.servers.scripted import META, STATE

pytestmark = pytest.mark.promise(3)

ASKING = {"ask": "Which account?"}
SAID = {"action": "accept", "content": {"said": "savings"}}
CAN_ANSWER = {f"{META}clientCapabilities": {"elicitation": {"form": {}}}}


@pytest.mark.parametrize("server_era", ERAS)
@pytest.mark.parametrize("client_era", ERAS)
async def test_a_write_that_asks_a_question_needs_one_approval(
    tenant, scripted, client_era, server_era
):
    tenant.add_server("main", scripted("sse", server_era))
    agent = tenant.add_agent(approval={"hold_seconds": 60})

    async def answer(context, question):
        if question.mode == "url":  # the approval's link
            return ElicitResult(action="accept")
        assert question.message == ASKING["ask"]
        return ElicitResult(**SAID)

    async with agent.client(client_era, elicitation_callback=answer) as client:
        result, _ = await asyncio.gather(client.call_tool("write", ASKING), tenant.decide())
    assert json.loads(result.content[0].text) == SAID
    assert len(await tenant.approvals()) == 1
    assert tenant.endings() == ["ok"]


async def test_a_later_round_works_once_for_the_same_agent_and_arguments(tenant, server, agent):
    await agent.call("write", ASKING, CAN_ANSWER)
    await tenant.decide()
    state = (await agent.call("write", ASKING, CAN_ANSWER)).result["requestState"]

    async def resume(caller, **changes):
        params = {"name": "write", "arguments": ASKING, "requestState": state}
        params["inputResponses"] = {"q": SAID}
        return (await caller.request("tools/call", params | changes, CAN_ANSWER)).code

    assert await resume(tenant.add_agent("other")) == "INVALID_ARGUMENTS"
    assert await resume(agent, arguments={"ask": "Another?"}) == "INVALID_ARGUMENTS"
    assert await resume(agent, requestState=STATE) == "INVALID_ARGUMENTS"
    assert len(server.calls()) == 1
    assert await resume(agent) is None
    assert await resume(agent) == "CONFIRMATION_REPLAYED"
    assert len(server.calls()) == 2
