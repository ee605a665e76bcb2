"""Sending what one turn of the event loop wrote at the end of that turn.

A response's head and body then share a system call, and the calls that are ready run back to back,
with no trip through the kernel between them to empty the processor's caches.
"""

import asyncio
import logging
from typing import cast
from weakref import WeakKeyDictionary

logger = logging.getLogger(__name__)

HELD_BYTES = 64 * 1024
"""More is passed on at once, so that a slow reader still pushes back on a writer."""

_holding = WeakKeyDictionary[asyncio.AbstractEventLoop, list["_Corked"]]()


def corked(transport: asyncio.BaseTransport) -> asyncio.Transport:
    return cast(asyncio.Transport, _Corked(cast(asyncio.Transport, transport)))


class _Corked:
    """What uvicorn and links use of a transport. `__getattr__` would slow every attribute."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.is_closing = transport.is_closing
        self.get_write_buffer_size = transport.get_write_buffer_size
        self.get_extra_info, self.set_protocol = transport.get_extra_info, transport.set_protocol
        self.pause_reading, self.resume_reading = transport.pause_reading, transport.resume_reading
        self.abort = transport.abort
        self._transport = transport
        self._loop = asyncio.get_running_loop()
        self._holding = _holding.setdefault(self._loop, [])
        self._held = b""

    def write(self, data: bytes) -> None:
        if len(self._held) + len(data) > HELD_BYTES:
            self._flush()
            self._transport.write(data)
            return
        if not self._holding:
            self._loop.call_soon(_flush_all, self._holding)
        if not self._held:
            self._holding.append(self)
        self._held += data

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)


def _flush_all(holding: list[_Corked]) -> None:
    transports = holding.copy()
    holding.clear()
    for transport in transports:
        try:
            transport._flush()
        except Exception:  # One that fails must not silence the rest.
            logger.exception("a connection could not be written to")
            transport.abort()
