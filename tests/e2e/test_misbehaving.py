"""A server that misbehaves costs one clear error, and processes are kept within bounds."""

import asyncio

import pytest

from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import Gateway
from tests.servers import LEGACY

pytestmark = pytest.mark.any_store

TRANSPORTS = ("sse", "stdio", "old-sse")


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    limits = {"silence_seconds": 3, "result_bytes": 200_000, "processes": 2}
    with Gateway(tmp_path_factory.mktemp("gateway"), **limits) as own:
        yield own


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_garbage_silence_and_endless_talk_each_end_in_one_error(tenant, scripted, transport):
    tenant.add_server("main", scripted(transport, LEGACY))
    agent = tenant.add_agent()
    for arguments, said in (
        ({"raw": "{not json"}, "not JSON"),
        ({"size": 300_000}, "over the limit"),
        ({"gate": "never"}, "said nothing for 3 seconds"),
    ):
        assert said in (await agent.call("read", arguments)).refusal["message"]
        assert (await agent.call("read")).text == "{}"
    assert "and no answer" in (await agent.call("read", {"babble": True})).refusal["message"]


async def test_a_redirect_is_followed_on_the_same_origin_only(tenant, scripted):
    server, elsewhere = tenant.add_server("main", scripted()), scripted()
    agent = tenant.add_agent()
    server.behave(redirect="/mcp/")
    assert (await agent.call("read")).text == "{}"
    server.behave(redirect=elsewhere.spec["url"])
    assert "another origin" in (await agent.call("read")).refusal["message"]
    assert elsewhere.received() == []


async def test_at_the_cap_an_idle_process_makes_room_and_a_busy_one_does_not(tenant, scripted):
    server = tenant.add_server("main", scripted("stdio"))
    first, second, third = (tenant.add_agent(name) for name in ("first", "second", "third"))
    busy = [asyncio.create_task(agent.call("read", {"gate": "g"})) for agent in (first, second)]
    await eventually(lambda: len(server.calls()) == 2)
    assert "all 2 server processes are busy" in (await third.call("read")).refusal["message"]
    server.open_gate("g")
    await asyncio.gather(*busy)
    assert (await third.call("read")).text == "{}"


async def test_a_command_that_keeps_failing_is_started_ever_less_often(tenant, scripted, tmp_path):
    spec, broken, starts = scripted("stdio").spec, tmp_path / "broken", tmp_path / "starts"
    script = f'if [ -e {broken} ]; then echo >> {starts}; exit 1; fi; exec "$@"'
    command = {"command": "sh", "args": ["-c", script, "sh", spec["command"], *spec["args"]]}
    tenant.add_server("main", command, protocol="2026-07-28")
    agent = tenant.add_agent()
    broken.touch()
    assert {(await agent.call("read")).code for _ in range(20)} == {"UPSTREAM_UNAVAILABLE"}
    assert len(starts.read_text()) < 10
    broken.unlink()

    async def served():
        return (await agent.call("read")).code is None

    await eventually(served)
