"""A modern server's `subscriptions/listen` streams, kept open for as long as they are wanted."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from governance.jsontext import Object
from governance.net.errors import Lost, UpstreamError
from toolregistry.background import Background
from toolregistry.wire import messages
from toolregistry.wire.messages import Reply

ACKNOWLEDGE_SECONDS = 10
MAX_PAUSE_SECONDS = 30

Listen = Callable[[Object], Awaitable[Reply]]
"""Holds one stream open for a filter, and returns the answer that ends it."""


async def keep_open(once: Callable[[], Awaitable[bool]]) -> None:
    """Open a stream again whenever it ends, with back-off, until `once` says that it is no use."""
    pause = 1.0
    while True:
        with contextlib.suppress(UpstreamError):
            if not await once():
                return
        await asyncio.sleep(pause)
        pause = min(pause * 2, MAX_PAUSE_SECONDS)


class ResourceStreams:
    """The neutral `resources/subscribe`, as one stream a resource: a filter cannot be changed."""

    def __init__(self, listen: Listen, background: Background) -> None:
        self._listen = listen
        self._background = background
        self._streams: dict[str, tuple[asyncio.Task[None], asyncio.Future[Reply]]] = {}

    async def subscribe(self, uri: str) -> Reply:
        if uri not in self._streams:
            began = asyncio.Future[Reply]()
            task = self._background.spawn(keep_open(lambda: self._once(uri, began)))
            self._streams[uri] = task, began
        began = self._streams[uri][1]
        await asyncio.wait([began], timeout=ACKNOWLEDGE_SECONDS)
        if not began.done() or "error" in began.result():
            self.unsubscribe(uri)
        if not began.done():
            raise Lost("the server did not acknowledge the subscription")
        return began.result()

    def unsubscribe(self, uri: str) -> None:
        if stream := self._streams.pop(uri, None):
            stream[0].cancel()

    def acknowledged(self, uri: str, agreed: object) -> None:
        if uri in self._streams and not (began := self._streams[uri][1]).done():
            uris = agreed.get("resourceSubscriptions") if isinstance(agreed, dict) else None
            declined = messages.error(messages.INVALID_PARAMS, "The server sends no such updates.")
            began.set_result({"result": {}} if uris else declined)

    async def _once(self, uri: str, began: asyncio.Future[Reply]) -> bool:
        ending = await self._listen({"resourceSubscriptions": [uri]})
        if "error" in ending and not began.done():
            began.set_result(ending)
        return "error" not in ending
