"""All outgoing HTTP: httpx on aiohttp's transport, with the rules that every request keeps.

No redirect is followed, and cookies are kept only for a caller that brings a jar. aiohttp repeats
only idempotent methods, so a POST is sent once. Requests go straight to the transport, because an
httpx client would share cookies among callers and log each URL, which may hold a secret.

The stdio bridge imports this, so it loads neither Django nor the limits.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from functools import lru_cache
from typing import NamedTuple

import aiohttp
import httpx

from governance.net import addresses, compression, errors, proxies
from governance.net.connections import Connections, check
from governance.net.connections import Route as Route
from governance.net.connections import Timeouts as Timeouts
from governance.net.cookies import Cookies
from governance.net.errors import Dropped, Lost, NotSent, UpstreamError

URL = httpx.URL

EVENT_STREAM = "text/event-stream"
DRAIN_SECONDS = 1
WRITTEN_AT_ONCE_BYTES = 16 * 1024

_CONTROL_CHARACTER = re.compile(r"[\0-\x08\n-\x1f\x7f\ud800-\udfff]")


class Fetched(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


def parse_url(text: str) -> httpx.URL:
    """Raises ValueError unless it is an HTTP address. Any user and password are dropped."""
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text, userinfo=b"")
        is_host = re.fullmatch(rb"[\w.-]+|.*:.*", url.raw_host) and url.raw_host.decode().encode(
            "idna"
        )
        if url.scheme in ("http", "https") and is_host and 0 <= (url.port or 0) < 65536:
            return url
    raise ValueError("not an http:// or https:// address")


def same_origin(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.netloc) == (other.scheme, other.netloc)


def route_to(url: httpx.URL, public_only: bool = False, ca_file: str | None = None) -> Route:
    """Through the environment's proxy, if this address takes one."""
    return Route(public_only, ca_file, proxies.proxy_for(url))


class Response:
    """One whose headers have come. Read it to its end, close it or abandon it."""

    def __init__(
        self, raw: httpx.Response, silence: float, draining: set[asyncio.Task[None]]
    ) -> None:
        self.status, self.headers = raw.status_code, raw.headers
        self._raw, self._silence, self._draining = raw, silence, draining
        assert isinstance(raw.stream, httpx.AsyncByteStream)
        self._chunks = aiter(raw.stream)
        self.content_type = encoding = ""
        self.set_cookies: list[str] = []
        for name, value in raw.headers.raw:  # One pass is cheaper than httpx's look-ups.
            match name.lower():
                case b"content-type" if not self.content_type:
                    self.content_type = value.partition(b";")[0].strip().lower().decode("latin-1")
                case b"content-encoding":
                    encoding += f"{value.decode('latin-1')},"
                case b"set-cookie":
                    self.set_cookies.append(value.decode(errors="replace"))
        if encoding:
            self._chunks = compression.decoded(self._chunks, encoding)
            for stale in ("content-encoding", "content-length"):
                self.headers.pop(stale, None)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        """aiohttp takes the connection back by itself at the end."""
        try:
            return await anext(self._chunks)
        except (StopAsyncIteration, Lost):
            raise
        except httpx.TimeoutException:
            raise errors.silent(self._silence) from None
        except Exception as error:
            raise Lost("the server closed the connection", str(error)) from None

    async def read(
        self, limit: int, pace: Callable[[int], Awaitable[None]] | None = None
    ) -> bytearray:
        """`pace` is told how much has come, and returns when more may."""
        body = bytearray()
        try:
            async for chunk in self:
                body += chunk
                if len(body) > limit:
                    raise errors.oversized(limit)
                if pace:
                    await pace(len(body))
        except BaseException:
            await self.aclose()
            raise
        return body

    async def aclose(self) -> None:
        """Hang up, unless the response has ended."""
        await self._raw.aclose()

    def abandon(self) -> None:
        """Read no more, but give it a moment to end, so that its connection can be used again."""
        task = asyncio.create_task(self._drain())
        self._draining.add(task)
        task.add_done_callback(self._draining.discard)

    async def _drain(self) -> None:
        with suppress(Lost, TimeoutError):
            async with aclosing(self), asyncio.timeout(DRAIN_SECONDS):
                async for _ in self:
                    pass


class Client:
    """Kept-alive connections, which belong to one event loop."""

    def __init__(self, timeouts: Timeouts) -> None:
        self._timeouts = timeouts
        self._connections: dict[Route, Connections] = {}
        self._draining: set[asyncio.Task[None]] = set()
        self._closed = False

    async def send(
        self,
        verb: str,
        url: httpx.URL,
        route: Route,
        headers: Mapping[str, str],
        body: bytes = b"",
        cookies: Cookies | None = None,
    ) -> Response:
        if route not in self._connections:  # Loading certificates would stall the event loop.
            await asyncio.to_thread(check, route)
        if self._closed:
            raise NotSent("Doorward is stopping")
        if cookies and (cookie := cookies.header(url)):
            headers = {**headers, "cookie": cookie}
        sent = _checked(tuple(headers.items()))
        connect, silence, _ = self._timeouts
        if not (connections := self._connections.get(route)):
            connections = self._connections[route] = Connections(route, self._timeouts)
        # Given a stream, httpx adds no headers. aiohttp sets the host and the length.
        timeout, content = {"connect": connect, "read": silence}, httpx.ByteStream(body)
        request = httpx.Request(
            verb, url, headers=sent, stream=content, extensions={"timeout": timeout}
        )
        request.read()
        request.headers.encoding = "utf-8"
        transport = connections.transport
        try:
            sending = transport.handle_async_request(request)
            # aiohttp's read timeout starts only once the whole request has been written.
            if len(body) > WRITTEN_AT_ONCE_BYTES:
                sending = asyncio.wait_for(sending, connect + silence)
            raw = await sending
        except Exception as error:
            if isinstance(failure := _failure(error, url, silence), errors.Untrusted):
                connections.renew()
                if connections.transport is not transport:
                    return await self.send(verb, url, route, headers, body, cookies)
            raise failure from None
        response = Response(raw, silence, self._draining)
        if cookies and response.set_cookies:
            cookies.keep(url, response.set_cookies)
        return response

    async def aclose(self) -> None:
        self._closed = True
        for connections in self._connections.values():
            await connections.aclose()
        await asyncio.gather(*self._draining)


def fetch(
    verb: str,
    url: httpx.URL,
    route: Route,
    headers: Mapping[str, str],
    body: bytes = b"",
    *,
    seconds: float,
    max_bytes: int | None,
) -> Fetched:
    """One blocking request, which raises TimeoutError if all of it takes longer than `seconds`.

    The answer's body is left unread if there is no `max_bytes`, or if it is an event stream.
    """

    async def exchange() -> Fetched:
        async with (
            aclosing(Client(Timeouts(seconds, seconds))) as client,
            asyncio.timeout(seconds),
            aclosing(await client.send(verb, url, route, headers, body)) as response,
        ):
            if max_bytes is None or response.content_type == EVENT_STREAM:
                return Fetched(response.status, response.headers, b"")
            return Fetched(response.status, response.headers, bytes(await response.read(max_bytes)))

    return asyncio.run(exchange())


@lru_cache(maxsize=256)
def _checked(headers: tuple[tuple[str, str], ...]) -> httpx.Headers:
    """Most requests to a server have the same ones. A request takes a copy."""
    if _CONTROL_CHARACTER.search("".join(map("".join, headers))):
        raise NotSent("a header holds a line break or another control character")
    return httpx.Headers(dict(headers) | {"accept-encoding": "identity"}, encoding="utf-8")


def _failure(error: Exception, url: httpx.URL, silence: float) -> UpstreamError:
    """Only a failure to connect shows that nothing was sent.

    httpx-aiohttp reports a connection that broke later as a ConnectError too, so the cause
    decides. The errors' own texts are not repeated where they hold the whole URL.
    """
    where = url.netloc.decode()
    match cause := error.__cause__ if isinstance(error, httpx.TransportError) else error:
        case NotSent():
            return cause
        case addresses.PrivateAddress():
            return errors.NotPublic("the server's address is not allowed", str(cause))
        case aiohttp.ClientConnectorCertificateError():
            return errors.Untrusted(f"{where}: {cause.os_error}", cause.os_error)
        case aiohttp.ClientConnectorDNSError():
            return errors.UnknownHost(f"{where}: {cause.os_error}", cause.os_error)
        case aiohttp.ClientConnectorError():
            return errors.Unreachable(f"{where}: {cause.os_error}", cause.os_error)
        case aiohttp.ConnectionTimeoutError():
            return errors.Unreachable(f"{where}: timed out", TimeoutError())
        case aiohttp.InvalidURL():
            return NotSent("the server's address cannot be used", where)
        case TimeoutError():
            return errors.silent(silence)
        case aiohttp.ClientConnectionError():
            return Dropped("the server closed the connection")
        case _:
            return Lost("the server's answer is not HTTP", getattr(cause, "message", ""))
