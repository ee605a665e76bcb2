"""One request, in the form that belongs to neither era, and the client that sent it."""

import os
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar, TypeVarTuple
from uuid import UUID

from django.utils.functional import cached_property

from governance import clients, jsontext, vault
from governance.audit.arguments import cut_whole, for_the_record
from governance.decide.inputs import Action, Facts, Request, Server
from governance.decide.screening import treatment
from governance.detect.base import Place
from governance.detect.excerpts import Excerpt, excerpts_of
from governance.detect.strings import strings_in
from governance.effects.effect import Effects
from governance.effects.paths import disk_of
from governance.flow.lookup import Held
from governance.jsontext import Json, Object, Packed
from governance.offload.pool import offload, size_of
from governance.policy.schema import ApprovalSpec, ServerSpec
from proxy.refusals import RESUME
from proxy.snapshot.config import AgentView, PinView, ServerView
from toolregistry.models.pins import subject_of
from toolregistry.sandbox.launch import is_confined
from toolregistry.sandbox.mentions import names_home
from toolregistry.wire import eras
from toolregistry.wire.messages import Reply

RESOURCE_LISTS = {"resources/list": "resources", "resources/templates/list": "resourceTemplates"}
"""Each method, and the key of its entries."""
BY_URI = ("resources/read", "resources/subscribe")
ACTIONS = {
    "tools/call": Action.CALL_TOOL,
    "prompts/get": Action.GET_PROMPT,
    "completion/complete": Action.COMPLETE,
    **dict.fromkeys(BY_URI, Action.READ_RESOURCE),
    **dict.fromkeys(RESOURCE_LISTS, Action.LIST_RESOURCES),
}
"""The methods that can reach a server."""
REQUEST_WEIGHT = 4
"""What a byte of a request costs to decide on, compared with screening one of an answer."""
LONGEST_NAME = 4096

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class MayBeTask(Protocol):
    """A tool call whose client takes a task in place of its answer."""

    held_by: UUID | None
    """Set in place of waiting for this approval."""
    marks_left: Callable[[], list[Held]]
    """What reading its answer leaves."""
    detached: bool

    async def detach(self) -> None:
        """Answer the request with a task, and let the call go on without it."""


class Client(Protocol):
    """The other end of a request, whichever era it speaks."""

    tenant: str
    key_hash: str
    session: str
    program: str
    """Its key in `CLIENTS`, if it says that it is one of those."""
    sees_all_servers: bool
    """Whether it asks at `/mcp`, where Doorward has tools of its own."""
    modern: bool
    headers: Mapping[str, str]
    capabilities: Object
    """The questions that it can answer."""
    log_level: str | None
    committed: bool
    """Set once a write is under way, which a dropped connection alone may then leave running."""
    forwarded: bool
    """Set once any call is, so that it no longer waits for a person."""

    @property
    def task(self) -> MayBeTask | None: ...

    @property
    def wants_progress(self) -> bool: ...

    def notify(self, method: str, params: Object) -> None: ...

    async def ask(self, method: str, params: Object) -> Reply: ...


class Found(NamedTuple):
    """What a call is for."""

    subject: str = ""
    """As patterns and records name it."""
    server: ServerView | None = None
    pin: PinView | None = None
    spelled: str = ""
    """The subject as the client wrote it, where that may differ."""


def find(agent: AgentView, server_name: str, kind: str, name: str, spelled: str = "") -> Found:
    """A tool, prompt or resource. Without a pin, a tool or prompt has no server either."""
    server, pin = agent.tenant.servers.get(server_name), None
    if server and kind != "resource":
        pin = server.pins.get((kind, name))
        server = server if pin else None
    return Found(subject_of(server_name, kind, name), server, pin, spelled)


class Handover(NamedTuple):
    """What is known of a call that its client runs itself, once it is allowed."""

    server: Server
    """The client's machine."""
    name: str = ""
    """The same before and after it runs. Without one, the call is known by its digest."""
    hold_seconds: float = 0
    """The longest that its client will wait."""


@dataclass(frozen=True)
class Call:
    agent: AgentView
    method: str
    params: Object
    session: str = ""
    session_is_named: bool = False
    """Whether the client chose the session's name."""
    subject: str = ""
    server: ServerView | None = None
    pin: PinView | None = None
    spelled: str = ""
    via: str = ""
    """The tool of Doorward's own that it came through."""
    token: str | None = None
    """The confirmation token that it names."""
    resumes: UUID | None = None
    """The approval whose stored call it is."""
    handover: Handover | None = None
    id: str = field(default_factory=lambda: os.urandom(16).hex())
    at: float = field(default_factory=time.time)
    """The time that rules see."""

    @classmethod
    def by(
        cls, client: Client, agent: AgentView, method: str, params: Object, found: Found
    ) -> "Call":
        named = client.session == client.headers.get("doorward-session")
        return cls(agent, method, params, client.session, named, *found)

    def under(self, agent: AgentView) -> "Call":
        """The same call, looked up in a newer snapshot."""
        if self.handover:
            return replace(self, agent=agent)
        server, pin = self.server and agent.tenant.servers.get(self.server.name), self.pin
        if pin:
            _, server, pin, _ = find(agent, pin.server, pin.kind, pin.name)
        return replace(self, agent=agent, server=server, pin=pin)

    def with_body(self, body: Object) -> "Call":
        """With the body that a decision gave its request."""
        if body is self.request.body:
            return self
        kept = {key: self.params[key] for key in self._not_in_body if key in self.params}
        return replace(self, params=kept | body)

    def offload(
        self, work: Callable[[*Ts], T], *args: *Ts, weight: float = REQUEST_WEIGHT
    ) -> Awaitable[T]:
        """For work that grows with its parameters, which may be `Packed` here."""
        return offload(self.agent.tenant.name, self.size, work, *args, weight=weight)

    def __getstate__(self) -> dict[str, object]:
        """A copy for an offload process has only its own part of the configuration."""
        agent, server = self.agent, self.server
        tenant = replace(agent.tenant, servers={}, merged={})
        if server:
            target = server.target_for(agent)
            server = replace(server, target=target, pins={}, own={}, without_credentials=None)
        own = {"agent": replace(agent, tenant=tenant), "server": server}
        return eras.without(vars(self), "request", "facts", "size") | own

    def updated_by(self, other: "Call") -> "Call":
        """With what an offload process changed in such a copy, and what it worked out."""
        if other.agent is self.agent:
            return other
        call = replace(self, params=other.params, id=other.id)
        vars(call).update(eras.without(vars(other), *vars(call)))
        return call

    @cached_property
    def size(self) -> int:
        return size_of(self.params)

    @cached_property
    def request(self) -> Request:
        action = ACTIONS.get(self.method, Action.LOOK_UP if self.via else Action.UNKNOWN)
        return Request(
            agent=self.agent.name,
            action=action,
            subject=self.subject,
            body=eras.without(self.params, *self._not_in_body),
            spelled=self.method if action is Action.UNKNOWN else self.spelled,
            local=self.local,
            has_token=bool(self.token or self.resumes),
        )

    @cached_property
    def facts(self) -> Facts:
        """Those that the configuration holds. Usage, marks and masks are in the database."""
        agent, tenant, server = self.agent, self.agent.tenant, self.server
        paused = "tenant" if tenant.paused else "agent" if agent.paused else ""
        runs_on = self.handover.server if self.handover else None
        return Facts(
            policy=agent.policy,
            now=self.at,
            server=runs_on or (_facts_of(server, agent) if server else None),
            pin=self.pin,
            paused=paused or ("server" if server and server.paused else ""),
            pii_patterns=tenant.pii_patterns,
            keyed=_keyed_passage,
        )

    @property
    def approval_terms(self) -> ApprovalSpec:
        return self.agent.policy.spec.approval

    def hold_seconds(self, client: Client) -> float:
        stated = self.approval_terms.hold_seconds
        if self.handover:
            longest = self.handover.hold_seconds
            return longest if stated is None else min(stated, longest)
        return clients.hold_seconds(client.program) if stated is None else stated

    @property
    def enforcing(self) -> bool:
        return self.agent.policy.enforcing

    @property
    def arguments(self) -> Json:
        return self.params.get("arguments")

    @property
    def asked(self) -> Json:
        """What budgets count and records keep."""
        is_tool = self.method == "tools/call" or self.via
        return self.arguments if is_tool else eras.without(self.params, "_meta")

    @cached_property
    def local(self) -> bool:
        """Whether Doorward answers it itself, and no server hears of it."""
        runs = self.via in ("invoke_tool", RESUME) and self.method == "tools/call"
        return self.via != "" and not runs

    @cached_property
    def recorded_args(self) -> Json:
        if isinstance(self.arguments, Packed):  # It ended before its decision, which reads them.
            return cut_whole(len(self.arguments.text))
        return copy(self.for_the_record(self.asked))  # The arguments themselves come back packed.

    @property
    def recorded_session(self) -> str:
        """A client that names its session may name it after a person."""
        return self.recorded_name(self.session) if self.session_is_named else self.session

    @property
    def recorded_subject(self) -> str:
        """Any name but a clean pin's may hold anything."""
        clean = self.pin and not self.pin.findings
        return self.subject if clean else self.recorded_name(self.subject)

    def recorded_name(self, name: str) -> str:
        return cut_whole(len(name)) if len(name) > LONGEST_NAME else str(self.for_the_record(name))

    def for_the_record(self, value: Json) -> Json:
        tenant = self.agent.tenant
        return for_the_record(tenant.scrub.value(value), tenant.pii_patterns)

    def recorded_excerpts(
        self, value: Json, place: Place, facts: Facts, secrets: Iterable[str] = ()
    ) -> list[Excerpt]:
        """Of a message in which injection was found. `secrets` were masked in it or before it."""
        known = [*self.agent.tenant.scrub.spellings, *facts.masks.known_secrets, *secrets]
        return excerpts_of(value, place, treatment(self.subject, facts), facts.keyed, known)

    def recorded_effects(self, effects: Effects) -> Effects:
        """A target comes from the arguments, and may hold all that they may."""
        if all(effect.type == "server" for effect in effects):
            return effects
        texts = [*(effect.target for effect in effects), *(e.folder for e in effects if e.folder)]
        kept = self.for_the_record(texts)
        if not isinstance(kept, list):  # Too long for a record.
            kept = [kept] * len(texts)
        shown = dict(zip(texts, kept, strict=True)) | {"": ""}
        return tuple(e._replace(target=shown[e.target], folder=shown[e.folder]) for e in effects)

    def digest(self, *ignored: str) -> str:
        """Equal for identical calls: the same agent, subject, parameters, pin and server."""
        return self._digest_without(*ignored) if ignored else self._digest

    def ticket(self) -> str:
        """By which the result of a call that was handed over finds it again."""
        assert self.handover
        identity = [self.agent.id, self.session, self.subject, self.handover.name or self.digest()]
        return vault.mac("ticket", jsontext.dumps(identity))

    @cached_property
    def _digest(self) -> str:
        return self._digest_without()

    def _digest_without(self, *ignored: str) -> str:
        params = eras.without(self.params, "_meta", *ignored) | {"arguments": self.arguments or {}}
        identity = [
            *(self.agent.id, self.method, self.subject, params),
            self.pin and self.pin.definition.hash,
            self.server and self.server.target_for(self.agent).fingerprint,
        ]
        return vault.mac("call", jsontext.digest(identity))

    @property
    def _not_in_body(self) -> tuple[str, ...]:
        """A pinned name was inspected with its definition, and Doorward sealed the state."""
        return ("name", "requestState") if self.pin else ("requestState",)


def _facts_of(server: ServerView, agent: AgentView) -> Server:
    spec, is_on_this_host = server.target_for(agent).spec, server.target.is_on_this_host
    facts = Server(server.name, is_on_this_host, disk=disk_of(spec, is_on_this_host))
    if spec.command and not is_confined(spec):
        return facts._replace(names_home=partial(_names_home, spec))
    return facts


def _keyed_passage(digest: str) -> str:
    return vault.mac("passage", digest)


def _names_home(spec: ServerSpec, value: Json) -> bool:
    return names_home(strings_in(value), spec)
