"""Cutting a byte stream into messages, however the bytes arrive, in bounded memory."""

from typing import NamedTuple


class Oversized(Exception):
    """One message is past the limit. The stream cannot be read further."""


class LineReader:
    """Newline-delimited messages, as on stdio."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        *lines, rest = chunk.split(b"\n")
        if lines and self._partial:
            lines[0] = b"".join((self._partial, lines[0]))
            self._partial.clear()
        self._partial += rest
        if len(self._partial) > self._limit or any(len(line) > self._limit for line in lines):
            raise Oversized
        return lines


class Event(NamedTuple):
    name: str
    data: bytes


class EventReader:
    """Server-sent events, as the WHATWG HTML standard defines them."""

    def __init__(self, limit: int) -> None:
        self.last_id: str | None = None
        self.retry_ms: int | None = None
        self._limit = limit
        self._lines = LineReader(limit + len(b"data: "))
        self._after_cr = False
        self._at_start = True
        self._id: str | None = None
        self._name = ""
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[Event]:
        if not chunk:
            return []
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        lines = self._lines.feed(chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        if lines and self._at_start:
            lines[0], self._at_start = lines[0].removeprefix(b"\xef\xbb\xbf"), False
        events = []
        for line in lines:
            if line:
                self._take(line)
                continue
            self.last_id = self._id  # Only now: resuming must not skip an event cut off halfway.
            if self._data:
                events.append(Event(self._name or "message", b"\n".join(self._data)))
            self._name, self._data, self._size = "", [], 0
        return events

    def _take(self, line: bytes) -> None:
        field, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if field == b"data":
            self._size += len(value) + bool(self._data)
            if self._size > self._limit:
                raise Oversized
            self._data.append(value)
        elif field == b"event":
            self._name = value.decode(errors="replace")
        elif field == b"id" and b"\0" not in value:
            self._id = value.decode(errors="replace")
        elif field == b"retry" and value.isdigit() and len(value) < 10:
            self.retry_ms = int(value)
