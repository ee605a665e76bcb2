"""Calls that wait for a person, and what the person said."""

import uuid
from datetime import datetime
from typing import NamedTuple

from django.db import models
from django.utils import timezone

from governance import vault
from governance.effects import wording
from governance.effects.effect import Effect, Effects
from governance.effects.scopes import TOOL, Need, command_of, text_of
from governance.jsontext import Object
from governance.models.agents import Agent
from governance.models.tenants import Tenant, User
from governance.sealed_parts import Sealed


class Does(NamedTuple):
    effects: Effects
    after: str
    """The private data that its agent had read, if that is why it waited."""
    scopes: list[str]
    """What a grant could cover, the recommended one first."""
    need: Need | None = None
    """What grants must cover to stand in for its approval."""

    def sealed(self) -> str:
        effects = [effect.as_recorded() for effect in self.effects]
        need = self.need and [
            bool(self.need.changes),
            list(self.need.hosts),
            bool(self.need.command),
        ]
        return vault.seal([effects, self.after, self.scopes, need])

    @classmethod
    def unsealed(cls, sealed: str) -> "Does":
        stored, after, scopes, need = vault.unseal(sealed)
        effects = tuple(map(Effect.of, stored))
        if not need:
            return cls(effects, after, scopes)
        changes, hosts, *asks_command = need
        command = command_of(effects) if any(asks_command) else None
        return cls(effects, after, scopes, Need(effects * changes, tuple(hosts), command))


class Preview(NamedTuple):
    """What a read showed of the thing that a call would change."""

    tool: str
    text: str
    replaced_by: str = ""
    """The argument that would take this text's place, if any."""
    failed: bool = False
    """If so, the text says why."""


def as_sent(params: Object, meta: Object) -> Object:
    """An approval's parameters with its `_meta`, which is stored apart."""
    return params | ({"_meta": meta} if meta else {})


STATES = {"ok": "done", "blocked": "done", "error": "failed", "": "running", "paused": "running"}
"""Of a call that used its approval, by its outcome."""


class Approval(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        DENIED = "denied"
        USED = "used"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="approvals")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="approvals")
    session = models.TextField(blank=True)
    server = models.CharField(max_length=64)
    tool = models.TextField(help_text="server/tool")
    method = models.CharField(max_length=32, default="tools/call")
    pin = models.CharField(
        max_length=64, help_text="The hash of the definition it was asked under."
    )
    digest = models.CharField(max_length=64, help_text="Equal for identical calls.")
    sealed_params = models.TextField()
    sealed_meta = models.TextField(blank=True, default="", help_text="Its `_meta`, if it has any.")
    recorded_args = models.TextField(default="null", help_text="As its records show them.")
    reasons = models.JSONField(default=list)
    findings = models.JSONField(default=list)
    needs_person = models.BooleanField(default=False, help_text="No grant of a tool will do.")
    sealed_origins = models.TextField(blank=True, default="")
    sealed_brief = models.TextField(blank=True, default="")
    sealed_preview = models.TextField(blank=True, default="")
    sealed_effects = models.TextField(blank=True, default="")

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    by_agent = models.BooleanField(default=False, help_text="It confirmed its own call.")
    is_open = models.BooleanField(default=True, help_text="Identical calls get its answer.")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(help_text="Decide by; once approved, use by.")
    previous = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")
    call_id = models.CharField(max_length=32, blank=True, help_text="The call that used it.")
    outcome = models.CharField(max_length=16, blank=True)
    sealed_error = models.TextField(blank=True, default="", help_text="As its agent was told.")
    awaited_until = models.DateTimeField(
        null=True, blank=True, help_text="A worker that holds its call keeps moving this on."
    )
    released_by = models.ForeignKey(
        "Grant", models.SET_NULL, null=True, blank=True, related_name="released"
    )

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["digest", "created_at"]),
            models.Index(fields=["is_open", "expires_at", "status", "awaited_until"]),
            models.Index(fields=["tenant", "status", "created_at"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["digest"], condition=models.Q(is_open=True), name="one_open_approval"
            )
        ]

    def __str__(self) -> str:
        return f"{self.tool} for {self.agent}"

    @property
    def whole_params(self) -> Sealed:
        return Sealed.stored(self.sealed_params, self.parts.all().texts())

    @property
    def params(self) -> Object:
        """What the server will receive: `arguments`, and any other parameter the client sent."""
        return as_sent(self.whole_params.opened(), self.meta)

    @property
    def meta(self) -> Object:
        meta: Object = vault.unseal(self.sealed_meta) if self.sealed_meta else {}
        return meta

    @property
    def origins(self) -> list[Object]:
        """Where the agent first saw the addresses, URLs and numbers in its arguments."""
        found = vault.unseal(self.sealed_origins) if self.sealed_origins else []
        return [origin | {"seen_at": datetime.fromisoformat(origin["seen_at"])} for origin in found]

    @property
    def does(self) -> Does:
        if not self.sealed_effects:  # It is older than effects.
            return Does((), "", [] if self.needs_person else [TOOL])
        return Does.unsealed(self.sealed_effects)

    @property
    def summary(self) -> str:
        """What the call would do, in one sentence."""
        effects, after, *_ = self.does
        return wording.sentence(effects, self.server, after)

    @property
    def warnings(self) -> list[str]:
        return wording.warnings(self.does.effects)

    @property
    def scopes(self) -> list[Object]:
        effects, _, scopes, _ = self.does
        return [{"id": id, "text": text_of(id, self.tool, effects)} for id in scopes]

    @property
    def error(self) -> str:
        return str(vault.unseal(self.sealed_error)) if self.sealed_error else ""

    @property
    def is_awaited(self) -> bool:
        """Whether its agent is waiting for the decision right now."""
        return bool(self.awaited_until and self.awaited_until > timezone.now())

    @property
    def brief(self) -> tuple[Object, list[str]]:
        """Its short arguments, and the names of the others."""
        short, others = vault.unseal(self.sealed_brief) if self.sealed_brief else ({}, [])
        return short, others

    @property
    def preview(self) -> Preview | None:
        return Preview(*vault.unseal(self.sealed_preview)) if self.sealed_preview else None

    @property
    def state(self) -> str:
        """How far its call has come, which `status` tells only up to the decision."""
        match self.current_status:
            case self.Status.PENDING:
                return "waiting" if self.is_awaited else "stopped waiting"
            case self.Status.USED:
                return STATES.get(
                    self.outcome, "not run" if self.outcome == "not run" else "unknown"
                )
        return self.current_status

    @property
    def current_status(self) -> str:
        """`status`, counting an expiry that the periodic sweep has not reached yet."""
        live = self.status in (self.Status.PENDING, self.Status.APPROVED)
        return self.Status.EXPIRED if live and self.expires_at <= timezone.now() else self.status


class Vote(models.Model):
    approval = models.ForeignKey(Approval, models.CASCADE, related_name="votes")
    user = models.ForeignKey(User, models.PROTECT, related_name="votes")
    approves = models.BooleanField()
    reason = models.TextField(blank=True)
    grant_seconds = models.PositiveIntegerField(default=0)
    scope = models.TextField(default=TOOL, help_text="Of that grant.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.user} {'approved' if self.approves else 'denied'}"


class Grant(models.Model):
    """Covers later calls by its approval's agent, within its scope."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    approval = models.OneToOneField(Approval, models.CASCADE, related_name="grant")
    scope = models.TextField(default=TOOL)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(db_index=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    ended_because = models.TextField(blank=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"grant of {self.approval}"

    @property
    def covers(self) -> str:
        return text_of(self.scope, self.approval.tool, self.approval.does.effects)

    @property
    def status(self) -> str:
        if self.ended_at:
            return "ended"
        return "active" if self.expires_at > timezone.now() else "expired"


class ConfirmationToken(models.Model):
    """Names one approval. A call that carries it uses that approval or is refused."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="tokens")
    hash = models.CharField(max_length=64, unique=True)

    def __str__(self) -> str:
        return f"token for {self.approval_id}"


class Continuation(models.Model):
    """Permission for one more round of a write that asked for input. Using it deletes it."""

    id = models.CharField(primary_key=True, max_length=32)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.id
