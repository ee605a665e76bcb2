"""How the gateway answers requests whose HTTP framing is odd."""

import asyncio
import json
import re
from urllib.parse import urlsplit

import pytest

from tests.servers import MODERN


@pytest.fixture
def era():
    return MODERN


@pytest.fixture
async def connection(gateway):
    address = urlsplit(gateway.url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    yield reader, writer
    writer.close()


def call(agent, number=0, **headers):
    body = json.dumps(agent.message("tools/call", {"name": "read", "arguments": {"n": number}}))
    sent = {
        "host": urlsplit(agent.gateway.url).netloc,
        "authorization": f"Bearer {agent.key}",
        "content-type": "application/json",
        "content-length": len(body),
        "mcp-protocol-version": MODERN,
        **agent.routing("tools/call", "read"),
        **headers,
    }
    lines = [f"POST {agent.path} HTTP/1.1", *(f"{name}: {value}" for name, value in sent.items())]
    return "\r\n".join([*lines, "", body]).encode()


async def status(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
    return int(head.split()[1])


async def test_each_request_on_a_connection_is_judged_by_its_own_key(server, agent, connection):
    reader, writer = connection
    for key, expected in [(agent.key, 200), ("wrong", 401), (agent.key, 200)]:
        writer.write(call(agent, authorization=f"Bearer {key}"))
        assert await status(reader) == expected
    assert len(server.calls()) == 2


@pytest.mark.parametrize("between", [b"", b"\r\n"])
async def test_requests_sent_without_waiting_run_in_order(server, agent, connection, between):
    reader, writer = connection
    writer.write(between.join(call(agent, number) for number in range(5)))
    assert [await status(reader) for _ in range(5)] == [200] * 5
    assert server.calls() == [{"n": number} for number in range(5)]


async def test_a_head_whose_lines_end_in_a_bare_line_feed_is_refused(server, agent, connection):
    reader, writer = connection
    writer.write(call(agent).replace(b"\r", b""))
    assert await status(reader) == 400
    assert server.calls() == []
