"""What a server says and asks in the middle of a call, on its way to the client."""

from governance.jsontext import Exact, Object
from proxy.call import Call
from proxy.holding import PROGRESS_STEP
from toolregistry.wire import eras, messages
from toolregistry.wire.messages import Reply

MAX_NOTED_QUESTIONS = 50


class Relay:
    """The client as a link sees it: with only the capabilities that its policy relays."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._client = client = call.client
        self.audience = f"{call.agent.id}:{client.session}"
        self.log_level = client.log_level
        self.wants_progress = client.wants_progress
        self.capabilities = relayed(call)

    def notify(self, method: str, params: Object) -> None:
        if method == "notifications/progress":
            self._client.notify(method, self._above_hold(params))
        elif self._wants(params.get("level")):
            self._client.notify(method, params)

    async def ask(self, method: str, params: Object) -> Reply:
        if not self.may_ask(method):
            return messages.error(messages.METHOD_NOT_FOUND, f"The client does not take {method}")
        self.note_question(method)
        return await self._client.ask(method, params)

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
    allowed = set(call.agent.policy.spec.relay)
    if call.server and call.server.target.spec.isolation == "shared":
        allowed.discard("roots")  # a server keeps them, and would apply them to every agent
    return {name: body for name, body in call.client.capabilities.items() if name in allowed}
