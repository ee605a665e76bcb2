"""Running the application on uvicorn."""

import gc
import multiprocessing
import os
import signal
import socket
from collections.abc import Callable

import uvicorn

from doorward.asgi import application, worker
from governance.limits.settings import LIMITS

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
            timeout_graceful_shutdown=LIMITS.drain_seconds,
        )
        super().__init__(config)
        self._on_ready = on_ready
        # uvicorn raises the signal again once it has drained. Handled, that ends with status 0.
        signal.signal(signal.SIGTERM, self.handle_exit)

    async def on_tick(self, counter: int) -> bool:
        supervisor = multiprocessing.parent_process()
        orphaned = supervisor is not None and supervisor.pid != os.getppid()
        return await super().on_tick(counter) or orphaned

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # what is loaded by now stays, so collections need not walk it
        gc.set_threshold(YOUNG_OBJECTS)
        if self.started:
            self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        worker.gateway.drain()
        await super().shutdown(sockets)
