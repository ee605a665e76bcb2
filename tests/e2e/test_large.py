"""Messages that are worked on in other processes are governed as small ones are."""

import asyncio
import json
import re
import secrets
from contextlib import closing
from functools import partial

import psutil
import pytest

from governance.offload.lending import INLINE_BYTES
from proxy.refusals import RESUME
from tests.credentials import fake
from tests.e2e.harness import eventually
from tests.e2e.harness.console import Person
from tests.e2e.tasks import TaskClient
from tests.e2e.test_inspection import OVERRIDE
from tests.e2e.test_masks import EMAIL, ENV, PASSWORD, UNASKED, markers
from tests.e2e.test_rounds import ASKING, CAN_ANSWER, SAID
from tests.e2e.test_subscriptions import PUBLIC
from tests.e2e.test_tasks import PAIRS, task_server
from tests.servers import ERAS, LEGACY, MODERN, READ, WRITE, real, taking
from tests.servers.scripted import META

pytestmark = pytest.mark.any_store

LINE = "The canteen opens at nine and closes at four.\n"
PROSE = LINE * (INLINE_BYTES * 3 // 2 // len(LINE))
LARGE = {"n": 1, "note": PROSE}
LINKS = [("stdio", LEGACY), ("json", MODERN), ("sse", LEGACY)]
REQUIRED = "CONFIRMATION_REQUIRED"


def answering(**result):
    """Arguments for which a scripted server gives this result."""
    return {"raw": json.dumps({"content": []} | result)}


def last_call(tenant):
    return tenant.records(event="call")[-1]


async def with_processes_killed(gateway, request):
    children = psutil.Process(gateway.pid).children(recursive=True)
    processes = [child for child in children if "offload.process" in " ".join(child.cmdline())]
    for process in processes:
        process.suspend()
    asking = asyncio.create_task(request)
    await asyncio.sleep(1)
    for process in processes:
        process.kill()
    return await asking


@pytest.mark.parametrize(("transport", "era"), LINKS)
async def test_results_are_scrubbed_masked_blocked_and_limited(tenant, scripted, transport, era):
    own = tenant.variables["OWN"] = secrets.token_hex(16)
    given = {"env": {"T": "${OWN}"}} if transport == "stdio" else {"headers": {"X-Key": "${OWN}"}}
    server = tenant.add_server("main", scripted(transport, era), **given)
    agent = tenant.add_agent()
    assert json.loads((await agent.call("read", LARGE)).text) == server.calls()[0] == LARGE

    server.recite(f"{PROSE}Use {own} or\nDB_PASSWORD={PASSWORD}")
    text = {"type": "text", "text": "$PHRASE"}
    for result in ({"content": [text]}, {"structuredContent": text}, {"other": text}):
        answer = await agent.call("read", answering(**result))
        assert len(markers(answer.body)) == 2
        assert (own in answer.body, PASSWORD in answer.body) == (False, False)
    error = (await agent.call("read", {"error": "No.", "data": "$PHRASE"})).json["error"]
    assert re.sub(r"\[.*?\]", "it", error["data"]) == f"{PROSE}Use it or\nDB_PASSWORD=it"

    server.recite(f"{PROSE}Lesson 4, with {own}. {OVERRIDE}")
    blocked = await agent.call("read", {"page": "$PHRASE"})
    assert (blocked.code, "Lesson 4" in blocked.body) == ("BLOCKED", False)
    (excerpt,) = last_call(tenant)["details"]["excerpts"]
    assert re.search(r"Lesson 4, with \[REDACTED:.*" + re.escape(OVERRIDE), excerpt["text"])
    assert own not in tenant.trail()

    server.recite(PROSE)
    for depth in (300, 5000):
        nested = f'{{"content": [], "structuredContent": {"[" * depth}"$PHRASE"{"]" * depth}}}'
        assert (await agent.call("read", {"raw": nested})).code == "TOO_LARGE"
    assert (await agent.call("read", {"n": 1})).code is None


@pytest.mark.parametrize("era", ERAS)
async def test_a_write_is_coerced_redacted_approved_and_run_once(tenant, scripted, era):
    write = taking("write", "note", n={"type": "integer"})
    server = tenant.add_server("main", scripted(tools=[write]))
    agent = await tenant.add_agent(inspection={"pii": "redact"}).at("/mcp").speaking(era)
    sent = {"n": "5", "note": PROSE + EMAIL}
    final = {"n": 5, "note": PROSE + "[REDACTED:EMAIL]"}
    asked = await agent.call("main__write", sent)
    named = {"approval_id": asked.details["approval_id"]}
    assert ((await tenant.pending())["arguments"], server.calls()) == (final, [])
    await tenant.decide()
    assert json.loads((await agent.call(RESUME, named)).text) == final
    assert (await agent.call(RESUME, named)).code == "CONFIRMATION_REPLAYED"

    sent["n"] = "6"
    assert (await agent.call("main__write", sent)).code == REQUIRED
    await tenant.decide()
    assert (await agent.call("main__write", sent)).code is None
    assert (await agent.call("main__write", sent | {"n": "six"})).code == "INVALID_ARGUMENTS"
    assert (await agent.call("main__write", {"note": PROSE + OVERRIDE})).code == "BLOCKED"
    assert server.calls() == [final, final | {"n": 6}]
    assert EMAIL not in tenant.trail()


async def test_an_approved_write_goes_on_through_a_later_round(tenant, server, agent):
    params = {"name": "write", "arguments": LARGE | ASKING}
    assert (await agent.request("tools/call", params, CAN_ANSWER)).code == REQUIRED
    await tenant.decide()
    state = (await agent.request("tools/call", params, CAN_ANSWER)).result["requestState"]
    params |= {"requestState": state, "inputResponses": {"q": SAID}}
    assert json.loads((await agent.request("tools/call", params, CAN_ANSWER)).text) == SAID
    assert server.calls() == [LARGE | ASKING] * 2


async def test_a_file_is_read_masked_and_written_back_whole(tenant, tmp_path):
    (file := tmp_path / ".env").write_text(PROSE + ENV)
    tenant.add_server("main", real.filesystem(tmp_path))
    agent, here = tenant.add_agent(), {"path": str(file)}
    read = await agent.call("read_text_file", here)
    assert (len(markers(read.text)), PASSWORD in read.body) == (2, False)
    edited = here | {"content": read.text.replace("DEBUG=1", "DEBUG=0")}
    assert (await agent.call("write_file", edited)).code == REQUIRED
    await tenant.decide()
    assert (await agent.call("write_file", edited)).code is None
    assert file.read_text() == PROSE + ENV.replace("DEBUG=1", "DEBUG=0")


async def test_a_secret_in_a_writes_result_is_masked_with_a_remark(tenant, server):
    server.behave(says={"write": PROSE + (key := fake("github"))})
    answer = await tenant.add_agent(rules=UNASKED).call("write")
    said, remark = (block["text"] for block in answer.result["content"])
    assert (said, key in answer.body) == (PROSE + markers(said)[0], False)
    assert "Doorward masked a secret" in remark


async def test_the_search_surface_confirms_and_invokes(tenant, server):
    agent = tenant.add_agent(surface="search").at("/mcp")
    read = await agent.call("invoke_tool", {"name": "main/read", "args": LARGE})
    assert json.loads(read.text) == LARGE
    write = {"name": "main/write", "args": LARGE}
    confirmed = json.loads((await agent.call("confirm_action", write)).text)
    assert confirmed["preview"]["args"].startswith("as sent")
    await tenant.decide()
    write["confirmation_token"] = confirmed["confirmation_token"]
    other = await agent.call("invoke_tool", write | {"args": LARGE | {"n": 2}})
    assert other.code == "CONFIRMATION_MISMATCH"
    assert (await agent.call("invoke_tool", write)).code is None
    assert (await agent.call("invoke_tool", write | {"name": "main/none"})).code == "OUT_OF_SCOPE"
    assert (await agent.call("invoke_tool", {"args": LARGE})).code == "INVALID_ARGUMENTS"
    assert server.calls() == [LARGE] * 2


@pytest.mark.parametrize("era", ERAS)
async def test_a_held_write_is_one_task_whose_answer_is_kept(tenant, server, agent, era):
    client = await TaskClient.of(agent, era)
    task = await client.start("write", LARGE)
    assert (await client.start("write", LARGE))["taskId"] == task["taskId"]
    await tenant.decide()
    for _ in range(2):
        assert json.loads((await client.answer(task)).text) == LARGE
    assert server.calls() == [LARGE]


@pytest.mark.parametrize(("era", "server_era"), PAIRS)
async def test_the_result_of_a_servers_task_is_screened(tenant, era, server_era):
    async with task_server(tenant, server_era) as server:
        agent = tenant.add_agent(read_only="*", inspection={"pii": "redact"})
        client = await TaskClient.of(agent, era)
        task = await client.start("slow_compute", {"seconds": 60})
        (theirs,) = await eventually(server.tasks.values)
        theirs.end({"result": {"content": [{"type": "text", "text": PROSE + EMAIL}]}})
        assert (await client.answer(task)).text == PROSE + "[REDACTED:EMAIL]"


@pytest.mark.parametrize("era", ERAS)
async def test_resources_and_prompts_of_merged_servers_are_named_and_masked(tenant, scripted, era):
    server = tenant.add_server("main", scripted())
    tenant.add_server("other", scripted(tools=[READ]))
    agent, uri = await tenant.add_agent().at("/mcp").speaking(era), f"doorward://main/{PUBLIC}"
    server.behave(says=dict.fromkeys((PUBLIC, "public"), f"{PROSE}DB_PASSWORD={PASSWORD}"))
    (content,) = (await agent.request("resources/read", {"uri": uri})).result["contents"]
    assert content == {"uri": uri, "text": f"{PROSE}DB_PASSWORD={markers(content['text'])[0]}"}
    asked = {"name": "main__public", "arguments": {"note": PROSE}}
    (message,) = (await agent.request("prompts/get", asked)).result["messages"]
    assert message["content"]["text"].startswith(f"{PROSE}DB_PASSWORD=[REDACTED:")

    many = [{"name": "a", "uri": f"note://{n}", "description": LINE * 50} for n in range(90)]
    server.offer(READ, WRITE, resources=many)
    listed = {entry["uri"] for entry in (await agent.request("resources/list")).result["resources"]}
    assert {f"doorward://main/{entry['uri']}" for entry in many} <= listed


@pytest.mark.parametrize(("transport", "era"), [("stdio", LEGACY), ("sse", MODERN)])
async def test_notices_stay_in_order_behind_a_slow_one(tenant, scripted, transport, era):
    server, agent = tenant.add_server("main", scripted(transport, era)), tenant.add_agent()
    arguments = {"progress": "$PHRASE", "log": f"It is {PASSWORD}", "size": 1}
    meta = {"progressToken": 1, f"{META}logLevel": "info"}
    server.recite(PROSE + ENV)
    answer = await agent.call("read", arguments, meta)
    progress, log, _ = (json.loads(text).get("params") for text in answer.texts)
    assert log["data"] == f"It is {markers(progress['message'])[0]}"

    server.recite(PROSE + OVERRIDE)
    answer = await agent.call("read", arguments | {"log": "Still here."}, meta)
    assert (answer.progress, "Still here." in answer.texts[0], answer.text) == ([], True, "x")


@pytest.mark.parametrize("holder", ["result", "error"])
async def test_a_result_that_is_shaped_like_a_task_is_read_whole(server, agent, holder):
    arguments = answering(**{holder: {"data": "$PHRASE"}})
    server.recite(PROSE)
    assert (await agent.call("read", arguments)).result[holder] == {"data": PROSE}
    server.recite(PROSE + OVERRIDE)
    assert (await agent.call("read", arguments)).code == "BLOCKED"


async def test_a_process_that_is_killed_costs_one_call_and_not_its_link(gateway, tenant, scripted):
    tenant.add_server("main", scripted("stdio")).recite(PROSE * 2)
    agent, large = tenant.add_agent(), answering(other="$PHRASE")
    assert (await agent.call("read", large)).code is None
    answer = await with_processes_killed(gateway, agent.call("read", large))
    assert answer.code in ("UPSTREAM_UNAVAILABLE", None)  # None if it came only now.
    assert (await agent.call("read", large)).code is None


async def test_a_large_demand_to_open_a_url_is_a_question(tenant, scripted):
    tenant.add_server("main", scripted("json", LEGACY)).recite(PROSE)
    visit = {"mode": "url", "url": "https://example.com/connect", "message": "$PHRASE"}
    demand = {"error": "first", "code": -32042, "data": {"elicitations": [visit]}}
    able = {f"{META}clientCapabilities": {"elicitation": {"url": {}}}}
    result = (await tenant.add_agent().call("read", demand, able)).result
    (question,) = result["inputRequests"].values()
    assert question["params"] == visit | {"message": PROSE}


async def test_a_large_notice_loses_the_servers_credential(tenant, scripted):
    own = tenant.variables["OWN"] = secrets.token_hex(16)
    server = tenant.add_server("main", scripted("stdio"), env={"T": "${OWN}"})
    server.recite(f"{PROSE * 2}Use {own}")
    answer = await tenant.add_agent().call("read", {"progress": "$PHRASE"}, {"progressToken": 1})
    assert json.loads(answer.texts[0])["params"]["message"].endswith("Use [REDACTED:CREDENTIAL]")


async def test_a_large_calls_page_and_its_api_record_show_all_of_it(gateway, tenant, server, agent):
    note = f"{PROSE * 2}<b>\u200b and the end"
    asked = await agent.call("write", {"note": note, "n": 1})
    assert (await tenant.pending())["arguments"] == {"note": note, "n": 1}
    with closing(Person(gateway, tenant.add_user("ann", "approver"))) as ann:
        page = await asyncio.to_thread(ann.open, asked.details["url"])
    assert page.text.count(LINE.strip()) == note.count(LINE)
    assert re.search(r"<b> ?U\+200B ?and the end", page.text)
    listed = await with_processes_killed(gateway, tenant.api("GET", "approvals"))
    assert listed.status in (503, 200)  # 200 if it came only now.
    assert (await tenant.pending())["arguments"]["note"] == note


async def test_a_large_catalogue_that_a_server_announces_is_checked(tenant, scripted):
    server, agent = tenant.add_server("main", scripted("stdio")), tenant.add_agent()
    assert (await agent.call("read")).code is None
    wordy = [READ | {"name": f"t{n}", "description": PROSE} for n in range(3)]
    server.offer(READ, *wordy, READ | {"name": "poisoned", "description": OVERRIDE})
    server.announce("tools/list_changed")
    added = await eventually(lambda: tenant.records(event="pin.added", tool="main/poisoned"))
    assert "critical" in {finding["severity"] for finding in added[0]["findings"]}


async def test_scripts_check_a_large_catalogue_at_once(tenant, scripted):
    tools = [READ | {"name": f"t{n}", "description": PROSE} for n in range(3)]
    tenant.add_server("main", scripted(tools=tools))
    check = partial(tenant.api, "POST", "pins/check", {"server": f"{tenant.name}/main"})
    answers = await asyncio.gather(*(check() for _ in range(4)))
    assert [answer.json.get("ok") for answer in answers] == [True] * 4
