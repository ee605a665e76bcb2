"""A known key that is refused by HTTP status leaves a record, and a flood leaves few."""

import asyncio
import json
from dataclasses import replace

import pytest

from tests.e2e.harness import eventually, http
from tests.e2e.harness.gateway import Gateway
from tests.servers import LEGACY

pytestmark = pytest.mark.promise(4)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    limits = {"request_bytes": 10_000, "tenant_requests": 1, "refusal_seconds": 3600}
    made = Gateway(tmp_path_factory.mktemp("gateway"), store_seconds=30, **limits)
    made.env |= {"DOORWARD_LOG_LEVEL": "INFO", "DOORWARD_LOG_FORMAT": "json"}
    with made:
        yield made


def refusals(tenant):
    return tenant.records(event="request.refused")


def counts(tenant):
    return [record["details"]["requests"] for record in refusals(tenant)]


async def test_each_cause_is_recorded(tenant, server, agent):
    url, stale = agent.gateway.url + agent.path, replace(agent, era=LEGACY, session="none")
    refused = [
        (400, "BAD_REQUEST", await agent.post("{not json")),
        (400, "HEADER_MISMATCH", await agent.call("read", headers={"mcp-name": "write"})),
        (403, "FOREIGN_ORIGIN", await agent.call("read", headers={"origin": "https://x.example"})),
        (404, "OUT_OF_SCOPE", await agent.at("/mcp/absent").call("read")),
        (404, "NO_SUCH_SESSION", await stale.call("read")),
        (405, "METHOD_NOT_ALLOWED", await http.request("PUT", url, None, agent.headers)),
        (413, "TOO_LARGE", await agent.call("read", {"text": "x" * 10_000})),
        (415, "NOT_JSON", await agent.call("read", headers={"content-type": "text/plain"})),
    ]
    async with agent.listening():
        refused.append((429, "RATE_LIMITED", await agent.call("read")))
    assert [answer.status for *_, answer in refused] == [status for status, *_ in refused]
    assert server.calls() == []
    recorded = [(r["details"]["status"], r["code"]) for r in refusals(tenant)]
    assert recorded == [(status, code) for status, code, _ in refused]
    assert {(r["agent"], r["decision"], r["details"]["key"]) for r in refusals(tenant)} == {
        ("bot", "denied", agent.key[:12])
    }


async def test_a_revoked_or_expired_key_is_recorded_and_told_no_more_than_a_stranger(
    tenant, server, agent
):
    tenant.gateway.run("key", "revoke", agent.key[:12])
    expiring = tenant.new_key("bot", "--expires", "1s")

    async def has_expired():
        return (await expiring.request("tools/list")).status == 401

    await eventually(has_expired)
    stranger = replace(agent, key=agent.key[:-4] + "zzzz")
    assert len({(await each.call("read")).body for each in (agent, expiring, stranger)}) == 1
    assert server.calls() == []
    assert [(r["code"], r["details"]["key"]) for r in refusals(tenant)] == [
        ("KEY_EXPIRED", expiring.key[:12]),
        ("KEY_REVOKED", agent.key[:12]),
    ]


async def test_a_record_names_a_real_server_and_quotes_nothing(tenant, server):
    agent = tenant.add_agent(allow=[])
    await agent.call("read")
    await agent.at(f"/mcp/{agent.key}").call("read", headers={"origin": "https://hunter.example"})
    await agent.at("/mcp").post('{"hunter": 1, "hunter": 2}', {"doorward-session": "hunter"})
    assert [r["details"]["servers"] for r in refusals(tenant)] == [["main"], [], []]
    assert "hunter" not in tenant.trail()
    assert agent.key not in tenant.trail()


async def test_a_flood_is_counted_and_the_count_survives_a_stop(tenant, server, agent, gateway):
    await asyncio.gather(*(agent.at(f"/mcp/guess-{n}").call("read") for n in range(200)))
    assert counts(tenant) == [1]
    gateway.stop()
    gateway.start()
    assert counts(tenant) == [1, 199]
    lines = [json.loads(line) for line in gateway.log().splitlines() if line.startswith("{")]
    logged = [line for line in lines if line.get("tenant") == tenant.name]
    assert [
        (e["message"], e["agent"], e["result"], e["status"], e["requests"]) for e in logged
    ] == [("refused", "bot", "OUT_OF_SCOPE", 404, requests) for requests in (1, 199)]


class TestWithShortWindows:
    @pytest.fixture(scope="class")
    @classmethod
    def gateway(cls, tmp_path_factory):
        with Gateway(tmp_path_factory.mktemp("gateway"), refusal_seconds=0.3) as own:
            yield own

    async def test_the_count_is_recorded_when_its_window_ends(self, tenant, server, agent):
        await asyncio.gather(*(agent.post("{") for _ in range(50)))
        await eventually(lambda: sum(counts(tenant)) == 50)
        assert len(counts(tenant)) < 10
