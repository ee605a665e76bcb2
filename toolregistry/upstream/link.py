"""One connection to one server. Above it, requests and replies are era-neutral."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Protocol

from governance.detect.markers import Mask, untagged
from governance.jsontext import Object
from governance.net.errors import Dropped, Lost, NotSent, TooLarge, UpstreamError
from toolregistry.background import Background
from toolregistry.upstream import handshake, sessions
from toolregistry.upstream.caller import Caller
from toolregistry.upstream.errors import NotListening, SessionGone, Unauthorized
from toolregistry.upstream.handshake import FULL_CAPABILITIES, Greeting
from toolregistry.upstream.negotiation import Negotiation
from toolregistry.upstream.questions import Questions
from toolregistry.upstream.streams import ResourceStreams, keep_open
from toolregistry.upstream.target import Target
from toolregistry.upstream.transport import Handler, Headers, Message, Transport, scrubbed_apart
from toolregistry.wire import eras, messages, tasks
from toolregistry.wire.headers import routing
from toolregistry.wire.messages import Reply

TEST_SECONDS = 5
STREAM_SECONDS = 5
"""How long a request that is answered on another stream waits for that to open."""


class Connect(Protocol):
    def __call__(
        self, target: Target, unprompted: Handler, old_sse: bool = False
    ) -> Awaitable[Transport]: ...


OnNotice = Callable[["Link", str, Object], None]
"""Takes a notification that belongs to no call."""


class Link:
    transport: Transport
    greeting: Greeting

    def __init__(self, target: Target, capabilities: Object, on_notice: OnNotice) -> None:
        self.target = target
        self.capabilities = capabilities
        self.owner: str | None = None
        """Whose calls it carries; None if it only reads definitions."""
        self.used_at = time.monotonic()
        self.keeps_state = False
        """Whether its server may hold something for it that a new link would not find."""
        self.has_served = False
        self.crash: UpstreamError | None = None
        """How a request ended, if its process ended with it."""
        self._on_notice = on_notice
        self._ids = itertools.count(1)
        self._callers: dict[int, Caller | None] = {}
        self._filters: dict[int, Object] = {}
        self._subscribed: set[str] = set()
        self._log_level: str | None = None
        self._renewing = asyncio.Lock()
        self._listener: asyncio.Task[None] | None = None
        self._background = Background()
        self._streams = ResourceStreams(self._listen_for, self._background)
        self.questions = Questions(self._tell, self._background)

    @property
    def modern(self) -> bool:
        return self.greeting.revision == eras.MODERN

    @property
    def busy(self) -> bool:
        return bool(self._callers)

    @property
    def sees_everything(self) -> bool:
        """Whether its lists are the ones a fully capable client would get, as the server's own."""
        return not self.target.holder and (self.modern or self.capabilities == FULL_CAPABILITIES)

    async def open(self, connect: Connect) -> None:
        async def reconnect(old_sse: bool) -> Transport:
            self.transport = await connect(self.target, self._take, old_sse)
            return self.transport

        self.greeting = await Negotiation(
            self.target, self.capabilities, reconnect, self._ids
        ).run()
        self.keeps_state = self.transport.keeps_state

    async def close(self) -> None:
        await self._background.cancel()
        await self.transport.close()

    async def request(
        self,
        method: str,
        params: Object,
        caller: Caller | None = None,
        headers: Headers | None = None,
        repeatable: bool = True,
        still_offered: Callable[[], Awaitable[bool]] | None = None,
    ) -> Reply:
        """Send a request, a second time only if that cannot run something twice.

        `still_offered` is asked before it is sent in a new session, to what may be a new server.
        """
        greeting = self.greeting
        if method == "resources/subscribe":
            if self.modern:
                return await self._streams.subscribe(params["uri"])
            self._subscribed.add(params["uri"])
        try:
            reply = await self._request(method, params, caller, headers, repeatable)
        except Dropped as error:
            if not repeatable:
                raise
            if isinstance(error, NotListening):
                await self._await_stream(error.listening)
        except UpstreamError as error:
            if not (self.transport.alive or isinstance(error, TooLarge)):
                self.crash = error
            may_resend = repeatable or isinstance(error, NotSent)
            if not await self._has_new_session(method, greeting, error, may_resend, still_offered):
                raise
        else:
            if "result" in reply or not await self._has_new_session(
                method, greeting, reply, repeatable, still_offered
            ):
                return reply
        return await self._request(method, params, caller, headers)

    async def _has_new_session(
        self,
        method: str,
        greeting: Greeting,
        outcome: Reply | UpstreamError,
        may_resend: bool,
        still_offered: Callable[[], Awaitable[bool]] | None,
    ) -> bool:
        """Renew the session if that is why a request failed. Says whether to send it again."""
        if self.modern or not (self.target.spec.url and sessions.may_have_ended(outcome)):
            return False
        if self.target.tokens and isinstance(outcome, Unauthorized):
            return False
        is_certain = isinstance(outcome, SessionGone) or self.greeting is not greeting
        if not (is_certain or sessions.may_have_ended(await self._test_session(method))):
            return False
        if not may_resend:  # A failure to renew must not pass for this request's own.
            await self._renew_quietly(greeting)
            return False
        await self._renew_session(greeting)
        await self._require(still_offered)
        return True

    async def _test_session(self, failed: str) -> Reply | UpstreamError:
        """With a list if it can, since a server may answer a ping from anyone."""
        lists = failed != "tools/list" and self.greeting.offers("tools")
        request = self._request("tools/list" if lists else "ping", {}, None, None)
        try:
            return await asyncio.wait_for(request, TEST_SECONDS)
        except TimeoutError:
            return {"result": {}}
        except UpstreamError as error:
            return error

    async def _await_stream(self, listening: asyncio.Event) -> None:
        if not self._listener:
            self.listen()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(listening.wait(), STREAM_SECONDS)

    async def _require(self, still_offered: Callable[[], Awaitable[bool]] | None) -> None:
        try:
            offered = not still_offered or await still_offered()
        except UpstreamError as error:
            raise NotSent(str(error), error.detail) from None
        if not offered:
            raise NotSent("the server has restarted, and no longer offers the pinned definition")

    async def _request(
        self,
        method: str,
        params: Object,
        caller: Caller | None,
        headers: Headers | None,
        repeatable: bool = False,
    ) -> Reply:
        if caller and caller.log_level and not self.modern:
            await self._lower_log_level(caller.log_level)
        if caller and self.questions.await_a_caller:
            await self.questions.settle_roots(caller)
        id = next(self._ids)
        request, headers = self._dress(id, method, params, caller, headers or {})
        self._callers[id] = caller
        try:
            answer = await self.transport.exchange(
                request, headers, partial(self._take, about=id), repeatable
            )
        except (asyncio.CancelledError, Lost):
            self._cancel(id)
            raise
        finally:
            del self._callers[id]
            if caller:
                self.used_at = time.monotonic()
        if caller:
            caller.answer_bytes, self.has_served = answer.size, True
        if answer.credentials:
            reply = await scrubbed_apart(answer, self.target, _mask_of(caller))
        else:
            reply = answer.scrubbed(messages.reply_of(answer), self.target.scrub, _mask_of(caller))
        return {"result": eras.neutral(reply["result"])} if "result" in reply else reply

    @contextlib.contextmanager
    def kept_for(self, caller: Caller) -> Iterator[None]:
        """Between the polls of a task, the link is still in use and its server may still speak."""
        self._callers[id := next(self._ids)] = caller
        try:
            yield
        finally:
            del self._callers[id]

    def send_unawaited(self, method: str, params: Object) -> None:
        if self.transport.alive:
            self._background.spawn(self._try(method, params))

    def unsubscribe(self, uri: str) -> None:
        self._streams.unsubscribe(uri)
        if uri in self._subscribed and self.transport.alive:
            self._subscribed.remove(uri)
            self._background.spawn(self._try("resources/unsubscribe", {"uri": uri}))

    def _cancel(self, id: int) -> None:
        # Over modern HTTP, closing the stream has already said it.
        if self.transport.alive and not (self.modern and self.target.spec.url):
            cancel = messages.notification("notifications/cancelled", {"requestId": id})
            self._background.spawn(self._tell(cancel))

    async def _try(self, method: str, params: Object) -> None:
        with contextlib.suppress(UpstreamError):
            await self._request(method, params, None, None)

    def _dress(
        self, id: int, method: str, params: Object, caller: Caller | None, extra: Headers
    ) -> tuple[Object, Headers]:
        meta: Object = {"progressToken": id} if caller and caller.wants_progress else {}
        if self.modern:
            declared = caller.capabilities if caller else FULL_CAPABILITIES
            if method in tasks.MODERN_METHODS:
                declared = tasks.also_declared(declared)
            meta |= handshake.modern_meta(declared)
            if caller and caller.log_level:
                meta[eras.LOG_LEVEL] = caller.log_level
            headers = {**routing(eras.MODERN, method, params), **extra}
        else:
            headers = self._headers
        return messages.request(id, method, eras.with_meta(params, meta)), headers

    @property
    def _headers(self) -> dict[str, str]:
        return {"mcp-protocol-version": self.greeting.revision}

    async def _renew_session(self, lost: Greeting) -> None:
        async with self._renewing:
            if self.greeting is not lost:
                return
            try:
                self.greeting = await handshake.initialize(
                    self.transport, next(self._ids), lost.offer
                )
            except UpstreamError as error:
                raise NotSent(str(error), self.target.scrub.text(error.detail)) from None
            self._log_level = None
            if self._listener:
                self._listener.cancel()
                self.listen()
            # The server has probably restarted, and may offer something else now.
            self._on_notice(self, "notifications/tools/list_changed", {})
            for uri in self._subscribed:
                self._background.spawn(self._try("resources/subscribe", {"uri": uri}))

    async def _lower_log_level(self, level: str) -> None:
        """Ask for the most that any caller wants. Each is then sent only what it asked for."""
        levels = eras.LOG_LEVELS
        if self.greeting.offers("logging") and (
            not self._log_level or levels.index(level) < levels.index(self._log_level)
        ):
            self._log_level = level
            with contextlib.suppress(Lost):
                await self._request("logging/setLevel", {"level": level}, None, None)

    def listen(self) -> None:
        """Keep a stream open for the server's change notices."""
        self._listener = self._background.spawn(keep_open(self._listen_once))

    async def _listen_once(self) -> bool:
        if not self.transport.alive:
            return False
        if not self.modern:
            try:
                return await self.transport.listen(self._headers)
            except SessionGone:
                if self._subscribed:  # No call may come to notice that the updates have stopped.
                    self._background.spawn(self._renew_quietly(self.greeting))
                raise
        wanted = {
            name: True
            for method, name in eras.LIST_CHANGES.items()
            if self.greeting.offers(method.split("/")[1], "listChanged")
        }
        return bool(wanted) and "error" not in await self._listen_for(wanted)

    async def _renew_quietly(self, lost: Greeting) -> None:
        with contextlib.suppress(UpstreamError):
            await self._renew_session(lost)

    async def _listen_for(self, wanted: Object) -> Reply:
        id = next(self._ids)
        dressed = self._dress(id, "subscriptions/listen", {"notifications": wanted}, None, {})
        self._filters[id] = wanted
        try:
            ending = await self.transport.exchange(*dressed, self._take)
        except (asyncio.CancelledError, Lost):
            self._cancel(id)
            raise
        finally:
            del self._filters[id]
        return ending.scrubbed(messages.reply_of(ending), self.target.scrub)

    def _take(self, message: Message, about: int | None = None) -> None:
        """Route a server's request or notification to the caller that it is for."""
        method = message["method"]
        caller = self._callers.get(about) if about else self._only_audience()
        params = message.scrubbed(message.get("params") or {}, self.target.scrub, _mask_of(caller))
        if "id" in message:
            between_calls = self.owner is not None and not any(self._callers.values())
            may_wait = between_calls and "roots" in self.capabilities
            self.questions.take(message | {"params": params}, caller, may_wait)
        elif method == "notifications/progress":
            token = params.get("progressToken")
            if type(token) is int and about in (token, None) and (to := self._callers.get(token)):
                to.notify(method, eras.neutral(params))
        elif method == eras.ACKNOWLEDGED:
            id = (params.get("_meta") or {}).get(eras.SUBSCRIPTION)
            wanted = self._filters.get(id, {}) if type(id) is int else {}
            for uri in wanted.get("resourceSubscriptions", ()):
                self._streams.acknowledged(uri, params.get("notifications"))
        elif method in eras.ABOUT_CALLS and caller:
            caller.notify(method, eras.neutral(params))
        else:
            self._on_notice(self, method, eras.neutral(params))

    def _only_audience(self) -> Caller | None:
        """For a message that names no request: the latest caller, unless it could be another's."""
        callers = [caller for caller in self._callers.values() if caller]
        return callers[-1] if len({caller.audience for caller in callers}) == 1 else None

    async def _tell(self, message: Object) -> None:
        with contextlib.suppress(UpstreamError):
            await self.transport.send(message, self._headers if hasattr(self, "greeting") else {})


def _mask_of(caller: Caller | None) -> Mask:
    return caller.mask if caller else untagged
