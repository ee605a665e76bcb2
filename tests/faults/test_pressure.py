"""Clients that do not read, and a tenant that does not stop."""

import asyncio
import json
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest

from tests.e2e.harness import eventually
from tests.e2e.harness.gateway import Gateway
from tests.faults.books import Books, via

REQUESTS = 20
SIZE = 6_000_000
"""More than the kernel buffers for a connection."""


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    limits = {"tenant_requests": REQUESTS, "processes": 2, "reader_seconds": 2}
    with Gateway(tmp_path_factory.mktemp("gateway"), jobs=False, **limits) as own:
        yield own


def call_and_never_read(agent, arguments):
    body = json.dumps(agent.message("tools/call", {"name": "read", "arguments": arguments}))
    address = urlsplit(agent.gateway.url)
    headers = agent.headers | agent.routing("tools/call", "read") | {"host": address.netloc}
    headers |= {"content-type": "application/json", "content-length": len(body)}
    lines = [f"{name}: {value}\r\n" for name, value in headers.items() if value]
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect((address.hostname, address.port))
    client.sendall(f"POST {agent.path} HTTP/1.1\r\n{''.join(lines)}\r\n{body}".encode())
    return client


async def outlast_slow_readers(agent, tenant):
    def connected(ports):
        connections = psutil.Process(agent.gateway.pid).net_connections()
        return any(c.raddr and c.raddr.port in ports for c in connections)

    with ExitStack() as stack:
        ports = {
            stack.enter_context(call_and_never_read(agent, arguments)).getsockname()[1]
            for arguments in ({"size": SIZE}, {"size": SIZE, "log": "first"})
        }
        await eventually(lambda: len(tenant.records(event="call", outcome="ok")) == 3)
        assert (await agent.call("read")).code is None
        await eventually(lambda: not connected(ports))


@pytest.mark.skipif(not psutil.LINUX, reason="needs TCP_USER_TIMEOUT")
async def test_a_client_that_does_not_read_is_cut_off(tenant, agent):
    await agent.call("read")
    await outlast_slow_readers(agent, tenant)


@pytest.mark.skipif(not psutil.LINUX, reason="needs TCP_USER_TIMEOUT")
async def test_a_client_that_does_not_read_blocks_no_other_handed_request(twin, tenant, scripted):
    tenant.add_server("main", scripted("stdio"))
    agent = tenant.add_agent()
    await agent.call("read")
    await outlast_slow_readers(via(twin, agent), tenant)


async def test_a_tenants_flood_leaves_room_for_another(tenant, other_tenant, scripted):
    """It fills its share of requests and of processes, and keeps knocking."""
    hung = tenant.add_server("main", scripted("stdio"))
    flooders = [tenant.add_agent(name) for name in ("one", "two")]
    server = other_tenant.add_server("main", scripted("stdio"))
    quiet, books = other_tenant.add_agent(), Books(other_tenant, server)
    stuck = [
        asyncio.create_task(flooder.call("read", {"gate": "open"}))
        for flooder in flooders * (REQUESTS // 2)
    ]
    await eventually(lambda: len(hung.calls()) == REQUESTS)

    async def knock():
        answers = [await flooders[0].call("read") for _ in range(10)]
        return {(answer.status, answer.code) for answer in answers}

    flood = asyncio.gather(*(knock() for _ in range(50)))
    for _ in range(5):
        await books.call(quiet, "read")
    await books.call(quiet, "write", await books.approved_write(quiet))
    assert await books.compare() == {None: 6, "CONFIRMATION_REQUIRED": 1}
    assert await flood == [{(429, "RATE_LIMITED")}] * 50
    assert len(hung.calls()) == REQUESTS

    hung.open_gate("open")
    assert {answer.code for answer in await asyncio.gather(*stuck)} == {None}
    assert (await flooders[0].call("read")).code is None
