"""Ordered, encrypted pipes between workers, over Redis's publish and subscribe.

Redis stores nothing of them, so nothing is delivered twice or after a restart, and it says when a
frame reached nobody. A pipe that may have lost a frame breaks. This module knows nothing of MCP.
"""

import asyncio
import contextlib
import logging
import os
import time
from collections import defaultdict
from collections.abc import Callable
from enum import IntEnum
from typing import NoReturn

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV
from redis import RedisError

from governance import vault
from governance.limit_settings import LIMITS
from proxy.store.redis import RedisStore
from proxy.store.writer import StoreUnavailable
from toolregistry.background import Background

logger = logging.getLogger(__name__)

CHUNK_BYTES = 64 * 1024
"""A sender waits to be read after so much, which bounds what Redis and the reader buffer."""
RECONNECT_SECONDS = 0.2
ID_BYTES, NONCE_BYTES = 8, 12


class Kind(IntEnum):
    PART, LAST, READ, CLOSE, STILL_OPEN = range(5)


OPENS = 0x80
"""Added to the kind of a pipe's first frame."""


class Broken(Exception):
    """The other end is gone. What was sent may have arrived."""


class Unheard(Broken):
    """Nothing arrived: no worker listens under that name."""


class Pipe:
    def __init__(self, pipes: "Pipes", peer: str, id: bytes, opens: bool) -> None:
        self.peer, self.id = peer, id
        self.heard_at = time.monotonic()
        self.open = True
        self._pipes, self._opens = pipes, opens
        self._inbox = asyncio.Queue[tuple[Kind, bytes] | None]()
        self._read = asyncio.Event()
        self._sent = self._received = 0
        self._parts: list[bytes] = []

    async def send(self, message: bytes) -> None:
        """One sender at a time."""
        for start in range(0, len(message), CHUNK_BYTES):
            if self._sent >= CHUNK_BYTES:
                await self._read.wait()
                self._read.clear()
                self._sent = 0
            chunk = message[start : start + CHUNK_BYTES]
            self._sent += len(chunk)
            await self._post(Kind.PART if start + len(chunk) < len(message) else Kind.LAST, chunk)

    async def receive(self) -> bytes:
        while frame := await self._inbox.get():
            kind, chunk = frame
            self._parts.append(chunk)
            self._received += len(chunk)
            if self._received >= CHUNK_BYTES:
                self._received = 0
                with contextlib.suppress(Broken):  # The sender may have finished.
                    await self._post(Kind.READ)
            if kind is Kind.LAST:
                parts, self._parts = self._parts, []
                return b"".join(parts)
        self._inbox.put_nowait(None)
        raise Broken

    def close(self, tell: bool = True) -> None:
        """What has arrived can still be received. An end that is not told finds out by silence."""
        if self.open:
            self.open = False
            self._inbox.put_nowait(None)
            self._read.set()
            self._pipes.forget(self, tell)

    def take(self, kind: Kind, payload: bytes) -> None:
        if kind is Kind.READ:
            self._read.set()
        elif kind is Kind.CLOSE:
            self.close(tell=False)
        else:
            self._inbox.put_nowait((kind, payload))

    async def _post(self, kind: Kind, payload: bytes = b"") -> None:
        if not self.open:
            raise Broken
        first, self._opens = self._opens, False
        try:
            heard = await self._pipes.post(self.peer, kind | OPENS * first, self.id + payload)
        except StoreUnavailable:
            self.close()
            raise Broken from None
        if not heard:
            self.close(tell=False)
            raise Unheard if first else Broken


class Pipes:
    def __init__(self, shared: RedisStore, worker: str, on_pipe: Callable[[Pipe], object]) -> None:
        self.subscribed = asyncio.Event()
        self.interrupted = False
        """Set when the subscription was lost, for whoever cares to clear."""
        self._shared, self._me, self._on_pipe = shared, worker, on_pipe
        self._cipher = AESGCMSIV(bytes.fromhex(vault.mac("pipes", "")))
        self._open: dict[bytes, Pipe] = {}
        self._farewells = Background()

    async def connect(self, peer: str) -> Pipe:
        if not self.subscribed.is_set():  # The answer would be lost.
            async with self._shared.deadline():
                await self.subscribed.wait()
        pipe = Pipe(self, peer, os.urandom(ID_BYTES), opens=True)
        self._open[pipe.id] = pipe
        return pipe

    def forget(self, pipe: Pipe, tell: bool) -> None:
        del self._open[pipe.id]
        if tell:
            self._farewells.spawn(self._say_closed(pipe))

    async def post(self, peer: str, kind: int, payload: bytes) -> bool:
        """False if it certainly reached nobody."""
        nonce, plain = os.urandom(NONCE_BYTES), bytes([kind]) + bytes.fromhex(self._me) + payload
        frame = nonce + self._cipher.encrypt(nonce, plain, peer.encode())
        async with self._shared.deadline():
            return bool(await self._shared.client.publish(self._shared.prefix + peer, frame))

    async def listen(self) -> NoReturn:
        while True:
            with contextlib.suppress(RedisError, OSError, StoreUnavailable):
                await self._listen()
            self.subscribed.clear()
            self.interrupted = True
            for pipe in list(self._open.values()):
                pipe.close()
            await asyncio.sleep(RECONNECT_SECONDS)

    async def beat(self) -> None:
        """Tell each peer which pipes are still open here, and break those that it has not named."""
        oldest = time.monotonic() - LIMITS.lease_seconds
        for pipe in [pipe for pipe in self._open.values() if pipe.heard_at < oldest]:
            pipe.close()
        by_peer = defaultdict[str, list[Pipe]](list, {self._me: []})  # to test the subscription
        for pipe in self._open.values():
            by_peer[pipe.peer].append(pipe)
        for peer, pipes in by_peer.items():
            if not await self.post(peer, Kind.STILL_OPEN, b"".join(pipe.id for pipe in pipes)):
                for pipe in pipes:
                    pipe.close(tell=False)

    async def close(self) -> None:
        await self._farewells.finish()

    async def _listen(self) -> NoReturn:
        # On a bare connection, since the client's own subscriber reconnects without saying so.
        pool = self._shared.client.connection_pool
        connection = pool.connection_class(**pool.connection_kwargs)
        try:
            async with self._shared.deadline():
                await connection.send_command("SUBSCRIBE", self._shared.prefix + self._me)
            while True:
                async with asyncio.timeout(LIMITS.lease_seconds):
                    kind, _, frame = await connection.read_response()
                if kind == b"message":
                    self._take(frame)
                else:
                    self.subscribed.set()
        finally:
            await connection.disconnect(nowait=True)

    def _take(self, frame: bytes) -> None:
        try:
            nonce, sealed = frame[:NONCE_BYTES], frame[NONCE_BYTES:]
            plain = self._cipher.decrypt(nonce, sealed, self._me.encode())
        except (InvalidTag, ValueError):
            logger.warning("ignored a message in Redis that no worker of this installation wrote")
            return
        kind, peer, rest = plain[0], plain[1 : 1 + ID_BYTES].hex(), plain[1 + ID_BYTES :]
        if kind == Kind.STILL_OPEN:
            for start in range(0, len(rest), ID_BYTES):
                if pipe := self._open.get(rest[start : start + ID_BYTES]):
                    pipe.heard_at = time.monotonic()
            return
        id = rest[:ID_BYTES]
        if kind & OPENS and id not in self._open:
            self._open[id] = Pipe(self, peer, id, opens=False)
            self._on_pipe(self._open[id])
        if pipe := self._open.get(id):
            pipe.take(Kind(kind & ~OPENS), rest[ID_BYTES:])

    async def _say_closed(self, pipe: Pipe) -> None:
        with contextlib.suppress(StoreUnavailable):
            await self.post(pipe.peer, Kind.CLOSE, pipe.id)
