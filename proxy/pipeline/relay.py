"""What a server says and asks in the middle of a call, on its way to the client."""

import asyncio
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from governance.decide import texts
from governance.detect.base import Place
from governance.detect.effort import Exhausted
from governance.jsontext import Json, Object
from governance.offload.pool import in_place, size_of
from governance.offload.process import Overrun
from proxy.approvals.holding import Progress
from proxy.call import Call, Client
from proxy.pipeline.marking import Marker
from proxy.pipeline.screen import Screen
from proxy.refusals import Blocked
from toolregistry.wire import eras, messages, tasks
from toolregistry.wire.messages import Reply

logger = logging.getLogger(__name__)

MAX_NOTICE_BYTES = 1024 * 1024
"""Of one notice, and of those that wait to be screened. Any more are dropped."""
NOTICE_OVERHEAD_BYTES = 1024


class Relay:
    """The client as a link sees it: with only the capabilities that its policy relays."""

    def __init__(
        self,
        client: Client,
        call: Call,
        screen: Screen,
        marker: Marker | None = None,
        progress: Progress | None = None,
    ) -> None:
        """With no `marker`, nothing that passes leaves a mark."""
        self.client, self.screen = client, screen
        self._call, self._marker, self._progress = call, marker, progress or Progress()
        self.audience = f"{call.agent.id}:{client.session}"
        self.log_level = client.log_level
        self.wants_progress = client.wants_progress
        self.capabilities = relayed(client, call)
        self.answer_bytes = 0
        self._backlog = deque[tuple[str, Object, int]]()
        self.catching_up: asyncio.Task[None] | None = None
        """Set while a notice is screened in another process. Later ones wait their turn."""

    def mask(self, label: str, text: str) -> str:
        return self.screen.mask(label, text)

    def notify(self, method: str, params: Object) -> None:
        if method == "notifications/progress":
            params = self._progress.above_hold(params)
        elif method == eras.LOG and not self._wants(params.get("level")):
            return
        if method == tasks.STATUS and not self.client.task:
            return
        size = size_of(params)
        if size + sum(size for _, _, size in self._backlog) > MAX_NOTICE_BYTES:
            self.screen.note_dropped()
            return
        if not self.catching_up:
            with suppress(Exhausted):
                with self._dropped_unless_it_passes():
                    self._pass(
                        method, in_place(size, self.screen.message, params, "result", method)
                    )
                return
            self.catching_up = asyncio.create_task(self._catch_up())
        self._backlog.append((method, params, size + NOTICE_OVERHEAD_BYTES))

    async def _catch_up(self) -> None:
        while self._backlog:
            method, params, _ = self._backlog[0]
            with self._dropped_unless_it_passes():
                self._pass(method, await self._screened(params, "result", method))
            self._backlog.popleft()
        self.catching_up = None

    def _pass(self, method: str, params: Object) -> None:
        self._leave_marks()
        self.client.notify(method, params)

    @contextmanager
    def _dropped_unless_it_passes(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not isinstance(error, Blocked | Overrun):
                logger.exception("a message of call %s could not be inspected", self._call.id)
            self.screen.note_dropped()

    async def ask(self, method: str, params: Object) -> Reply:
        """For a legacy server, which is told of a refusal and goes on."""
        if not self.may_ask(method):
            return messages.error(messages.METHOD_NOT_FOUND, f"The client does not take {method}")
        try:
            return await self.put(method, params)
        except Blocked as blocked:
            error = blocked.reply(method, modern=False)["error"]
            return {"error": error | {"message": texts.BLOCKED}}  # The rest is advice to a model.

    async def put(self, method: str, params: Object) -> Reply:
        """Put a question to the client, inspecting it and the answer."""
        self.screen.note_question(method)
        if self.catching_up:
            await asyncio.wait([self.catching_up])
        question = await self._screened(params, "result", method)
        self._leave_marks()
        reply = await self.client.ask(method, question)
        ((kind, body),) = reply.items()
        return {kind: await self._screened(body, "request", f"{method}.{kind}")}

    def may_ask(self, method: object) -> bool:
        return isinstance(method, str) and eras.QUESTIONS.get(method) in self.capabilities

    async def _screened(self, value: Json, place: Place, root: str) -> Json:
        return await self.screen.offload(size_of(value), Screen.message, value, place, root)

    def _leave_marks(self) -> None:
        """A person may have cleared the marks that the call left before it was sent."""
        if self._marker and self.screen.ran:
            self._marker.in_passing(self._call, self._call.id, self.screen.marks_left)
        elif self._marker and self.screen.warned:
            self._marker.in_passing(self._call, "", self.screen.marks_left)

    def _wants(self, level: object) -> bool:
        levels = eras.LOG_LEVELS
        return self.log_level is not None and level in levels[levels.index(self.log_level) :]


def relayed(client: Client, call: Call) -> Object:
    """The client's capabilities that the server is told of."""
    if not client.capabilities:
        return {}
    allowed = {*call.agent.policy.spec.relay, "extensions"}
    if call.server and call.server.target.spec.isolation == "shared":
        allowed.discard("roots")  # a server keeps them, and would apply them to every agent
    return {name: body for name, body in client.capabilities.items() if name in allowed}
