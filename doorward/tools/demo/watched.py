"""The shop over Streamable HTTP, in the demo's own process, where every call to it is seen."""

import asyncio
import socket
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from typing import Any

import uvicorn
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext

from doorward.tools.demo.shop import build_server
from doorward.tools.demo.shop.data import seed
from governance.jsontext import Object


class WatchedShop:
    def __init__(self) -> None:
        self.data = seed()
        self.server = build_server(self.data)
        self.server.middleware.append(self._watch)
        self.received: defaultdict[str, list[Object]] = defaultdict(list)
        """For each tool, the arguments of each call as they arrived."""
        self.may_answer = asyncio.Event()
        """While this is clear, tools run but their results are withheld."""
        self.may_answer.set()

    async def _watch(self, ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        if ctx.method != "tools/call" or not ctx.params:
            return await call_next(ctx)
        self.received[ctx.params["name"]].append(ctx.params.get("arguments", {}))
        result = await call_next(ctx)
        await self.may_answer.wait()
        return result

    @asynccontextmanager
    async def serve(self) -> AsyncIterator[str]:
        """Listen on loopback until the block ends, and yield the URL."""
        app = self.server.streamable_http_app()
        server = _ServerWithoutSignals(
            uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=2)
        )
        with socket.create_server(("127.0.0.1", 0)) as listener:
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            finally:
                server.should_exit = True
                await serving


class _ServerWithoutSignals(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """The demo handles signals itself, so that it can stop the gateway before the shop."""
        return nullcontext()
