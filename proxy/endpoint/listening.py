"""A stream that a client keeps open to hear of changes."""

import asyncio
from collections.abc import Callable, Collection

from governance.jsontext import Object
from proxy.endpoint.exchange import Request
from proxy.surfaces import notices
from toolregistry.wire.messages import INVALID_REQUEST, RpcError


async def listen(
    request: Request, wanted: Collection[str], first: Object | None, dress: Callable[[str], Object]
) -> None:
    """Send `first`, then each notice, until the client leaves or may no longer listen."""
    stream = request.stream
    if not stream.emit(first):
        raise RpcError(INVALID_REQUEST, "Accept must allow text/event-stream.", status=406)
    watching = asyncio.create_task(
        notices.watch_lists(
            request.gateway,
            request.key_hash,
            request.server,
            wanted,
            lambda method: stream.emit(dress(method), droppable=True),
        )
    )
    stream.attend(watching.cancel)
    await asyncio.gather(watching, return_exceptions=True)
