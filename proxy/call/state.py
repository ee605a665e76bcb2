"""One request on its way through the gateway, in the form that belongs to neither era."""

import random
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol
from uuid import UUID

from governance import jsontext, vault
from governance.audit.arguments import for_the_record
from governance.detect import Finding
from governance.jsontext import Json, Object
from governance.limits import token_estimate
from governance.limits.budgets import Account, Charge, Overdrawn
from governance.limits.rates import Throttled
from governance.masks.masks import Masks
from governance.policy import uris
from governance.policy.decisions import Terms
from governance.policy.schema import ApprovalSpec
from proxy.snapshot.config import AgentView, PinView, ServerView
from toolregistry.upstream.link import Link
from toolregistry.wire import eras
from toolregistry.wire.messages import Reply

MAX_FINDINGS = 100


class Client(Protocol):
    """The other end of a request, whichever era it speaks."""

    agent: AgentView
    key_hash: str
    session: str
    modern: bool
    headers: Mapping[str, str]
    size: int
    """The bytes of its request."""
    capabilities: Object
    """The questions that it can answer."""
    log_level: str | None
    committed: bool
    """Set once a write is under way, which a dropped connection alone may then leave running."""

    @property
    def wants_progress(self) -> bool: ...

    def notify(self, method: str, params: Object) -> None: ...

    async def ask(self, method: str, params: Object) -> Reply: ...


@dataclass(slots=True)
class Call:
    client: Client
    agent: AgentView
    method: str
    params: Object
    """As the server will receive them, once their markers are restored."""
    subject: str = ""
    """What is asked for, as patterns and records name it."""
    server: ServerView | None = None
    pin: PinView | None = None
    via: str = ""
    """The tool of the search surface that it came through."""
    token: str | None = None
    """The confirmation token that it names."""
    spelled: str = ""
    """The subject as the client wrote it, which gives nothing away of a forbidden tool."""
    id: str = field(default_factory=lambda: random.getrandbits(128).to_bytes(16).hex())
    """Unique but not secret, so it is not worth a system call."""
    started: float = field(default_factory=time.monotonic)
    at: float = field(default_factory=time.time)
    """The time that rules see."""

    # What metering found, for the guards to judge.
    accounts: list[Account] = field(default_factory=list)
    overdrawn: Overdrawn | None = None
    refund: Charge | None = None
    """What its tenant gets back if it does not run."""
    throttled: Throttled | None = None
    marks: Mapping[str, str] = field(default_factory=dict)
    """The flow labels of what the agent has read, each with the subject that left it."""
    masks: Masks = field(default_factory=Masks)

    # What the guards and the hold concluded.
    reasons: list[str] = field(default_factory=list)
    """Why a person must approve it; none if nobody need."""
    asks: tuple[str, ...] = ()
    """Why guards want a person. A guard adds to them, and removes none."""
    waiver: str = ""
    """The rule that lets it write without approval."""
    needs_person: bool = False
    """Neither a grant nor the agent's own confirmation will do."""
    findings: list[Finding] = field(default_factory=list)
    approval: Object | None = None
    claims: UUID | None = None
    """The approval that forwarding will use up."""
    resumes: Object | None = None
    """Our own `requestState`, opened, if this is a later round of a call."""
    notes: Object = field(default_factory=dict)
    """The `details` of its record."""

    progress_floor: float = 0
    """The last progress reported while it was held."""
    intended: bool = False
    """Its intent record is written."""
    link: Link | None = None
    forwarded: bool = False
    sent_at: float = 0
    answered_at: float = 0
    answer_tokens: int = 0
    _recorded: tuple[Object | None, Json] = (None, None)

    def tokens_in(self, value: Json) -> int:
        """What a value costs this call's budgets: nothing, unless one of them counts tokens."""
        for account in self.accounts:
            if account.budget.tokens is not None:
                return max(1, token_estimate.estimate(value))
        return 0

    @property
    def terms(self) -> Terms:
        return self.agent.policy.terms(self.subject)

    @property
    def every_reading(self) -> list[Terms]:
        """The terms of all that its subject may mean, which for a URI is more than one thing."""
        server, marker, uri = self.subject.partition("/resource:")
        if self.pin or not marker:
            return [self.terms]
        return [self.agent.policy.terms(server + marker + r) for r in sorted(uris.aliases(uri))]

    @property
    def approval_terms(self) -> ApprovalSpec:
        return self.agent.policy.spec.approval

    @property
    def enforcing(self) -> bool:
        return self.agent.policy.enforcing

    @property
    def arguments(self) -> Json:
        return self.params.get("arguments")

    @property
    def outgoing(self) -> Object:
        """With the values that its markers stand for, which nothing but the server may see."""
        if not self.masks.written:
            return self.params
        self.notes["restored"] = sum(map(len, self.masks.written.values()))
        return self.params | {"arguments": self.masks.restored(self.arguments)}

    @property
    def asked(self) -> Json:
        """What budgets count and records keep."""
        is_tool = self.method == "tools/call" or self.via
        return self.params.get("arguments") if is_tool else eras.without(self.params, "_meta")

    @property
    def local(self) -> bool:
        """Whether Doorward answers it itself, and no server hears of it."""
        return self.via != "" and (self.via, self.method) != ("invoke_tool", "tools/call")

    def recorded_args(self) -> Json:
        """Worked out once for each form that the parameters take, since they may be large."""
        if self._recorded[0] is not self.params:
            self._recorded = self.params, self.for_the_record(self.asked)
        return self._recorded[1]

    @property
    def recorded_session(self) -> str:
        """A client that names its session may name it after a person."""
        session = self.client.session
        named = session == self.client.headers.get("doorward-session")
        return str(self.for_the_record(session)) if named else session

    @property
    def recorded_subject(self) -> str:
        """Any name but a clean pin's may hold anything."""
        clean = self.pin and not self.pin.findings
        return self.subject if clean else str(self.for_the_record(self.subject))

    def for_the_record(self, value: Json) -> Json:
        tenant = self.agent.tenant
        return for_the_record(tenant.scrub.value(value), tenant.pii_patterns)

    def note(self, findings: Iterable[Finding]) -> None:
        distinct = dict.fromkeys([*self.findings, *findings])
        self.findings = sorted(distinct, key=lambda f: f.severity != "critical")[:MAX_FINDINGS]

    def would(self, guard: str, code: str) -> None:
        """Note a refusal that `monitor` does not enforce."""
        noted, refusal = self.notes.get("would", []), {"guard": guard, "code": code}
        self.notes["would"] = noted if refusal in noted else [*noted, refusal]

    @property
    def mutating(self) -> bool:
        return self.method == "tools/call" and self.pin is not None and self.agent.mutates(self.pin)

    @property
    def writes(self) -> bool:
        """Whether it is handled as a write: on disk before it is sent, and never sent twice."""
        return (self.mutating or bool(self.reasons)) and not self.local

    def rebind(self, agent: AgentView) -> None:
        """Look the server and pin up again, in a newer snapshot, for a new decision."""
        self.agent, self.asks, self.waiver = agent, (), ""
        self.server = self.server and agent.tenant.servers.get(self.server.name)
        pins = self.server.pins if self.server else {}
        self.pin = pins.get((self.pin.kind, self.pin.name)) if self.pin else None

    def digest(self, *ignored: str) -> str:
        """Equal for identical calls: the same agent, subject, parameters, pin and server."""
        params = eras.without(self.params, "_meta", *ignored) | {"arguments": self.arguments or {}}
        identity = [
            *(self.agent.id, self.method, self.subject, params),
            self.pin and self.pin.definition.hash,
            self.server and self.server.target_for(self.agent).fingerprint,
        ]
        return vault.mac("call", jsontext.digest(identity))
