"""Answering a legacy server's own requests, by putting them to the client that they are for."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from governance.jsontext import Object
from toolregistry.background import Background
from toolregistry.upstream.caller import Caller
from toolregistry.wire import eras, messages
from toolregistry.wire.messages import RequestId

MAX_OPEN = 32
ROOTS_WAIT_SECONDS = 5
"""How long a request for roots that came between calls waits for a client to put it to."""
ROOTS_SETTLE_SECONDS = 0.1
"""A server does not say when it has applied its roots, so the call after them gives it this."""
ROOTS_ASK_SECONDS = 1
"""How long a server that is told of changed roots is given to ask for them."""
NOBODY_TO_ASK = (
    "Doorward cannot tell whom to ask: no call is running, or those of several sessions are. "
    "With `isolation: session`, each has a server of its own."
)


class Questions:
    def __init__(self, tell: Callable[[Object], Awaitable[None]], background: Background) -> None:
        self.roots_changed = False
        self._tell = tell
        self._background = background
        self._open = 0
        self._wanting_roots: list[RequestId] = []
        self._roots_wanted = asyncio.Event()

    def take(self, request: Object, caller: Caller | None, may_wait: bool) -> None:
        """`may_wait` lets a request for roots that nobody can answer wait for the next caller."""
        if self._open < MAX_OPEN:
            self._open += 1
            if may_wait and request["method"] == "roots/list":
                self._wanting_roots.append(request["id"])
                self._roots_wanted.set()
                work = self._give_up_later(request["id"])
            else:
                work = self._answer(request, caller)
            self._background.spawn(work).add_done_callback(self._closed)

    @property
    def await_a_caller(self) -> bool:
        return self.roots_changed or bool(self._wanting_roots)

    async def settle_roots(self, caller: Caller) -> None:
        """Servers ask for roots between calls: after the handshake, and when told of a change."""
        if self.roots_changed:
            self.roots_changed = False
            self._roots_wanted.clear()
            await self._tell(messages.notification(eras.ROOTS_CHANGED))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._roots_wanted.wait(), ROOTS_ASK_SECONDS)
        while self._wanting_roots:
            id = self._wanting_roots.pop(0)
            await self._tell(messages.response(id, await caller.ask("roots/list", {})))
            await asyncio.sleep(ROOTS_SETTLE_SECONDS)

    async def _answer(self, request: Object, caller: Caller | None) -> None:
        method = request["method"]
        if method == "ping":
            reply: messages.Reply = {"result": {}}
        elif method not in eras.QUESTIONS:
            reply = messages.error(messages.METHOD_NOT_FOUND, "Doorward does not relay this")
        elif caller:
            reply = await caller.ask(method, eras.neutral(request["params"]))
        else:
            reply = messages.error(messages.METHOD_NOT_FOUND, NOBODY_TO_ASK)
        await self._tell(messages.response(request["id"], reply))

    async def _give_up_later(self, id: RequestId) -> None:
        await asyncio.sleep(ROOTS_WAIT_SECONDS)
        if id in self._wanting_roots:
            self._wanting_roots.remove(id)
            await self._answer({"id": id, "method": "roots/list"}, None)

    def _closed(self, task: object) -> None:
        self._open -= 1
