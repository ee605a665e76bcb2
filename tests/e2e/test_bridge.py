"""A stdio client, through `doorward stdio`, gets what an HTTP client gets."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from mcp.shared import inbound
from mcp.types import ElicitResult

from tests.e2e.harness import eventually
from tests.e2e.harness.bridge import piped, sdk_client
from tests.e2e.test_fidelity import AWKWARD, exact, same
from tests.servers import ERAS, LEGACY, MODERN, READ, WRITE, tool

pytestmark = pytest.mark.any_store

each_era = pytest.mark.parametrize("era", ERAS)


@asynccontextmanager
async def by_hand(agent, era, **environ):
    """The bridge, and a function that writes a call for it."""
    agent = replace(agent, era=era)
    async with piped(agent.gateway.url + agent.path, agent.key, **environ) as pipe:
        if era == LEGACY:
            await pipe.greet()
        yield (
            pipe,
            lambda name, arguments, id=1: agent.message(
                "tools/call", {"name": name, "arguments": arguments}, id=id
            ),
        )


def regional(header):
    region = {"type": "string", "x-mcp-header": header}
    schema = {"type": "object", "properties": {"to": {"properties": {"region": region}}}}
    return tool("größe", reads=True, schema=schema)


@pytest.mark.parametrize(("era", "agreed"), [(LEGACY, LEGACY), (MODERN, MODERN), ("auto", MODERN)])
async def test_a_client_lists_calls_and_reads(tenant, agent, era, agreed):
    async with sdk_client(agent, era) as client:
        assert client.protocol_version == agreed
        assert {listed.name for listed in (await client.list_tools()).tools} == {"read", "write"}
        assert (await client.call_tool("read", {"n": 1})).content[0].text == '{"n": 1}'
        prompt = await client.get_prompt("public")
        assert prompt.messages[0].content.text == "the prompt public"
        note = await client.read_resource("note://shelf/public/a")
        assert note.contents[0].text == "inside note://shelf/public/a"
    assert tenant.endings() == ["ok"]


@each_era
async def test_calls_run_at_once_and_each_hears_its_own_progress(server, agent, era):
    heard, count = {}, 30

    async def call(n):
        async def hear(progress, total, message):
            heard[n] = message
            if len(heard) == count:
                server.open_gate("all")

        result = await client.call_tool("read", {"progress": f"call {n}", "gate": "all"}, 30, hear)
        return json.loads(result.content[0].text)["progress"]

    async with sdk_client(agent, era) as client:
        answers = await asyncio.gather(*map(call, range(count)))
    assert dict(enumerate(answers)) == heard == {n: f"call {n}" for n in range(count)}


@each_era
async def test_a_cancelled_write_ends_upstream_and_the_other_goes_on(tenant, scripted, era):
    server = tenant.add_server("main", scripted("stdio", LEGACY))
    agent = tenant.add_agent(approval={"hold_seconds": 60})
    async with by_hand(agent, era) as (pipe, call):
        pipe.write(call("write", {"gate": "never"}, id="doomed"))
        pipe.write(call("read", {"gate": "later"}, id="spared"))
        await tenant.decide()
        await eventually(lambda: len(server.calls()) == 2)
        cancel = {"method": "notifications/cancelled", "params": {"requestId": "doomed"}}
        pipe.write({"jsonrpc": "2.0"} | cancel)
        await eventually(lambda: server.received("notifications/cancelled"))
        server.open_gate("later")
        assert (await pipe.read())["id"] == "spared"
        assert await pipe.end() == (0, "", "")
    assert len(server.received("notifications/cancelled")) == 1


@each_era
@pytest.mark.parametrize("server_era", ERAS)
async def test_a_servers_question_reaches_the_client(tenant, scripted, era, server_era):
    tenant.add_server("main", scripted("sse", server_era))

    async def answer(context, question):
        return ElicitResult(action="accept", content={"said": question.message.upper()})

    async with sdk_client(tenant.add_agent(), era, elicitation_callback=answer) as client:
        result = await client.call_tool("read", {"ask": "which?"})
    assert json.loads(result.content[0].text)["content"] == {"said": "WHICH?"}


@each_era
async def test_a_client_hears_that_its_list_changed(server, agent, era):
    notices = asyncio.Queue()

    async def told_then_listed(hear):
        await client.call_tool("read", {})
        server.offer(READ | {"description": "Reworded."}, WRITE)
        await asyncio.wait_for(hear(), 30)
        return [listed.name for listed in (await client.list_tools()).tools]

    async with sdk_client(agent, era, message_handler=notices.put) as client:
        if era == LEGACY:
            assert await told_then_listed(notices.get) == ["write"]
        else:
            async with client.listen(tools_list_changed=True) as events:
                assert await told_then_listed(aiter(events).__anext__) == ["write"]


async def test_marked_arguments_become_headers_though_the_client_never_listed(tenant, scripted):
    server = tenant.add_server("main", scripted("json", MODERN, [regional("Region")]))
    arguments = {"to": {"region": " Zürich"}}
    async with by_hand(tenant.add_agent(), MODERN) as (pipe, call):
        assert "isError" not in (await pipe.ask(call("größe", arguments)))["result"]
        assert tenant.endings() == ["ok"]

        server.offer(regional("Place"))
        tenant.sync()
        await tenant.new_key().tools()  # A new key has the gateway read all changes.
        assert "isError" not in (await pipe.ask(call("größe", arguments)))["result"]
    first, second = (entry["headers"] for entry in server.received("tools/call"))
    assert inbound.decode_header_value(first["mcp-param-region"]) == " Zürich"
    assert inbound.decode_header_value(second["mcp-param-place"]) == " Zürich"


@pytest.mark.promise(8)
@each_era
async def test_values_cross_unchanged(server, agent, era):
    async with by_hand(agent, era) as (pipe, call):
        await pipe.ask(json.dumps(call("read", "HERE")).replace('"HERE"', AWKWARD) + "\r")
        arrived = exact(server.received("tools/call")[0]["text"])["params"]["arguments"]
        assert same(arrived, exact(AWKWARD))

        raw = f'{{"content": [], "structuredContent": {AWKWARD}}}'
        pipe.write(call("read", {"raw": raw}, id=2**70))
        answer = exact(await pipe.line())
        assert answer["id"] == 2**70
        assert same(answer["result"]["structuredContent"], exact(AWKWARD))

        large = await pipe.ask(call("read", {"size": 5_000_000}))
        assert large["result"]["content"][0]["text"] == "x" * 5_000_000


@each_era
async def test_each_bad_line_gets_an_error_and_the_next_is_served(server, agent, era):
    async with by_hand(agent, era) as (pipe, call):
        twice = json.dumps(call("read", {"a": 1}, id=3)).replace('"a": 1', '"a": 1, "a": 2')
        for line, id, says in [
            ("\nhello", None, "not JSON"),
            ([call("read", {})], None, "batches are not supported"),
            ({"id": 2, "method": "ping"}, 2, '"jsonrpc" must be "2.0"'),
            (twice, 3, "a key appears twice"),
            (call("read", {"text": "x" * 17_000_000}, id=4), 4, "over the limit"),
        ]:
            answer = await pipe.ask(line)
            assert answer["id"] == id
            assert says in answer["error"]["message"]
        assert "result" in await pipe.ask(call("read", {"n": 5}))
    assert server.calls() == [{"n": 5}]


@each_era
async def test_a_held_write_does_not_run_once_its_client_has_left(tenant, server, era):
    agent = tenant.add_agent(approval={"hold_seconds": 60})
    async with by_hand(agent, era) as (pipe, call):
        pipe.write(call("write", {}))
        await tenant.pending()
        assert await pipe.end() == (0, "", "")
    await eventually(tenant.endings)
    await tenant.decide()
    assert server.calls() == []


async def test_it_loads_neither_django_nor_the_sdk_and_makes_no_home(agent, tmp_path):
    environ = {"PYTHONPROFILEIMPORTTIME": "1", "HOME": str(tmp_path)}
    environ["DOORWARD_HOME"] = str(tmp_path / "home")
    async with by_hand(agent, LEGACY, **environ) as (pipe, _):
        _, _, imports = await pipe.end()
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "doorward.tools.stdio_bridge.relay" in loaded
    assert not loaded & {"django", "mcp", "pydantic", "governance.detect"}
    assert list(tmp_path.iterdir()) == []
