"""Kept-alive HTTP/1.1 connections to servers. llhttp parses; this only sends and pools.

Even the fastest general client adds a quarter to the CPU of a governed call. Owning the socket
also tells exactly whether a request may have arrived.
"""

import asyncio
import contextlib
import re
import ssl
import time
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from governance.limit_settings import LIMITS
from governance.net.addresses import PrivateAddress, resolve_public
from toolregistry.upstream.errors import Dropped, Lost, NotSent, UpstreamError
from toolregistry.upstream.transport import silent

KEEP_ALIVE_SECONDS = 3
"""Below the 5 s after which uvicorn and Node close an idle connection: a write sent into that
race could only be reported as "outcome unknown"."""
UNREAD_BYTES = 1024 * 1024
"""Past this, reading pauses. It is also the most that may come with none of the body in it."""


class Origin(NamedTuple):
    secure: bool
    host: str
    port: int
    public_only: bool
    ca_file: str | None
    """Both are part of the pool's key, so a connection is never lent past either check."""


class Address(NamedTuple):
    url: str
    origin: Origin
    request_lines: str
    """What follows the verb: the rest of the request line, and the Host header."""

    @classmethod
    def of(cls, url: str, public_only: bool = False, ca_file: str | None = None) -> "Address":
        parts = urlsplit(url)
        secure, host = parts.scheme == "https", (parts.hostname or "").encode("idna").decode()
        if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:%-]+", host):
            raise ValueError("not an http:// or https:// address")
        authority = (f"[{host}]" if ":" in host else host) + (f":{parts.port}" * bool(parts.port))
        path = (parts.path or "/") + f"?{parts.query}" * bool(parts.query)
        lines = f"{quote(path, safe='%/?:@!$&()*+,;=')} HTTP/1.1\r\nhost: {authority}\r\n"
        port = parts.port or (443 if secure else 80)
        return cls(url, Origin(secure, host, port, public_only, ca_file), lines)


class Response:
    def __init__(self, connection: "_Connection") -> None:
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        self.complete = False
        self.error: UpstreamError | None = None
        self.unread = bytearray()
        self.abandoned_at: float | None = None
        self._connection = connection
        self._waiter: asyncio.Future[None] | None = None

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode(errors="replace")

    @property
    def content_type(self) -> str:
        return self.header(b"content-type").partition(";")[0].strip().lower()

    async def read(self) -> bytes:
        """What has come of the body since the last read; empty at its end."""
        while not self.unread and not self.complete:
            await self.news()
        chunk = bytes(self.unread)
        self.unread.clear()
        if len(chunk) > UNREAD_BYTES:
            self._connection.resume()
        return chunk

    def close(self) -> None:
        """Hang up, unless the response has ended."""
        if not self.complete:
            self._connection.transport.abort()

    def abandon(self) -> None:
        """Read no more, but give it a moment to end, so that its connection can be used again."""
        self.abandoned_at = time.monotonic()

    def news(self) -> asyncio.Future[None]:
        if self.error:
            raise self.error
        self._waiter = self._connection.loop.create_future()
        return self._waiter

    def wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter and not waiter.done():
            waiter.set_result(None)


class _Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, idle: list["_Connection"], everyone: set["_Connection"]) -> None:
        self.loop = asyncio.get_running_loop()
        self.response: Response | None = None
        self.heard_at = time.monotonic()
        self._idle, self._everyone = idle, everyone
        self._parser = HttpResponseParser(self)
        self._bodiless = 0

    def send(self, head: bytes, body: bytes) -> Response:
        self.response, self.heard_at, self._bodiless = Response(self), time.monotonic(), 0
        self.transport.write(head + body)
        return self.response

    def resume(self) -> None:
        if not self.transport.is_closing():
            self.transport.resume_reading()

    def fail(self, error: UpstreamError) -> None:
        if response := self.response:
            self.response, response.error = None, error
            response.wake()
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport  # type: ignore[assignment]
        self._everyone.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._everyone.discard(self)
        if self in self._idle:
            self._idle.remove(self)
        if (response := self.response) is None:
            return
        framed = b"content-length" in response.headers or b"transfer-encoding" in response.headers
        if response.status and not framed and not error:
            response.complete = True
        kind = Lost if response.status else Dropped
        self.fail(kind("the server closed the connection", str(error or "")))

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        self._bodiless += len(data)
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade) as error:
            self.fail(Lost("the server's answer is not HTTP", str(error)))
        if self._bodiless > UNREAD_BYTES:
            self.fail(Lost("the server's headers never end"))

    def on_message_begin(self) -> None:
        if self.response is None:
            raise HttpParserError("an answer that nobody asked for")

    def on_header(self, name: bytes, value: bytes) -> None:
        if self.response and not self.response.status:
            self.response.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        if self.response and (status := self._parser.get_status_code()) >= 200:
            self.response.status = status
            self.response.wake()

    def on_body(self, chunk: bytes) -> None:
        self._bodiless = 0
        if (response := self.response) and not response.abandoned_at:
            response.unread += chunk
            response.wake()
            if len(response.unread) > UNREAD_BYTES:
                self.transport.pause_reading()

    def on_message_complete(self) -> None:
        if not (response := self.response) or not response.status:
            return
        self.response, response.complete = None, True
        response.wake()
        # A server may answer before it has read the whole request.
        if self._parser.should_keep_alive() and not self.transport.get_write_buffer_size():
            if len(response.unread) > UNREAD_BYTES:
                self.resume()
            self._idle.append(self)
        else:
            self.transport.abort()


class Connections:
    """One pool serves every link. It keeps no cookies and follows no redirects."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._idle = defaultdict[Origin, list[_Connection]](list)
        self._everyone: set[_Connection] = set()
        self._sweep()

    async def request(
        self, verb: str, address: Address, headers: Mapping[str, str], body: bytes = b""
    ) -> Response:
        """The response, once its headers have come."""
        lines = "\r\n".join([*map(": ".join, headers.items()), ""])
        if lines.count("\n") != len(headers) or lines.count("\r") != len(headers):
            raise NotSent("a header holds a line break")
        head = f"{verb} {address.request_lines}{lines}content-length: {len(body)}\r\n\r\n"
        connection = self._reusable(address.origin) or await self._connect(address.origin)
        response = connection.send(head.encode(errors="replace"), body)
        try:
            while not response.status:
                await response.news()
        except BaseException:
            response.close()
            raise
        return response

    def close(self) -> None:
        self._timer.cancel()
        for connection in list(self._everyone):
            connection.fail(Lost("Doorward is stopping"))

    def _reusable(self, origin: Origin) -> _Connection | None:
        idle, oldest = self._idle[origin], time.monotonic() - KEEP_ALIVE_SECONDS
        while idle:
            connection = idle.pop()
            if connection.heard_at > oldest and not connection.transport.is_closing():
                return connection
            connection.transport.abort()
        return None

    async def _connect(self, origin: Origin) -> _Connection:
        try:
            async with asyncio.timeout(LIMITS.connect_seconds):
                connection = await self._dial_any(origin)
        except PrivateAddress as error:
            raise NotSent("the server's address is not allowed", str(error)) from None
        except OSError as error:
            detail = f"{origin.host}:{origin.port}: {str(error) or 'timed out'}"
            raise NotSent("the server cannot be reached", detail) from None
        if connection.transport.is_closing():
            raise NotSent("the server closed the connection at once")
        return connection

    async def _dial_any(self, origin: Origin) -> _Connection:
        hosts = [origin.host]
        if origin.public_only:
            hosts = await asyncio.to_thread(resolve_public, origin.host, origin.port)
        for host in hosts[:-1]:
            with contextlib.suppress(OSError):
                return await self._dial(origin, host)
        return await self._dial(origin, hosts[-1])

    async def _dial(self, origin: Origin, host: str) -> _Connection:
        _, connection = await self._loop.create_connection(
            lambda: _Connection(self._idle[origin], self._everyone),
            host,
            origin.port,
            ssl=_tls(origin.ca_file) if origin.secure else None,
            server_hostname=origin.host if origin.secure else None,
        )
        return connection

    def _sweep(self) -> None:
        """One timer for all connections, where a timer for each request would cost every call."""
        self._timer = self._loop.call_later(min(1, LIMITS.silence_seconds / 4), self._sweep)
        now = time.monotonic()
        for connection in list(self._everyone):
            response = connection.response
            patience = LIMITS.silence_seconds if response else KEEP_ALIVE_SECONDS
            abandoned_at = (response and response.abandoned_at) or now
            if now - connection.heard_at > patience or now - abandoned_at > 1:
                connection.fail(silent())


@cache
def _tls(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise NotSent("the server's ca_file cannot be used", f"{ca_file}: {error}") from None
