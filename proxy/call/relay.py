"""What a server says and asks in the middle of a call, on its way to the client."""

import logging
from collections.abc import Callable

from governance.detect.base import Place
from governance.jsontext import Exact, Json, Object
from governance.limits import token_estimate
from proxy.approvals.holding import PROGRESS_STEP
from proxy.call.inspecting import screened, size_of, without_stalling
from proxy.call.state import Call
from proxy.refusals import Blocked
from toolregistry.wire import eras, messages
from toolregistry.wire.messages import Reply

logger = logging.getLogger(__name__)

MAX_NOTED_QUESTIONS = 50
MAX_NOTICE_BYTES = 1024 * 1024
"""Notices keep their order by being inspected on the event loop, so a huge one is dropped."""


class Relay:
    """The client as a link sees it: with only the capabilities that its policy relays."""

    def __init__(self, call: Call, on_read: Callable[[Call], None]) -> None:
        """`on_read` is called once something was inspected, before the client gets it."""
        self._call, self._on_read = call, on_read
        self._client = client = call.client
        self.audience = f"{call.agent.id}:{client.session}"
        self.log_level = client.log_level
        self.wants_progress = client.wants_progress
        self.capabilities = relayed(call)
        self.answer_bytes: int | None = None

    def mask(self, label: str, text: str) -> str:
        return self._call.masks.mask(label, text)

    def notify(self, method: str, params: Object) -> None:
        if method == "notifications/progress":
            params = self._above_hold(params)
        elif method == eras.LOG and not self._wants(params.get("level")):
            return
        try:
            if token_estimate.size(params, enough=MAX_NOTICE_BYTES) <= MAX_NOTICE_BYTES:
                passed = screened(self._call, params, "result", method)
                self._on_read(self._call)
                self._client.notify(method, passed)
                return
        except Blocked:
            pass
        except Exception:
            logger.exception("a message of call %s could not be inspected", self._call.id)
        self._call.notes["dropped"] = self._call.notes.get("dropped", 0) + 1

    async def ask(self, method: str, params: Object) -> Reply:
        """For a legacy server, which is told of a refusal and goes on."""
        if not self.may_ask(method):
            return messages.error(messages.METHOD_NOT_FOUND, f"The client does not take {method}")
        try:
            return await self.put(method, params)
        except Blocked as blocked:
            return blocked.reply(method, modern=False)

    async def put(self, method: str, params: Object) -> Reply:
        """Put a question to the client, inspecting it and the answer."""
        self.note_question(method)
        question = await self._screened(params, "result", method)
        self._on_read(self._call)
        reply = await self._client.ask(method, question)
        ((kind, body),) = reply.items()
        return {kind: await self._screened(body, "request", f"{method}.{kind}")}

    async def _screened(self, value: Json, place: Place, root: str) -> Json:
        return await without_stalling(size_of(value), screened, self._call, value, place, root)

    def may_ask(self, method: object) -> bool:
        return isinstance(method, str) and eras.QUESTIONS.get(method) in self.capabilities

    def note_question(self, method: str) -> None:
        asked = self._call.notes.get("questions", [])
        self._call.notes["questions"] = [*asked, method][:MAX_NOTED_QUESTIONS]

    def _wants(self, level: object) -> bool:
        levels = eras.LOG_LEVELS
        return self.log_level is not None and level in levels[levels.index(self.log_level) :]

    def _above_hold(self, params: Object) -> Object:
        floor, progress = self._call.progress_floor, params.get("progress")
        if floor and isinstance(progress, int | float | Exact) and progress <= floor:
            self._call.progress_floor += PROGRESS_STEP
            return params | {"progress": self._call.progress_floor}
        return params


def relayed(call: Call) -> Object:
    if not call.client.capabilities:
        return {}
    allowed = set(call.agent.policy.spec.relay)
    if call.server and call.server.target.spec.isolation == "shared":
        allowed.discard("roots")  # a server keeps them, and would apply them to every agent
    return {name: body for name, body in call.client.capabilities.items() if name in allowed}
