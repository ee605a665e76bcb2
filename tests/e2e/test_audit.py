"""What the trail says of real calls, and what `audit verify` makes of tampering with it."""

import asyncio
import json

import pytest

from tests.e2e.harness import eventually

FIELDS = {
    *("seq", "ts", "tenant", "agent", "session", "call_id", "event", "method", "tool", "args"),
    *("decision", "outcome", "guard", "code", "findings", "approval", "policy_revision"),
    *("duration_ms", "prev", "hash"),
}


async def test_a_record_says_who_called_what_under_which_policy(gateway, tenant, server):
    agent = tenant.add_agent(allow="main/read").at("/mcp")
    await agent.call("main__read", {"n": 1}, headers={"doorward-session": "morning"})
    await agent.call("main__write", {"n": 2})
    allowed, denied = tenant.records(event="call", tenant=tenant.name, agent="bot")
    assert allowed.keys() >= FIELDS
    said = ("tool", "args", "decision", "outcome", "guard", "code")
    assert [allowed[f] for f in said] == ["main/read", {"n": 1}, "allowed", "ok", None, None]
    assert [denied[f] for f in said[1:]] == [{"n": 2}, "denied", None, "scope", "OUT_OF_SCOPE"]
    assert "morning" in allowed["session"]
    assert allowed["duration_ms"] > 0
    assert "main/read" in gateway.run("export", "--revision", allowed["policy_revision"])
    assert (await tenant.api("GET", "audit?event=call")).json["results"] == [denied, allowed]


@pytest.mark.promise(4)
async def test_a_write_is_on_disk_before_the_server_has_answered(tenant, server, agent):
    await agent.call("write", {"gate": "bank"})
    id = await tenant.decide()
    call = asyncio.create_task(agent.call("write", {"gate": "bank"}))
    await eventually(server.calls)
    intent = tenant.records()[-1]
    assert (intent["event"], intent["approval"]["id"]) == ("intent", id)
    server.open_gate("bank")
    await call
    assert tenant.records(call_id=intent["call_id"])[-1]["outcome"] == "ok"
    events = [record["event"] for record in tenant.records(tool="main/write", agent="bot")]
    assert events == ["approval.requested", "call", "approval.approved", "intent", "call"]


async def test_a_call_whose_client_leaves_is_still_recorded(tenant, server, agent):
    call = asyncio.create_task(agent.call("read", {"gate": "never"}))
    await eventually(server.calls)
    call.cancel()
    assert await eventually(tenant.endings) == ["cancelled"]


async def test_every_change_names_its_actor(tenant, server, agent):
    changes = tenant.records()
    kinds = {record["event"].split(".")[0] for record in changes}
    assert kinds >= {"tenant", "server", "pin", "policy", "agent", "key"}
    for record in changes:  # The gateway may read a new server before `sync` does.
        actors = ("cli:", "system:doorward") if record["event"] == "pin.added" else "cli:"
        assert record["actor"].startswith(actors), record


async def test_commands_and_calls_append_to_one_chain_at_once(gateway, tenant, agent):
    keys = asyncio.to_thread(lambda: [tenant.new_key() for _ in range(10)])
    await asyncio.gather(keys, *(agent.call("read") for _ in range(60)))
    assert tenant.endings() == ["ok"] * 60
    verified = gateway.shell("audit", "verify", tenant.name)
    assert (verified.code, verified.out[:3]) == (0, "OK:")


async def test_verify_names_the_first_bad_record_of_an_export(gateway, tenant, agent, tmp_path):
    for n in range(3):
        await agent.call("read", {"n": n})
    checkpoint, export = tmp_path / "checkpoint", tmp_path / "trail.jsonl"
    *before, first, second, third = tenant.trail().splitlines()
    checkpoint.write_text(gateway.run("audit", "checkpoint", tenant.name))

    def verify(*last):
        export.write_text("\n".join([*before, *last, ""]))
        return gateway.attempt("audit", "verify", "--file", export, "--checkpoint", checkpoint)

    assert verify(first, second, third).code == 0
    edited = json.dumps(json.loads(second) | {"args": {"n": 7}})
    for rest in ([edited, third], [third], [third, second], []):
        found = verify(first, *rest)
        assert found.code == 1
        assert f"record {json.loads(second)['seq']}" in found.out


@pytest.mark.parametrize(
    "change", ["UPDATE governance_record SET agent = 'x'", "DELETE FROM governance_record"]
)
async def test_the_database_refuses_to_change_a_record(gateway, tenant, agent, change):
    with gateway.database() as database, pytest.raises(database.IntegrityError):
        database.execute(f"{change} WHERE tenant = '{tenant.name}'")
