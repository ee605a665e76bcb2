"""One connection to one server. Above it, requests and replies are era-neutral."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable
from functools import partial

from mcp.shared.inbound import NAME_BEARING_METHODS, encode_header_value

from governance.jsontext import Object
from governance.limits.settings import LIMITS
from toolregistry.background import Background
from toolregistry.upstream import handshake
from toolregistry.upstream.caller import Caller
from toolregistry.upstream.errors import Dropped, Lost, NotSent, SessionGone, UpstreamError
from toolregistry.upstream.handshake import FULL_CAPABILITIES, Greeting, WrongEra
from toolregistry.upstream.target import Target
from toolregistry.upstream.transport import Handler, Headers, Transport
from toolregistry.wire import eras, messages
from toolregistry.wire.messages import Reply

PROBE_SECONDS = 5
MAX_OPEN_QUESTIONS = 32
ROOTS_WAIT_SECONDS = 5
"""How long a request for roots that came between calls waits for a client to put it to."""
ROOTS_SETTLE_SECONDS = 0.1
"""A server does not say when it has applied its roots, so the call after them gives it this."""

Connect = Callable[[Target, Handler], Awaitable[Transport]]


class Link:
    transport: Transport
    greeting: Greeting

    def __init__(
        self, target: Target, capabilities: Object, on_notice: Callable[["Link", str], None]
    ) -> None:
        self.target = target
        self.capabilities = capabilities
        self.used_at = time.monotonic()
        self._on_notice = on_notice
        self._ids = itertools.count(1)
        self._callers: dict[int, Caller | None] = {}
        self._questions = 0
        self._wanting_roots: list[messages.RequestId] = []
        self._log_level: str | None = None
        self._renewing = asyncio.Lock()
        self._listener: asyncio.Task[None] | None = None
        self._background = Background()

    @property
    def modern(self) -> bool:
        return self.greeting.revision == eras.MODERN

    @property
    def busy(self) -> bool:
        return bool(self._callers)

    @property
    def sees_everything(self) -> bool:
        """Whether its lists are the ones a fully capable client would get."""
        return self.modern or self.capabilities == FULL_CAPABILITIES

    async def open(self, connect: Connect) -> None:
        self.transport = await connect(self.target, self._take)
        try:
            async with asyncio.timeout(LIMITS.connect_seconds):
                self.greeting = await self._greet(connect)
        except BaseException as error:
            await self.transport.close()
            if isinstance(error, TimeoutError):
                waited = LIMITS.connect_seconds
                raise NotSent(f"the server did not answer in {waited:g} seconds") from None
            if isinstance(error, UpstreamError):
                raise NotSent(str(error), self.target.scrub.text(error.detail)) from None
            raise

    async def _greet(self, connect: Connect) -> Greeting:
        spec = self.target.spec
        # Unless the era is fixed, try the likelier first. Only a first guess is given little time.
        order = [eras.MODERN, eras.LEGACY[-1]]
        if self.target.last_revision in eras.LEGACY:
            order.reverse()
        guessing = spec.command and not spec.protocol and not self.target.last_revision
        failures: list[WrongEra] = []
        for revision in [spec.protocol] if spec.protocol else order:
            if failures and not self.transport.alive:
                await self.transport.close()
                self.transport = await connect(self.target, self._take)
            try:
                if revision != eras.MODERN:
                    return await handshake.initialize(self.transport, revision, self.capabilities)
                return await handshake.discover(self.transport, PROBE_SECONDS if guessing else None)
            except WrongEra as failure:
                failures.append(failure)
        if guessing and self.transport.alive:  # a modern server that was slow to start
            with contextlib.suppress(WrongEra):
                return await handshake.discover(self.transport, PROBE_SECONDS)
        raise failures[-1]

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
    ) -> Reply:
        """Send a request, a second time only if that cannot run something twice."""
        greeting = self.greeting
        try:
            return await self._request(method, params, caller, headers)
        except SessionGone:
            await self._renew_session(greeting)
        except Dropped:
            if not repeatable:
                raise
        return await self._request(method, params, caller, headers)

    async def _request(
        self, method: str, params: Object, caller: Caller | None, headers: Headers | None
    ) -> Reply:
        if caller and caller.log_level and not self.modern:
            await self._lower_log_level(caller.log_level)
        while caller and self._wanting_roots:
            await self._answer_roots(self._wanting_roots.pop(0), caller)
        id = next(self._ids)
        request, headers = self._dress(id, method, params, caller, headers or {})
        self._callers[id] = caller
        try:
            answer = await self.transport.exchange(request, headers, partial(self._take, about=id))
        except (asyncio.CancelledError, Lost):
            # Over modern HTTP, closing the stream has already said it.
            if self.transport.alive and not (self.modern and self.target.spec.url):
                cancel = messages.notification("notifications/cancelled", {"requestId": id})
                self._background.spawn(self._tell(cancel))
            raise
        finally:
            del self._callers[id]
            if caller:
                self.used_at = time.monotonic()
        reply: Reply = self.target.scrub.value(messages.reply_of(answer))
        return {"result": eras.neutral(reply["result"])} if "result" in reply else reply

    def _dress(
        self, id: int, method: str, params: Object, caller: Caller | None, extra: Headers
    ) -> tuple[Object, Headers]:
        meta: Object = {"progressToken": id} if caller and caller.wants_progress else {}
        headers = self._headers
        if self.modern:
            meta |= handshake.modern_meta(caller.capabilities if caller else FULL_CAPABILITIES)
            if caller and caller.log_level:
                meta[eras.LOG_LEVEL] = caller.log_level
            headers |= {"mcp-method": method, **extra}
            if key := NAME_BEARING_METHODS.get(method):
                headers["mcp-name"] = encode_header_value(
                    params[key].encode(errors="replace").decode()
                )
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
                    self.transport, lost.revision, self.capabilities
                )
            except UpstreamError as error:
                raise NotSent(str(error), self.target.scrub.text(error.detail)) from None
            self._log_level = None
            if self._listener:
                self._listener.cancel()
                self.listen()
            # The server has probably restarted, and may offer something else now.
            self._on_notice(self, "notifications/tools/list_changed")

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
        self._listener = self._background.spawn(self._listen())

    async def _listen(self) -> None:
        wanted = {
            name: True
            for method, name in eras.LIST_CHANGES.items()
            if self.greeting.offers(method.split("/")[1], "listChanged")
        }
        pause = 1.0
        while self.transport.alive and (wanted or not self.modern):
            with contextlib.suppress(UpstreamError):
                if not self.modern:
                    if not await self.transport.listen(self._headers):
                        return
                else:
                    params = {"notifications": wanted}
                    dressed = self._dress(next(self._ids), "subscriptions/listen", params, None, {})
                    if "error" in await self.transport.exchange(*dressed, self._take):
                        return
            await asyncio.sleep(pause)
            pause = min(pause * 2, 30)

    def _take(self, message: Object, about: int | None = None) -> None:
        """Route a server's request or notification to the caller that it is for."""
        method = message["method"]
        params: Object = self.target.scrub.value(message.get("params") or {})
        caller = self._callers.get(about) if about else self._only_audience()
        if "id" in message:
            if self._questions < MAX_OPEN_QUESTIONS:
                self._questions += 1
                self._background.spawn(self._answer(message["id"], method, params, caller))
        elif method in eras.LIST_CHANGES:
            self._on_notice(self, method)
        elif method == "notifications/progress":
            token = params.get("progressToken")
            if type(token) is int and about in (token, None) and (to := self._callers.get(token)):
                to.notify(method, eras.neutral(params))
        elif method == "notifications/message" and caller:
            caller.notify(method, eras.neutral(params))

    def _only_audience(self) -> Caller | None:
        """For a message that names no request: the latest caller, unless it could be another's."""
        callers = [caller for caller in self._callers.values() if caller]
        return callers[-1] if len({caller.audience for caller in callers}) == 1 else None

    async def _answer(
        self, id: messages.RequestId, method: str, params: Object, caller: Caller | None
    ) -> None:
        try:
            if method == "ping":
                reply: Reply = {"result": {}}
            elif caller and method in eras.QUESTIONS:
                reply = await caller.ask(method, eras.neutral(params))
            elif method == "roots/list" and await self._left_to_next_caller(id):
                return
            else:
                reply = messages.error(messages.METHOD_NOT_FOUND, "Doorward does not relay this")
            await self._tell(messages.response(id, reply))
        finally:
            self._questions -= 1

    async def _left_to_next_caller(self, id: messages.RequestId) -> bool:
        """Servers ask for roots right after the handshake, before the call that opened the link."""
        serves_calls = self._listener is not None
        if not serves_calls or "roots" not in self.capabilities or any(self._callers.values()):
            return False
        self._wanting_roots.append(id)
        await asyncio.sleep(ROOTS_WAIT_SECONDS)
        if id not in self._wanting_roots:
            return True
        self._wanting_roots.remove(id)
        return False

    async def _answer_roots(self, id: messages.RequestId, caller: Caller) -> None:
        await self._tell(messages.response(id, await caller.ask("roots/list", {})))
        await asyncio.sleep(ROOTS_SETTLE_SECONDS)

    async def _tell(self, message: Object) -> None:
        with contextlib.suppress(UpstreamError):
            await self.transport.send(message, self._headers if hasattr(self, "greeting") else {})
