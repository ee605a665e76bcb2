"""A relay that adds an agent's key, which the suite cannot send, and notes what passes.

Every other byte crosses as it came, so the checks of Host, Origin and routing headers that the
suite provokes are made by what stands behind the relay.
"""

import asyncio
import json
import re
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

import httptools

from tests.e2e.harness.http import Answer


class Exchange:
    """A request's JSON, and as much of its response as has come."""

    def __init__(self, request):
        self.request = request
        self.status, self._headers, self._body = None, {}, b""
        self._parser = httptools.HttpResponseParser(self)
        self.feed = self._parser.feed_data

    @property
    def messages(self):
        texts = Answer(self.status, self._headers, self._body.decode()).texts
        return [json.loads(text) for text in texts if text]

    def on_header(self, name, value):
        self._headers[name.decode().lower()] = value.decode()

    def on_headers_complete(self):
        self.status = self._parser.get_status_code()

    def on_body(self, body):
        self._body += body


@asynccontextmanager
async def relaying(url, key=None):
    """Yields the URL that stands for `url`, and the growing list of exchanges."""
    target, exchanges, connections = urlsplit(url), [], []
    added = f"Authorization: Bearer {key}\r\n".encode() if key else b""

    def accept(reader, writer):
        connections.append(asyncio.create_task(_carry(reader, writer, target, added, exchanges)))

    async with await asyncio.start_server(accept, "127.0.0.1", 0) as server:
        try:
            yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}{target.path}", exchanges
        finally:
            for connection in connections:
                connection.cancel()
            await asyncio.gather(*connections, return_exceptions=True)


async def _carry(from_client, to_client, target, added, exchanges):
    from_server, to_server = await asyncio.open_connection(target.hostname, target.port)
    current = None

    async def requests():
        nonlocal current
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await from_client.readuntil(b"\r\n\r\n"):
                length = re.search(rb"(?im)^content-length: *(\d+)", head)
                body = await from_client.readexactly(int(length[1]) if length else 0)
                exchanges.append(current := Exchange(json.loads(body) if body else {}))
                to_server.write(head[:-2] + added + b"\r\n" + body)
        to_server.close()

    sending = asyncio.create_task(requests())
    try:
        with suppress(ConnectionError):
            while chunk := await from_server.read(65536):
                current.feed(chunk)
                to_client.write(chunk)
    finally:
        sending.cancel()
        to_client.close()
        to_server.close()
