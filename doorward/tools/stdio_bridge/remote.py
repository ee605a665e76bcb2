"""HTTP to the gateway. Each failure says whether the message may have arrived."""

import asyncio
import contextlib
import ipaddress
import socket
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping

import httpx2

from governance import jsontext
from governance.clients import KEY_VARIABLE
from governance.errors import Problem
from governance.jsontext import Object
from governance.text import printable
from toolregistry.wire import eras, messages
from toolregistry.wire.framing import EventReader, Oversized

MAX_BYTES = 512 * 1024 * 1024
MAX_DEPTH = 300
"""Both are above the gateway's own limits, which are the ones that should speak."""
RETRY_SECONDS = 0.25
TIMEOUT = httpx2.Timeout(120, connect=10)
"""The gateway sends keep-alives, so a long silence is a dead connection."""


class Failure(Exception):
    """The message is for the person who set the client up."""


class NotRun(Failure):
    """The gateway did not act on the message."""


class Unreachable(NotRun):
    """Nothing was sent."""


class SessionGone(NotRun):
    """The gateway does not know the session, so a new handshake is due."""


class Lost(Failure):
    """The message may have arrived, and no answer came."""


class Remote:
    def __init__(self, url: str, key: str, patience: float, note: Callable[[str], None]) -> None:
        """A gateway that takes no connection is tried for `patience` seconds."""
        self._url = _checked(url)
        self._patience = patience
        self._note = note
        self._down = False
        self.where = f"the gateway at {self._url.copy_with(query=None)}"
        self._http = httpx2.AsyncClient(
            headers={
                "authorization": f"Bearer {key}",
                "accept": "application/json, text/event-stream",
                "content-type": "application/json",
                "user-agent": f"doorward-stdio/{eras.IDENTITY['version']}",
            },
            timeout=TIMEOUT,
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=30),
            verify=_tls(self._url),
            # HTTP_PROXY would be handed the key, and could not reach this machine anyway.
            trust_env=not _is_loopback(self._url.host),
        )

    async def close(self) -> None:
        await self._http.aclose()

    @contextlib.asynccontextmanager
    async def request(
        self, verb: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator["Response"]:
        """Leaving the block hangs up, unless the response was read to its end."""
        try:
            raw = await self._send(
                self._http.build_request(verb, self._url, headers=headers, content=body)
            )
            try:
                response = Response(raw, self.where)
                await response.check("mcp-session-id" in headers)
                yield response
            finally:
                await raw.aclose()
        except httpx2.RequestError as error:
            how = "fell silent" if isinstance(error, httpx2.TimeoutException) else "broke"
            raise Lost(f"the connection to {self.where} {how}") from None
        except Oversized:
            raise Lost(f"{self.where} sent a message of over {MAX_BYTES} bytes") from None

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                response = await self._http.send(request, stream=True)
            except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
                reason, may_pass = _diagnose(error)
                failure = Unreachable(f"cannot reach {self.where}: {reason}")
                if not self._down:
                    self._down = True
                    self._note(str(failure))
                if not may_pass or time.monotonic() >= deadline:
                    raise failure from None
                await asyncio.sleep(RETRY_SECONDS)
            else:
                if self._down:
                    self._down = False
                    self._note(f"reached {self.where}")
                return response


class Response:
    def __init__(self, raw: httpx2.Response, where: str) -> None:
        self.status = raw.status_code
        self.session = raw.headers.get("mcp-session-id")
        self.streams = raw.headers.get("content-type", "").startswith("text/event-stream")
        self._raw = raw
        self._where = where
        self._single: Object | None = None

    async def check(self, in_session: bool) -> None:
        """Raise unless this is MCP from a gateway that let the bridge in."""
        if self.streams:
            return
        status, where = self.status, self._where
        self._single = single = _message(await self._raw.aread())
        error = (single or {}).get("error") or {}
        said = printable(str(error.get("message", f"HTTP {status}")), 300).rstrip(".")
        if status == 401:
            raise NotRun(
                f"{where} refused the key in {KEY_VARIABLE} ({said}). "
                "Make one with `doorward key create TENANT/AGENT`"
            )
        if error.get("code") == messages.INVALID_REQUEST and status in (403, 404):
            kind = SessionGone if status == 404 and in_session else NotRun
            raise kind(f"{where} refused the connection: {said}")
        if single or status in (202, 204) or (status == 200 and not self._raw.content):
            return
        if status >= 499:  # a proxy in front, which may have passed the message on
            raise Lost(f"{where} answered HTTP {status}")
        if location := self._raw.headers.get("location"):
            raise NotRun(f"{where} redirects to {printable(location, 200)}; use the final /mcp URL")
        if status in (408, 413, 429):
            raise NotRun(f"a proxy before {where} answered HTTP {status}")
        raise NotRun(
            f"{where} answered HTTP {status}, and not in MCP. "
            "Doorward's address ends in /mcp or /mcp/SERVER"
        )

    async def messages(self) -> AsyncGenerator[Object, None]:
        if not self.streams:
            if self._single:
                yield self._single
            return
        events = EventReader(MAX_BYTES)
        async for chunk in self._raw.aiter_bytes():
            for event in events.feed(chunk):
                if event.name != "message" or not event.data.strip():
                    continue
                if (message := _message(event.data)) is None:
                    raise Lost(f"{self._where} sent something that is not MCP")
                yield message


def _message(data: bytes) -> Object | None:
    with contextlib.suppress(jsontext.BadJson):
        message: Object = jsontext.loads(data, MAX_DEPTH)
        if not messages.fault(message):
            return message
    return None


def _checked(text: str) -> httpx2.URL:
    with contextlib.suppress(httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL(text)
        if url.userinfo:
            raise Problem(f"the key goes in {KEY_VARIABLE}, not in the address")
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 65536:
            return url
    raise Problem("expected the gateway's address, such as http://127.0.0.1:8000/mcp")


def _tls(url: httpx2.URL) -> ssl.SSLContext:
    """Loading the system's authorities is a good part of the start, so only where they count."""
    if url.scheme == "https":
        return httpx2.create_ssl_context()
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _diagnose(error: BaseException) -> tuple[str, bool]:
    """Why no connection was made, and whether waiting may help."""
    if isinstance(error, httpx2.ProxyError):
        return f"the proxy in HTTPS_PROXY answered {error}", True
    if isinstance(error, httpx2.ConnectTimeout):
        return "the connection timed out", True
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({cause}); see SSL_CERT_FILE", False
        if isinstance(cause, ssl.SSLError) and cause.errno == ssl.SSL_ERROR_SSL:
            return f"TLS failed ({cause.reason}); perhaps the address starts with http://", False
        if isinstance(cause, socket.gaierror):
            return "its host name is not known", cause.errno == socket.EAI_AGAIN
        cause = cause.__cause__ or cause.__context__
    return "nothing answers there; check the address, and that `doorward serve` runs", True
