"""An express lane in front of uvicorn's HTTP protocol, for the plain POST that a call comes in.

A client sends the same head with each call, but for the length. So here a head is read once for a
connection, and then only recognised. At the first request of any other kind, the connection goes
to uvicorn for good, with that request's bytes untouched.
"""

import asyncio
import logging
import re
import time
from http import HTTPStatus
from typing import Any

from uvicorn.config import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.utils import get_local_addr, get_remote_addr
from uvicorn.server import ServerState

from governance.jsontext import Object
from proxy.entry.mcp.admission import MEMO
from proxy.entry.mcp.stream import Header
from toolregistry.wire.corking import corked

logger = logging.getLogger(__name__)

MAX_HEAD_BYTES = 8 * 1024
MAX_HEADERS = 48
MAX_BODY_BYTES = 64 * 1024
"""What uvicorn, too, takes in before anybody has looked at the key."""
REMEMBERED_HEADS = 8

_START, _END_OF_HEAD = b"POST /mcp", b"\r\n\r\n"
_LENGTH = re.compile(rb"\r\n[Cc]ontent-[Ll]ength: ([0-9]{1,5})(?=\r\n|\Z)")
_REQUEST_LINE = re.compile(rb"POST (/mcp(?:/[\w-]+)?/?)(?:\?([\w%&=.-]*))? HTTP/1\.1")
_BARE_LINE_FEED = re.compile(rb"(?<!\r)\n")
_FIELD = re.compile(rb"([\w-]+):([ -~]*)")
_FRAMING = {
    *(b"content-length", b"transfer-encoding", b"expect"),
    *(b"connection", b"proxy-connection", b"upgrade"),
}
_STATUS_LINES = {int(s): f"HTTP/1.1 {s:d} {s.phrase}".encode() for s in HTTPStatus}
_FAILED = _STATUS_LINES[500] + b"\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


def scope_of(head: bytes) -> Object | None:
    """What a head without its length asks for, if there can be no two opinions about that."""
    first, *lines = head.split(b"\r\n")
    if len(lines) > MAX_HEADERS or not (target := _REQUEST_LINE.fullmatch(first)):
        return None
    headers = []
    for line in lines:
        if not (field := _FIELD.fullmatch(line)):
            return None
        name, value = field[1].lower(), field[2].strip()
        if name in _FRAMING and (name, value) != (b"connection", b"keep-alive"):
            return None
        headers.append((name, value))
    return {
        "type": "http",
        "http_version": "1.1",
        "method": "POST",
        "scheme": "http",
        "path": target[1].decode(),
        "query_string": target[2] or b"",
        "headers": headers,
        MEMO: {},
    }


class Express(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, application: Any, config: Config, server_state: ServerState, **rest: Any):
        """All but `application` is what uvicorn gives to its own protocol."""
        self.application, self.state = application, server_state
        self.writable = asyncio.Event()
        self.writable.set()
        self.loop = asyncio.get_running_loop()
        self._config, self._rest = config, rest
        self._scopes: dict[bytes, Object] = {}
        self._unread = bytearray()
        self._turn: _Turn | None = None
        self._active_at = time.monotonic()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = corked(transport)
        self._ends = {
            "client": get_remote_addr(self.transport),
            "server": get_local_addr(self.transport),
        }
        self.state.connections.add(self)  # type: ignore[arg-type]
        self._close_if_idle()

    def connection_lost(self, error: Exception | None) -> None:
        self._leave()
        self.writable.set()
        if self._turn:
            self._turn.end()

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()

    def data_received(self, data: bytes) -> None:
        self._active_at = time.monotonic()
        if self._turn:
            self._unread += data
            if len(self._unread) > MAX_BODY_BYTES:
                self.transport.pause_reading()
            return
        if self._unread:
            data = self._all_unread() + data
        if not self._take(data):
            self._hand_over(data)

    def shutdown(self) -> None:
        """Called by uvicorn when it stops."""
        if self._turn:
            self._turn.last = True
        elif self._unread and not self.transport.is_closing():
            self._hand_over(self._all_unread()).shutdown()
        else:
            self.transport.close()

    def answered(self, last: bool) -> None:
        self._turn, self._active_at = None, time.monotonic()
        if last or self.transport.is_closing():
            self.transport.close()
        elif self._unread:  # The client does not wait for its answers.
            self.transport.resume_reading()
            if _END_OF_HEAD in self._unread.lstrip():  # or uvicorn would wait for ever
                self._hand_over(self._all_unread())

    def _all_unread(self) -> bytes:
        data = bytes(self._unread)
        self._unread.clear()
        return data

    def _take(self, data: bytes) -> bool:
        """Begin on a request, or keep it until it is whole. False if it is not a plain one."""
        head, whole, rest = data.partition(_END_OF_HEAD)
        if len(head) > MAX_HEAD_BYTES:
            return False
        if not whole:
            self._unread += data
            return _START.startswith(data[: len(_START)]) and not _BARE_LINE_FEED.search(data)
        length = _LENGTH.search(head)
        if not length or (size := int(length[1])) > MAX_BODY_BYTES:
            return False
        known = head[: length.start()] + head[length.end() :]
        if not (scope := self._scopes.get(known) or self._learn(known)):
            return False
        if len(rest) < size:
            self._unread += data
        else:
            self._unread += rest[size:]
            self._turn = _Turn(self, scope.copy(), rest[:size])
        return True

    def _learn(self, head: bytes) -> Object | None:
        if scope := scope_of(head):
            if len(self._scopes) == REMEMBERED_HEADS:
                self._scopes.clear()
            self._scopes[head] = scope = scope | self._ends
        return scope

    def _hand_over(self, data: bytes) -> HttpToolsProtocol:
        self._leave()
        general = HttpToolsProtocol(self._config, self.state, **self._rest)
        self.transport.set_protocol(general)
        general.connection_made(self.transport)
        if not self.writable.is_set():
            general.pause_writing()
        general.data_received(data)
        return general

    def _leave(self) -> None:
        self.state.connections.discard(self)
        self._timer.cancel()

    def _close_if_idle(self) -> None:
        """One timer for the connection, where uvicorn sets and cancels one for each request."""
        patience = self._config.timeout_keep_alive
        left = patience if self._turn else self._active_at + patience - time.monotonic()
        if left > 0:
            self._timer = self.loop.call_later(left, self._close_if_idle)
        else:
            self.transport.close()


class _Turn:
    """One request and its response, as ASGI sees them."""

    def __init__(self, connection: Express, scope: Object, body: bytes) -> None:
        self.last = False
        """Whether the connection closes after it."""
        self._connection = connection
        self._body: bytes | None = body
        self._start: Object | None = None
        self._begun = self._chunked = self._ended = False
        self._ending: asyncio.Event | None = None
        self._task = connection.loop.create_task(self._run(scope))
        connection.state.tasks.add(self._task)

    def end(self) -> None:
        self._ended = True
        if self._ending:
            self._ending.set()

    async def _run(self, scope: Object) -> None:
        connection = self._connection
        try:
            await connection.application(scope, self._receive, self._send)
        except Exception:
            logger.exception("a request was left without an answer")
        finally:
            connection.state.tasks.discard(self._task)
            if not self._ended:
                # Some clients send a request again if its connection closes in silence.
                connection.transport.write(b"" if self._begun else _FAILED)
                connection.transport.close()

    async def _receive(self) -> Object:
        if not self._ended:
            if (body := self._body) is not None:
                self._body = None
                return {"type": "http.request", "body": body, "more_body": False}
            self._ending = self._ending or asyncio.Event()
            await self._ending.wait()
        return {"type": "http.disconnect"}

    async def _send(self, event: Object) -> None:
        """The head goes with the first of the body, which Doorward always sends at once."""
        if event["type"] == "http.response.start":
            self._start = event
            return
        connection = self._connection
        if not connection.writable.is_set():
            await connection.writable.wait()
        if self._ended:
            return
        head = self._head(self._start["status"], self._start["headers"]) if self._start else b""
        self._start, self._begun = None, True
        body, more = event.get("body", b""), event.get("more_body")
        if self._chunked:
            chunk = b"%x\r\n%b\r\n" % (len(body), body) if body else b""
            body = chunk if more else chunk + b"0\r\n\r\n"
        connection.transport.write(head + body)
        if not more:
            self.end()
            connection.answered(self.last)

    def _head(self, status: int, given: list[Header]) -> bytes:
        headers = [*self._connection.state.default_headers, *given]
        if b"content-length" not in dict(given):
            self._chunked = True
            headers.append((b"transfer-encoding", b"chunked"))
        if self.last:
            headers.append((b"connection", b"close"))
        head = b"\r\n".join([_STATUS_LINES[status], *map(b": ".join, headers), b"\r\n"])
        if not head.count(b"\n") == head.count(b"\r") == len(headers) + 2:
            raise ValueError("a header holds a line break")
        return head
