"""One approval, at most one execution, of exactly what the person saw."""

import asyncio
import json
from collections import Counter

import pytest

from tests.e2e.harness import eventually
from tests.servers import ERAS, READ, TRANSPORTS, WRITE
from tests.servers.scripted import META

pytestmark = pytest.mark.promise(3)

REFUND = {"order": "A-1", "amount": 500}
HOLD = {"hold_seconds": 60}


def naming(asked):
    """The `_meta` with which a call names the approval that this answer asked for."""
    return {"doorward/confirmationToken": asked.details["confirmation_token"]}


async def approved(tenant, agent, arguments=REFUND):
    """Have a write approved and not yet run. Returns the `_meta` that names its approval."""
    asked = await agent.call("write", arguments)
    await tenant.decide()
    return naming(asked)


@pytest.mark.parametrize("era", ERAS)
async def test_a_held_call_runs_in_the_same_request_once_approved(tenant, server, era):
    told = asyncio.Event()

    async def progress(*step):
        told.set()

    async with tenant.add_agent(approval=HOLD).client(era) as client:
        call = asyncio.create_task(client.call_tool("write", REFUND, progress_callback=progress))
        waiting = await tenant.pending()
        await eventually(lambda: told.is_set())
        assert (waiting["agent"], waiting["tool"]) == ("bot", "main/write")
        assert (waiting["arguments"], server.calls()) == (REFUND, [])
        await tenant.decide(reason="The parcel was lost.")
        assert json.loads((await call).content[0].text) == REFUND
    assert server.calls() == [REFUND]
    (record,) = tenant.records(event="call")
    (vote,) = record["approval"]["approvers"]
    assert (record["outcome"], record["approval"]["id"]) == ("ok", waiting["id"])
    assert (vote["user"], vote["reason"]) == (tenant.approver, "The parcel was lost.")


@pytest.mark.parametrize("hold_seconds", [0, 0.2])
async def test_past_the_hold_an_identical_retry_picks_the_approval_up(tenant, server, hold_seconds):
    agent = tenant.add_agent(approval={"hold_seconds": hold_seconds})
    first, second = await agent.call("write", REFUND), await agent.call("write", REFUND)
    waiting = await tenant.pending()
    assert first.details["approval_id"] == second.details["approval_id"] == waiting["id"]
    assert first.details["url"] == waiting["url"]
    assert waiting["url"].startswith(tenant.gateway.url)
    assert first.details["retry_after_ms"] > 0

    await tenant.decide()
    assert server.calls() == []
    reordered = dict(reversed(REFUND.items()))
    assert (
        await agent.at("/mcp").call("main__write", reordered, {"example.com/attempt": 3})
    ).code is None
    assert server.calls() == [REFUND]
    assert tenant.endings() == ["CONFIRMATION_REQUIRED", "CONFIRMATION_REQUIRED", "ok"]


async def test_a_denial_answers_the_held_call_and_its_retries_with_the_reason(tenant, server):
    agent = tenant.add_agent(approval=HOLD)
    held = asyncio.create_task(agent.call("write", REFUND))
    id = await tenant.decide("deny", "Already refunded.")
    for answer in (await held, await agent.call("write", REFUND)):
        assert answer.code == "CONFIRMATION_DENIED"
        assert answer.details["reason"] == "Already refunded."
    assert (await tenant.api("POST", f"approvals/{id}/approve")).status == 409
    assert server.calls() == []
    assert tenant.endings() == ["CONFIRMATION_DENIED"] * 2
    assert tenant.records(event="approval.denied", actor=tenant.approver)


async def test_a_call_that_nobody_decides_on_expires(tenant, server):
    agent = tenant.add_agent(approval=HOLD | {"decide_within_seconds": 0.3})
    assert (await agent.call("write", REFUND)).code == "CONFIRMATION_EXPIRED"
    (lapsed,) = await tenant.approvals("expired")
    assert (await tenant.api("POST", f"approvals/{lapsed['id']}/approve")).status == 409
    assert server.calls() == []
    assert tenant.endings() == ["CONFIRMATION_EXPIRED"]


async def test_an_approval_that_is_not_used_in_time_expires(tenant, server):
    agent = tenant.add_agent(approval={"hold_seconds": 0, "use_within_seconds": 0.2})
    named = await approved(tenant, agent)
    await eventually(lambda: tenant.approvals("expired"))
    assert (await agent.call("write", REFUND, named)).code == "CONFIRMATION_EXPIRED"
    assert (await agent.call("write", REFUND)).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []


async def test_an_altered_call_cannot_use_the_approval(tenant, server, agent):
    named = await approved(tenant, agent)
    for altered in (REFUND | {"amount": 501}, REFUND | {"to": "me"}, {"order": "A-1"}):
        assert (await agent.call("write", altered, named)).code == "CONFIRMATION_MISMATCH"
        assert (await agent.call("write", altered)).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []
    assert (await agent.call("write", REFUND, named)).code is None
    assert server.calls() == [REFUND]


async def test_a_used_approval_cannot_be_replayed(tenant, server, agent):
    named = await approved(tenant, agent)
    await agent.call("write", REFUND, named)
    await agent.call("write", REFUND, named)
    await agent.call("write", REFUND)
    assert tenant.endings()[1:] == ["ok", "CONFIRMATION_REPLAYED", "CONFIRMATION_REQUIRED"]
    assert server.calls() == [REFUND]
    (used,) = await tenant.approvals("used")
    assert (used["outcome"], (await tenant.pending())["previous"]) == ("ok", used["id"])


async def test_another_agent_cannot_use_the_approval(tenant, server, agent):
    named, other = await approved(tenant, agent), tenant.add_agent("other")
    assert (await other.call("write", REFUND, named)).code == "CONFIRMATION_UNKNOWN"
    assert (await other.call("write", REFUND)).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []


async def test_an_agent_cannot_approve_its_own_call(tenant, server, agent):
    asked = await agent.call("write", REFUND)
    route = f"approvals/{asked.details['approval_id']}/approve"
    assert (await tenant.api("POST", route, token=agent.key)).status == 401
    assert (await agent.call("write", REFUND, naming(asked))).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []


async def test_an_approval_does_not_carry_over_to_a_new_definition(tenant, server, agent):
    await approved(tenant, agent)
    server.offer(READ, WRITE | {"description": "Now writes twice."})
    tenant.sync()
    assert (await tenant.new_key().call("write", REFUND)).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == []


@pytest.mark.promise(7)
async def test_an_approval_does_not_carry_over_to_a_new_address(tenant, scripted, server, agent):
    await approved(tenant, agent)
    moved = tenant.add_server("main", scripted())
    assert (await tenant.new_key().call("write", REFUND)).code == "CONFIRMATION_REQUIRED"
    assert server.calls() == moved.calls() == []


@pytest.mark.parametrize("era", ERAS)
async def test_nothing_runs_for_a_client_that_gave_up_until_it_retries(tenant, server, era):
    agent = await tenant.add_agent(approval=HOLD).speaking(era)
    held = asyncio.create_task(agent.call("write", REFUND))
    await tenant.pending()
    held.cancel()
    (gone,) = await eventually(lambda: tenant.records(event="call"))
    assert gone["decision"] == "denied"
    await tenant.decide()
    assert (await agent.call("read")).code is None
    assert server.calls() == [{}]
    assert (await agent.call("write", REFUND)).code is None
    assert server.calls() == [{}, REFUND]


@pytest.mark.parametrize(
    ("change", "code"),
    [("key", "OUT_OF_SCOPE"), ("policy", "OUT_OF_SCOPE"), ("pin", "CONFIRMATION_EXPIRED")],
)
async def test_a_held_call_is_checked_again_before_it_runs(tenant, server, change, code):
    agent = tenant.add_agent(approval=HOLD)
    held = asyncio.create_task(agent.call("write", REFUND))
    waiting = await tenant.pending()
    if change == "key":
        tenant.gateway.run("key", "revoke", agent.key)
    elif change == "policy":
        tenant.spec["policies"]["bot"]["deny"] = "main/write"
        tenant.apply()
    else:
        server.offer(READ, WRITE | {"description": "Now writes twice."})
        tenant.sync(approve=False)
    await tenant.api("POST", f"approvals/{waiting['id']}/approve")
    assert (await held).code == code
    assert server.calls() == []


async def test_a_held_call_is_charged_once(tenant, server):
    once = {"budgets": {"requests": 1, "per": "month"}, "rate_limits": {"calls": 1, "seconds": 60}}
    held = asyncio.create_task(tenant.add_agent(approval=HOLD, **once).call("write", REFUND))
    await tenant.decide()
    assert (await held).code is None


@pytest.mark.parametrize("by_token", [False, True])
async def test_fifty_concurrent_retries_run_it_once(tenant, server, agent, by_token):
    named = await approved(tenant, agent)
    retries = (agent.call("write", REFUND, named if by_token else None) for _ in range(50))
    codes = Counter(answer.code for answer in await asyncio.gather(*retries))
    assert server.calls() == [REFUND]
    assert codes.pop(None) == 1
    # Without the token, a retry that comes after the write has ended is a new call.
    assert codes.keys() <= {"CONFIRMATION_REPLAYED", by_token or "CONFIRMATION_REQUIRED"}
    assert len(tenant.endings()) == 51


async def test_of_fifty_held_calls_one_runs_and_the_rest_are_replays(tenant, server):
    agent, slow = tenant.add_agent(approval=HOLD), {"gate": "bank"}
    held = [asyncio.create_task(agent.call("write", slow)) for _ in range(50)]
    await tenant.decide()
    await eventually(lambda: sum(call.done() for call in held) == 49)
    server.open_gate("bank")
    codes = Counter(answer.code for answer in await asyncio.gather(*held))
    assert codes == {None: 1, "CONFIRMATION_REPLAYED": 49}
    assert server.calls() == [slow]


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_write_whose_connection_drops_is_never_sent_again(tenant, scripted, transport):
    server = tenant.add_server("main", scripted(transport))
    agent, doomed = tenant.add_agent(), {"drop": True}
    await approved(tenant, agent, doomed)
    assert (await agent.call("write", doomed)).code == "OUTCOME_UNKNOWN"
    assert (await agent.call("write", doomed)).code == "CONFIRMATION_REQUIRED"
    assert (await agent.call("read")).code is None
    assert server.calls() == [doomed, {}]
    assert tenant.endings()[1] == "unknown"


@pytest.mark.parametrize("seen", [{}, {"example.com/mode": "draft"}])
async def test_the_server_gets_the_meta_that_was_approved_and_not_a_retry_s(
    tenant, server, agent, seen
):
    await agent.call("write", meta=seen | {"traceparent": f"00-{'1' * 32}-{'1' * 16}-01"})
    assert (await tenant.pending())["other_params"] == ({"_meta": seen} if seen else {})
    await tenant.decide()
    trace = {"traceparent": f"00-{'2' * 32}-{'2' * 16}-01"}
    assert (await agent.call("write", meta={"example.com/mode": "live"} | trace)).code is None
    assert own_meta(server) == [seen | trace]


async def test_a_later_round_cannot_change_the_meta_that_was_approved(tenant, server, agent):
    params = {"name": "write", "arguments": {"ask": "Sure?"}}
    asking = {f"{META}clientCapabilities": {"elicitation": {}}}
    await agent.request("tools/call", params, asking | {"mode": "draft"})
    await tenant.decide()
    state = (await agent.request("tools/call", params, asking)).result["requestState"]
    params |= {"requestState": state, "inputResponses": {"q": {"action": "accept"}}}
    assert (await agent.request("tools/call", params, asking | {"mode": "live"})).code is None
    assert own_meta(server) == [{"mode": "draft"}] * 2


def own_meta(server):
    metas = (entry["message"]["params"]["_meta"] for entry in server.received("tools/call"))
    return [{k: v for k, v in meta.items() if not k.startswith(META)} for meta in metas]
