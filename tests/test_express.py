"""The express lane, on real sockets, and held to what uvicorn alone makes of the same bytes."""

import asyncio
import json
import random
import re
import socket
from contextlib import asynccontextmanager, suppress
from functools import partial

import pytest
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from doorward.express import MAX_BODY_BYTES, MAX_HEAD_BYTES, MAX_HEADERS, REMEMBERED_HEADS, Express
from proxy.entry.mcp.admission import MEMO

START = {"type": "http.response.start", "status": 200, "headers": []}


def post(body=b"{}", *lines, target=b"/mcp"):
    head = b"POST %b HTTP/1.1" % target, b"Host: x", b"Content-Length: %d" % len(body), *lines
    return b"\r\n".join([*head, b"", body])


def part(body, more=True):
    return {"type": "http.response.body", "body": body, "more_body": more}


async def echo(scope, receive, send):
    events = [await receive()]
    while events[-1].get("more_body"):
        events.append(await receive())
    seen = {name: scope[name] for name in ("method", "path", "query_string", "http_version")}
    seen["headers"] = [pair for pair in scope["headers"] if pair[0] != b"content-length"]
    seen["body"] = b"".join(event.get("body", b"") for event in events)
    body = json.dumps(seen, default=lambda data: data.decode("latin-1")).encode()
    lane = b"lane", b"express" if MEMO in scope else b"general"
    await send(START | {"headers": [(b"content-length", b"%d" % len(body)), lane]})
    await send(part(body, more=False))


class Peer:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def answer(self):
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(re.search(rb"content-length: (\d+)", head)[1])
        lane = re.search(rb"lane: (\w+)", head)[1].decode()
        return lane, json.loads(await self.reader.readexactly(length))

    async def ask(self, request):
        self.writer.write(request)
        return await self.answer()

    async def drip(self, *pieces):
        for piece in pieces:
            self.writer.write(piece)
            await turns()


async def turns():
    """Enough of the event loop's for what was written to be read, and answered."""
    for _ in range(16):
        await asyncio.sleep(0)


def configured(app, **options):
    quiet = {"lifespan": "off", "log_config": None, "date_header": False, "access_log": False}
    config = uvicorn.Config(app, port=0, http=partial(Express, app), **quiet, **options)
    config.load()
    return config


@asynccontextmanager
async def serving(app=echo, **options):
    """Yields what opens a connection. Its `server` is uvicorn's."""
    config = configured(app, **options)
    server, peers = uvicorn.Server(config), []
    server.lifespan = config.lifespan_class(config)
    await server.startup()

    async def connect():
        address = server.servers[0].sockets[0].getsockname()
        peers.append(Peer(*await asyncio.open_connection(*address)))
        return peers[-1]

    connect.server = server
    try:
        yield connect
    finally:
        for peer in peers:
            peer.writer.transport.abort()
        await server.shutdown()


async def test_each_request_on_a_connection_has_its_own_headers_and_body():
    async with serving() as connect:
        peer = await connect()
        for n in [*range(2 * REMEMBERED_HEADS + 1), 0, 0, 1]:
            body, key = b"x" * random.Random(n).randrange(200), f"Bearer {n}"
            lane, seen = await peer.ask(post(body, f"Authorization: {key}".encode()))
            assert (lane, seen["body"]) == ("express", body.decode())
            assert seen["headers"] == [["host", "x"], ["authorization", key]]


@pytest.mark.parametrize(
    "request_",
    [
        post(b""),
        post(b"x" * MAX_BODY_BYTES),
        post(b"a\r\n\r\nb\nc"),
        post(b"{}", b"Connection: keep-alive", target=b"/mcp/a-b/?tenant=t"),
    ],
    ids=["empty", "largest", "line breaks", "query"],
)
async def test_a_plain_post_takes_the_express_lane_however_it_is_cut(request_):
    async with serving() as connect:
        peer = await connect()
        for cut in range(min(len(request_), 120)):
            await peer.drip(request_[:cut], request_[cut:])
            lane, seen = await peer.answer()
            assert (lane, seen["body"].encode()) == ("express", request_.split(b"\r\n\r\n", 1)[1])


CHUNKED = b"POST /mcp HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"
OTHERS = {
    "get": b"GET /mcp HTTP/1.1\r\n\r\n",
    "console": post(target=b"/admin/"),
    "escaped path": post(target=b"/mcp/a%20b"),
    "chunked": CHUNKED,
    "large": post(b"x" * (MAX_BODY_BYTES + 1)),
    "long head": post(b"{}", b"cookie: " + b"x" * MAX_HEAD_BYTES),
    "many headers": post(b"{}", *[b"a:"] * MAX_HEADERS),
    "not ascii": post(b"{}", b"name: \xe9"),
}


@pytest.mark.parametrize("name", OTHERS)
async def test_any_other_request_gives_the_connection_to_uvicorn_for_good(name):
    async with serving() as connect:
        peer = await connect()
        lanes = [(await peer.ask(request))[0] for request in (post(), OTHERS[name], post())]
        assert lanes == ["express", "general", "general"]
        assert len(connect.server.server_state.connections) == 1


async def test_requests_sent_without_waiting_are_answered_in_order():
    bodies = [b"%d" % n * 9000 for n in range(30)]
    async with serving() as connect:
        peer = await connect()
        peer.writer.write(b"".join(map(post, bodies)))
        assert [(await peer.answer())[1]["body"].encode() for _ in bodies] == bodies


async def test_a_line_break_after_each_body_is_overlooked():
    async with serving() as connect:
        peer = await connect()
        for body in (b"1", b"2", b"3"):
            assert (await peer.ask(post(body) + b"\r\n"))[1]["body"] == body.decode()


async def test_a_head_whose_lines_end_in_a_bare_line_feed_is_refused_at_once():
    async with serving() as connect:
        peer = await connect()
        peer.writer.write(post().replace(b"\r", b""))
        assert (await peer.reader.read()).startswith(b"HTTP/1.1 400")


LINES = [
    *(b"Content-Length: 2", b"content-length: 02", b"CONTENT-LENGTH: 3", b"Content-Length : 2"),
    *(b"Content-Length: +2", b"Content_Length: 9", b"x: Content-Length: 1", b"Expect: nothing"),
    *(b"Transfer-Encoding: chunked", b"transfer-encoding:identity", b"Expect: 100-continue"),
    *(b"Connection: close", b"Connection: keep-alive", b"Connection: keep-alive, close"),
    *(b"Proxy-Connection: close", b"Upgrade: h2c", b" folded", b"\tfolded", b"a:", b"a:  b  "),
    *(b"a:\tb", b"a : b", b": b", b"a", b"a: b\nc: d", b"a: b\rc: d", b"a: \0", b"a: \x7f"),
    *(b"A-b_C: d:e", b"Host: y", b"Mcp-Name: =?base64?YQ==?="),
]
TARGETS = [b"/mcp", b"/mcp/", b"/mcp/s", b"/mcp/s/?a=%20&b", b"/mcp?", b"/mcp#f", b"/mcpx"]


def odd_request(draw):
    first, length = b"POST %b HTTP/1.1" % draw.choice(TARGETS), b"Content-Length: 2"
    lines = [length, *draw.sample(LINES, draw.choice([0, 0, 1, 1, 2]))]
    draw.shuffle(lines)
    request = bytearray(b"\r\n".join([first, *lines, b"", b"{}"]))
    if draw.random() < 0.3:
        request[draw.randrange(len(request) - 2)] = draw.choice(b"\0\t\n\r :0/aA\x80")
    return bytes(request)


async def transcript(protocol, requests):
    """All that is said in answer. A pair of sockets delivers at once, so nothing is still due."""
    ours, theirs = socket.socketpair()
    transport, _ = await asyncio.get_running_loop().connect_accepted_socket(protocol, theirs)
    said = b""
    with ours, suppress(ConnectionError):
        ours.setblocking(False)
        for request in (*requests, OTHERS["get"]):
            ours.send(request)
            await turns()
            with suppress(BlockingIOError):
                said += ours.recv(1 << 16)
    transport.abort()
    return said


async def test_odd_requests_mean_what_they_mean_to_uvicorn():
    draw, express, refused = random.Random(1), 0, 0
    given = {"config": configured(echo), "server_state": ServerState(), "app_state": {}}
    for _ in range(1000):
        requests = [odd_request(draw) for _ in range(2)]
        said = await transcript(partial(Express, echo, **given), requests)
        expected = await transcript(partial(HttpToolsProtocol, **given), requests)
        assert said.replace(b"lane: express", b"lane: general") == expected, requests
        express += b"lane: express" in said
        refused += b" 400 " in said
    assert min(express, refused) > 200


async def test_a_stream_arrives_as_it_is_sent_and_its_sender_hears_that_the_client_left():
    heard = asyncio.Queue()

    async def app(scope, receive, send):
        await receive()
        for event in (START, part(b"one"), part(b"")):
            await send(event)
        heard.put_nowait(await receive())
        await send(part(b"to nobody"))

    async with serving(app) as connect:
        peer = await connect()
        peer.writer.write(post())
        said = await peer.reader.readuntil(b"one\r\n")
        assert said.endswith(b"transfer-encoding: chunked\r\n\r\n3\r\none\r\n")
        assert heard.empty()
        peer.writer.close()
        assert await heard.get() == {"type": "http.disconnect"}


async def test_a_slow_reader_holds_its_sender_back():
    sent, megabyte = [], b"x" * (1 << 20)

    async def app(scope, receive, send):
        await send(START)
        for n in range(64):
            await send(part(megabyte, more=n < 63))
            sent.append(n)

    async with serving(app) as connect:
        peer = await connect()
        peer.writer.write(post())
        await peer.reader.readuntil(b"\r\n\r\n")
        await turns()
        assert 0 < len(sent) < 32
        ending = b""
        while not ending.endswith(b"\r\n0\r\n\r\n"):
            ending = ending[-8:] + await peer.reader.read(1 << 20)
        assert len(sent) == 64


@pytest.mark.parametrize("events", [[], [START | {"headers": [(b"a", b"b\r\nc: d")]}, part(b"")]])
async def test_a_request_left_without_an_answer_gets_a_500(events):
    async def app(scope, receive, send):
        for event in events:
            await send(event)

    async with serving(app) as connect:
        peer = await connect()
        peer.writer.write(post())
        said = await peer.reader.read()
        assert said.startswith(b"HTTP/1.1 500")
        assert b"c: d" not in said


def gated():
    begun, go = asyncio.Event(), asyncio.Event()

    async def app(scope, receive, send):
        begun.set()
        await go.wait()
        await echo(scope, receive, send)

    return app, begun, go


async def test_an_idle_connection_is_closed_and_one_that_waits_for_its_answer_is_not():
    app, begun, go = gated()
    async with serving(app, timeout_keep_alive=0.5) as connect:
        waiting = await connect()
        waiting.writer.write(post())
        await begun.wait()
        idle, stalled = await connect(), await connect()
        stalled.writer.write(post()[:-1])
        assert await idle.reader.read() == await stalled.reader.read() == b""
        go.set()
        assert (await waiting.answer())[0] == "express"
        assert await waiting.reader.read() == b""


@pytest.mark.parametrize("stray", [b"\r\n", b"\r\n\r\n", b"POST /m"])
async def test_stray_bytes_after_a_body_do_not_keep_a_connection_open(stray):
    async with serving(timeout_keep_alive=0.2) as connect:
        peer = await connect()
        assert (await peer.ask(post() + stray))[1]["body"] == "{}"
        assert await peer.reader.read() == b""


async def test_stopping_closes_idle_connections_and_answers_requests_that_have_begun():
    app, begun, go = gated()
    async with serving(app) as connect:
        idle, sending, waiting = [await connect() for _ in range(3)]
        await sending.drip(post()[:-1])
        waiting.writer.write(post())
        await begun.wait()
        stopping = asyncio.create_task(connect.server.shutdown())
        assert await idle.reader.read() == b""
        sending.writer.write(post()[-1:])
        go.set()
        for peer in (sending, waiting):
            said = await peer.reader.read()
            assert b"connection: close" in said
            assert said.endswith(b'"body": "{}"}')
        await stopping
