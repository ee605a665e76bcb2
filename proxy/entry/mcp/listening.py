"""A client between calls: the changes, updates and logs that it hears on a stream of its own."""

import asyncio
import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NoReturn

from governance.jsontext import Object
from governance.limit_settings import LIMITS
from proxy import guards
from proxy.call import forwarding, pipeline
from proxy.call.relay import Relay
from proxy.call.state import Call
from proxy.entry.mcp.exchange import Request
from proxy.entry.mcp.stream import Stream
from proxy.entry.mcp.surfaces import resources
from proxy.entry.mcp.surfaces.choice import surface_of
from proxy.guards import scope
from proxy.refusals import Refusal
from proxy.store.writer import StoreUnavailable
from toolregistry.upstream.errors import UpstreamError
from toolregistry.upstream.link import Link
from toolregistry.wire import eras, messages
from toolregistry.wire.messages import INVALID_PARAMS, INVALID_REQUEST, Reply, RpcError

PINNED = {
    "notifications/tools/list_changed": "tool",
    "notifications/prompts/list_changed": "prompt",
}
CHECK_SECONDS = 2
"""How often a subscription's link is looked at, to replace one that has ended."""
MAX_RECORDED = 10
"""Of the notices that are blocked for one listener. A server can send them without end."""


@dataclass
class _Subscription:
    call: Call
    link: Link | None = None


class Listener:
    """It is the `Client` of its subscriptions, which outlive the requests that made them."""

    size = 0
    committed = False
    wants_progress = False

    def __init__(self, request: Request, session: str, capabilities: Object, modern: bool) -> None:
        self.agent, self.key_hash, self.headers = request.agent, request.key_hash, request.headers
        self.session, self.capabilities, self.modern = session, capabilities, modern
        self.log_level: str | None = None
        self._gateway, self._server = request.gateway, request.server
        self._subscriptions: dict[str, _Subscription] = {}
        self._streams: list[Stream] = []
        self._wanted: Collection[str] = ()
        self._tag: Object = {}
        self._recorded = 0
        self._gateway.hearers.add(self)

    async def subscribe(self, request: Request, params: Object) -> Reply:
        self.agent, self.key_hash, self.size = request.agent, request.key_hash, request.size
        call = request.surface.address(self, "resources/subscribe", params)
        uri = params["uri"]
        if uri not in self._subscriptions and len(self._subscriptions) >= LIMITS.subscriptions:
            message = f"A client may have {LIMITS.subscriptions} subscriptions. End one first."
            return messages.error(INVALID_PARAMS, message)
        known = uri in self._subscriptions
        # Noted first, because an update may come before the answer.
        subscription = self._subscriptions.setdefault(uri, _Subscription(call))
        reply = await pipeline.run(self._gateway, call)
        subscription.link = call.link or subscription.link
        if "error" in reply and not known:
            self.unsubscribe(uri)
        return reply

    def unsubscribe(self, uri: object) -> None:
        ended = self._subscriptions.pop(uri, None) if isinstance(uri, str) else None
        if ended and (link := ended.link or ended.call.link):
            own = ended.call.params["uri"]
            if not any(hearer.holds(link, own) for hearer in self._gateway.hearers):
                link.unsubscribe(own)

    def close(self) -> None:
        for uri in list(self._subscriptions):
            self.unsubscribe(uri)
        self._gateway.hearers.discard(self)

    def holds(self, link: Link, uri: str) -> bool:
        return any(s.call.params["uri"] == uri for _, s in self._over(link))

    async def listen(
        self, stream: Stream, wanted: Collection[str], first: Object | None, tag: Object
    ) -> None:
        """Send `first`, then each notice, until the client leaves or may no longer listen."""
        if not stream.emit(first):
            raise RpcError(INVALID_REQUEST, "Accept must allow text/event-stream.", status=406)
        self._wanted, self._tag = wanted, tag
        self._streams.append(stream)
        tasks = [asyncio.create_task(self._watch(stream)), asyncio.create_task(self._keep_links())]
        stream.attend(tasks[0].cancel)
        stream.recall = tasks[0].cancel
        try:
            with self._gateway.pool.sessions.listening(self.agent.id, self.session):
                await asyncio.gather(tasks[0], return_exceptions=True)
        finally:
            self._streams.remove(stream)
            for task in tasks:
                task.cancel()

    def notify(self, method: str, params: Object) -> None:
        if self._streams:
            notice = messages.notification(method, eras.with_meta(params, self._tag) or None)
            self._streams[-1].emit(notice, droppable=True)

    async def ask(self, method: str, params: Object) -> Reply:
        return messages.error(messages.METHOD_NOT_FOUND, "Nobody is there to ask")

    def hear(self, link: Link, method: str, params: Object) -> None:
        tenant, _, name = link.target.name.partition("/")
        if (
            not self._streams
            or tenant != self.agent.tenant.name
            or self._server not in (None, name)
        ):
            return
        server, isolation = self.agent.tenant.servers.get(name), link.target.spec.isolation
        owner = self._gateway.pool.owner(isolation, self.agent.id, self.session)
        if not server or link.owner != owner:
            return
        if self.agent.tenant.paused or self.agent.paused or server.paused:
            return
        if method == eras.RESOURCES_CHANGED and method in self._wanted:
            self.notify(method, {})
        elif method == eras.RESOURCE_UPDATED and isinstance(params.get("uri"), str):
            self._pass_update(link, name, params)
        elif method in eras.ABOUT_CALLS and not self.modern and isolation != "shared":
            self._pass(Call(self, self.agent, method, {}, f"{name}/", server), params)

    def _pass_update(self, link: Link, server: str, params: Object) -> None:
        """An update may be about a part of what was subscribed to."""
        uri = params["uri"]
        for asked, subscription in self._over(link):
            own = subscription.call.params["uri"]
            within = uri == own or uri.startswith(f"{own.rstrip('/')}/")
            if within and scope.may_read(self.agent, server, uri):
                subject, view = subscription.call.subject, self.agent.tenant.servers[server]
                shown = uri if asked == own else resources.qualified(server, uri)
                call = Call(self, self.agent, eras.RESOURCE_UPDATED, {}, subject, view)
                self._pass(call, params | {"uri": shown})
                return

    def _pass(self, call: Call, params: Object) -> None:
        Relay(call, self._gateway.marker.in_passing).notify(call.method, params)
        if call.findings and self._recorded < MAX_RECORDED:
            self._recorded += 1
            self._gateway.ledger.note_notice(call)

    def _over(self, link: Link) -> Iterator[tuple[str, _Subscription]]:
        return (
            (uri, s) for uri, s in self._subscriptions.items() if link is (s.link or s.call.link)
        )

    async def _watch(self, stream: Stream) -> None:
        """Runs until the key or the server is gone, or the worker drains."""
        before: dict[str, int] = {}
        while not self._gateway.draining:
            changed = self._gateway.changed()
            agent = await self._gateway.snapshots.agent(self.key_hash)
            if agent is None or self._server not in (None, *agent.tenant.servers):
                return
            self.agent = agent
            surface = surface_of(agent, self._server)
            for method in PINNED.keys() & self._wanted:
                now = surface.listing_hash(PINNED[method])
                if before.setdefault(method, now) != now:
                    before[method] = now
                    if stream is self._streams[-1]:
                        self.notify(method, {})
            left = await self._gateway.snapshots.seconds_left(self.key_hash)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), left)

    async def _keep_links(self) -> NoReturn:
        """Keep each subscription's link from idling, and subscribe again over a new one."""
        gateway = self._gateway
        while True:
            for subscription in list(self._subscriptions.values()):
                call = subscription.call
                with contextlib.suppress(Refusal, UpstreamError, StoreUnavailable):
                    if subscription.link:
                        call.rebind(self.agent)
                        guards.decide(call)
                        link = await forwarding.connect(gateway.pool, gateway.catalogues, call)
                        if link is not subscription.link:
                            await link.request(call.method, call.params)
                            subscription.link = link
            await asyncio.sleep(CHECK_SECONDS)
