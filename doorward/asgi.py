"""The ASGI application: MCP and hooks go to their consumers, and all else through Django."""

import asyncio
import os
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from functools import partial
from importlib import import_module

from channels.routing import ProtocolTypeRouter
from django.conf import settings
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "doorward.settings")
django_application = get_asgi_application()

from doorward.console.approvals.live import POLL_SECONDS, Poller, QueueSocket
from doorward.jobs import JOBS
from doorward.operations import probes
from doorward.operations.monitoring import Monitoring
from governance.jsontext import Object
from proxy.entry.hooks.consumer import PREFIX, HookConsumer
from proxy.entry.mcp.consumer import PATH, McpConsumer
from proxy.entry.mcp.stream import Receive, Send
from proxy.gateway import Gateway
from proxy.store.thread import DatabaseThread


class Worker:
    """Owns the gateway, which lives as long as the event loop."""

    gateway: Gateway
    _mcp: McpConsumer
    _hooks: HookConsumer
    _has_views = False

    async def lifespan(self, scope: Object, receive: Receive, send: Send) -> None:
        await receive()
        # In a cluster, Celery runs the jobs.
        jobs = {} if settings.CLUSTER else {name: DatabaseThread(name) for name in JOBS}
        running = await self._start_gateway()
        self._monitoring = Monitoring(self.gateway)
        for name, thread in jobs.items():
            self.gateway.every(JOBS[name].seconds, partial(thread.run, JOBS[name].run))
        self._poller = Poller()
        self.gateway.every(POLL_SECONDS, self._poller.poll)
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await running.aclose()
        await self._monitoring.close()
        for thread in jobs.values():
            thread.close()
        self._poller.close()
        await send({"type": "lifespan.shutdown.complete"})

    async def _start_gateway(self) -> AsyncExitStack:
        """Returns what stops it."""
        running, shared = AsyncExitStack(), None
        if settings.CLUSTER:  # An embedded installation does not pay for importing Redis.
            from proxy.cluster.consumer import ClusterConsumer
            from proxy.store.redis import RedisStore

            shared = RedisStore(settings.REDIS_URL)
            running.push_async_callback(shared.close)
        self.gateway = Gateway(shared)
        await self.gateway.start()
        running.push_async_callback(self.gateway.stop)
        self._hooks = HookConsumer(self.gateway)
        if shared:
            self._mcp = consumer = ClusterConsumer(self.gateway, shared)
            await consumer.router.start()
            running.push_async_callback(consumer.router.stop)
        else:
            self._mcp = McpConsumer(self.gateway)
        return running

    def http(self, scope: Object, receive: Receive, send: Send) -> Awaitable[None]:
        if PATH.fullmatch(scope["path"]):
            return self._mcp(scope, receive, send)
        if scope["path"].startswith(PREFIX):
            return self._hooks(scope, receive, send)
        if probe := self._monitoring.probes.get(scope["path"].removesuffix("/")):
            return probes.serve(probe, scope, send)
        if scope["method"] == "POST":
            receive = _without_late_disconnect(receive)
        return self._django(scope, receive, send)

    async def _django(self, scope: Object, receive: Receive, send: Send) -> None:
        if not self._has_views:  # Django would import them all on the event loop.
            await asyncio.to_thread(import_module, settings.ROOT_URLCONF)
            self._has_views = True
        await django_application(scope, receive, send)  # type: ignore[arg-type]

    async def websocket(self, scope: Object, receive: Receive, send: Send) -> None:
        await QueueSocket(self._poller)(scope, receive, send)


def _without_late_disconnect(receive: Receive) -> Receive:
    """A double click drops the first request. Django would then cancel it between its action and
    the middleware that keeps its answer for the second."""
    is_read = False

    async def body_only() -> Object:
        nonlocal is_read
        if is_read:
            await asyncio.Future()  # Django cancels this once it has answered.
        message = await receive()
        is_read = not message.get("more_body")
        return message

    return body_only


worker = Worker()
application = ProtocolTypeRouter(
    {"http": worker.http, "websocket": worker.websocket, "lifespan": worker.lifespan}
)
