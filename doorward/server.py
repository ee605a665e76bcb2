"""Running the application on uvicorn."""

import gc
import socket
from collections.abc import Callable

import uvicorn

from doorward.asgi import application, worker

DRAIN_SECONDS = 30
YOUNG_OBJECTS = 20_000
"""Above what calls in flight hold, so that they end before a collection has to look at them."""
KEEP_ALIVE_SECONDS = 75
"""Above the 60 s of common proxies and clients, so that they close an idle connection first."""


class Server(uvicorn.Server):
    def __init__(self, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            application,
            lifespan="on",
            ws="websockets-sansio",
            ws_max_size=1024,  # The console only listens.
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(config)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # what is loaded by now stays, so collections need not walk it
        gc.set_threshold(YOUNG_OBJECTS)
        if self.started:
            self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        worker.gateway.drain()
        await super().shutdown(sockets)
