"""The ASGI application: MCP goes straight to its consumer, and all else through Django."""

import os
from functools import partial

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "doorward.settings")
django_application = get_asgi_application()

from doorward.console.live import POLL_SECONDS, Poller, QueueSocket
from doorward.jobs import JOBS
from doorward.operations import probes
from doorward.operations.readiness import Readiness
from governance.jsontext import Object
from proxy.endpoint.consumer import PATH, McpConsumer
from proxy.endpoint.stream import Receive, Send
from proxy.gateway import Gateway
from proxy.store import Lane


class Worker:
    """Owns the gateway, which lives as long as the event loop."""

    gateway: Gateway

    async def lifespan(self, scope: Object, receive: Receive, send: Send) -> None:
        await receive()
        self.gateway, jobs = Gateway(), {name: Lane(name) for name in JOBS}
        self._mcp = McpConsumer(self.gateway)
        self._probes: dict[str, probes.Probe] = {"/readyz": Readiness(self.gateway)}
        await self.gateway.start()
        for name, job in JOBS.items():
            self.gateway.every(job.seconds, partial(jobs[name].run, job.run))
        self._poller = Poller()
        self.gateway.every(POLL_SECONDS, self._poller.poll)
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await self.gateway.stop()
        for lane in jobs.values():
            lane.close()
        self._poller.close()
        await send({"type": "lifespan.shutdown.complete"})

    async def http(self, scope: Object, receive: Receive, send: Send) -> None:
        if PATH.fullmatch(scope["path"]):
            await self._mcp(scope, receive, send)
        elif probe := self._probes.get(scope["path"].removesuffix("/")):
            await probes.serve(probe, scope, send)
        else:
            await django_application(scope, receive, send)  # type: ignore[arg-type]

    async def websocket(self, scope: Object, receive: Receive, send: Send) -> None:
        await QueueSocket(self._poller)(scope, receive, send)


worker = Worker()
application = ProtocolTypeRouter(
    {"http": worker.http, "websocket": worker.websocket, "lifespan": worker.lifespan}
)
