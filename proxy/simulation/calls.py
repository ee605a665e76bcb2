"""A call that has no client, and what the guards make of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from governance.jsontext import Json, Object
from proxy import guards
from proxy.approvals import consent
from proxy.call.state import Call
from proxy.entry.mcp.surfaces import search_tools
from proxy.refusals import Refusal
from proxy.snapshot.config import AgentView
from toolregistry.wire.messages import Reply

Decision = Literal["allowed", "approval", "denied"]


class Verdict(NamedTuple):
    decision: Decision
    guard: str = ""
    code: str = ""
    reason: str = ""
    rule: str = ""


ALLOWED = Verdict("allowed")


@dataclass(slots=True)
class Nobody:
    """Stands where a client would. No guard speaks to one."""

    agent: AgentView
    session: str
    key_hash: str = ""
    modern: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)
    size: int = 0
    capabilities: Object = field(default_factory=dict)
    log_level: str | None = None
    committed: bool = False
    wants_progress: bool = False

    def notify(self, method: str, params: Object) -> None:
        raise RuntimeError("a rehearsed call has no client to tell")

    async def ask(self, method: str, params: Object) -> Reply:
        raise RuntimeError("a rehearsed call has no client to ask")


def call_of(
    agent: AgentView, method: str, subject: str, asked: Json, session: str, at: float
) -> Call:
    """The call whose record has this `method`, `tool` and `args`."""
    return Addressee(agent, method, subject).call(Nobody(agent, session), asked, at)


class Addressee:
    """What a record's `method` and `tool` name, for one agent."""

    def __init__(self, agent: AgentView, method: str, subject: str) -> None:
        server_name, _, name = subject.partition("/")
        server, via = (
            agent.tenant.servers.get(server_name),
            method if method in search_tools.NAMES else "",
        )
        method = "tools/call" if via == search_tools.CONFIRM else method
        self._is_tool = method == "tools/call" or bool(via)
        kind, name = ("tool", name) if self._is_tool else name.partition(":")[::2]
        pin = server.pins.get((kind, name)) if server and kind in ("tool", "prompt") else None
        if kind in ("tool", "prompt") and not pin:
            server = None
        self._method, self._kind, self._name = method, kind, name
        self._found = subject, server, pin, via

    def call(self, client: Nobody, asked: Json, at: float) -> Call:
        if self._is_tool:
            params = {"name": self._name, "arguments": asked}
        else:
            params = asked if isinstance(asked, dict) else {}
            if self._kind == "resource" and self._method != "completion/complete":
                params = params | {"uri": self._name}
        return Call(client, client.agent, self._method, params, *self._found, id="", at=at)


def judge(call: Call, chain: Iterable[guards.Guard]) -> Verdict:
    try:
        guards.decide(call, chain)
    except Refusal as refusal:
        return refused(refusal)
    return passed(call)


def refused(refusal: Refusal) -> Verdict:
    rule = str(refusal.details.get("rule", ""))
    return Verdict("denied", refusal.guard, refusal.code, str(refusal), rule)


def passed(call: Call) -> Verdict:
    """Of a call that no guard refused."""
    if call.reasons and consent.may_confirm_itself(call):
        said = "The agent may confirm it with confirm_action. Without that, it waits for a person."
        return Verdict("allowed", "confirmation", reason=said)
    if call.reasons:
        rule = call.notes.get("rule", "")
        guard = "flow" if "marks" in call.notes else "rules" if rule else "confirmation"
        return Verdict("approval", guard, "CONFIRMATION_REQUIRED", " ".join(call.reasons), rule)
    if rule := (call.approval or {}).get("rule"):
        return Verdict("allowed", "rules", "", f"The rule {rule} waives its approval.", rule)
    return ALLOWED
