import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from governance.limit_settings import LIMITS
from toolregistry.upstream.connections import UNREAD_BYTES, Address, Connections
from toolregistry.upstream.errors import Dropped, Lost, NotSent

OK = b"HTTP/1.1 200 OK\r\n"
HELLO = OK + b"Content-Length: 5\r\n\r\nhello"
HANG_UP = None


@asynccontextmanager
async def answering(*pieces):
    """Answers each request with these writes. Yields `get()`, and each connection's requests."""
    seen = []

    async def serve(reader, writer):
        seen.append(requests := [])
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                requests.append(await reader.readuntil(b"\r\n\r\n"))
                for piece in pieces:
                    if piece is HANG_UP:
                        raise ConnectionError
                    writer.write(piece)
                    await writer.drain()
        writer.close()

    async def get(path="/", **headers):
        response = await connections.request("GET", Address.of(url + path), headers)
        body = b""
        while chunk := await response.read():
            body += chunk
        return body

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        url, connections = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", Connections()
        try:
            yield get, seen
        finally:
            connections.close()


@pytest.mark.parametrize(
    ("pieces", "connections"),
    [
        ([HELLO], 1),
        ([bytes([byte]) for byte in HELLO], 1),
        ([OK, b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n", b"3\r\nllo\r\n0\r\n\r\n"], 1),
        ([b"HTTP/1.1 103 Early Hints\r\n\r\n", HELLO], 1),
        ([OK + b"Connection: close\r\nContent-Length: 5\r\n\r\nhello"], 2),
        ([b"HTTP/1.0 200 OK\r\n\r\nhello", HANG_UP], 2),
        ([HELLO + HELLO.replace(b"hello", b"stray")], 2),
    ],
)
async def test_every_framing_is_read_and_only_a_clean_connection_is_reused(pieces, connections):
    async with answering(*pieces) as (get, seen):
        assert [await get(), await get()] == [b"hello"] * 2
        assert len(seen) == connections


async def test_a_body_larger_than_the_buffer_arrives_whole_twice():
    body = bytes(range(256)) * (UNREAD_BYTES // 64)
    async with answering(OK + b"Content-Length: %d\r\n\r\n" % len(body), body) as (get, seen):
        assert [await get(), await get()] == [body] * 2
        assert len(seen) == 1


@pytest.mark.parametrize(
    ("pieces", "error", "said"),
    [
        ([HANG_UP], Dropped, "closed"),
        ([HELLO[:-1], HANG_UP], Lost, "closed"),
        ([OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n", HANG_UP], Lost, "closed"),
        ([b"SSH-2.0-OpenSSH\r\n"], Lost, "not HTTP"),
        ([OK + b"X: " + b"x" * 2 * UNREAD_BYTES], Lost, "never end"),
        ([], Lost, "said nothing"),
    ],
)
async def test_a_broken_answer_is_one_clear_error(monkeypatch, pieces, error, said):
    if not pieces:
        monkeypatch.setitem(vars(LIMITS), "silence_seconds", 0.1)
    async with answering(*pieces) as (get, _):
        with pytest.raises(error, match=said) as raised:
            await get()
    assert raised.type is error


async def test_text_cannot_break_out_of_a_path_or_a_header():
    async with answering(HELLO) as (get, seen):
        await get("/a b/é?q=x y%2F")
        with pytest.raises(NotSent, match="line break"):
            await get(note="a\r\nauthorization: stolen")
        ((request,),) = seen
        assert request.startswith(b"GET /a%20b/%C3%A9?q=x%20y%2F HTTP/1.1\r\nhost: 127.0.0.1:")


async def test_a_refused_connection_is_known_not_to_have_arrived(unused_tcp_port):
    connections = Connections()
    with pytest.raises(NotSent, match="cannot be reached"):
        await connections.request("POST", Address.of(f"http://127.0.0.1:{unused_tcp_port}"), {})
    connections.close()


def test_an_address_is_spelled_as_http_wants_it():
    origin = Address.of("https://BÜCHER.example/mcp").origin
    assert origin[:3] == (True, "xn--bcher-kva.example", 443)
    assert Address.of("http://[::1]:81").request_lines == "/ HTTP/1.1\r\nhost: [::1]:81\r\n"
