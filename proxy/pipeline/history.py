"""What has happened to a call so far, and the record that says so."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from governance.audit import records
from governance.audit.details import CallDetails
from governance.decide import confirmation
from governance.decide.decision import Decision
from governance.decide.guards.inspection import BLOCKED
from governance.decide.verdicts import Ask, Deny
from governance.detect import Finding, excerpts
from governance.detect.excerpts import Excerpt
from governance.effects.effect import Effect, Effects, mutates
from governance.flow.lookup import Held
from governance.jsontext import Object
from proxy import refusals
from proxy.approvals.consent import Consent
from proxy.call import ACTIONS, Call, Client
from proxy.observers import Ended
from proxy.pipeline.answers import outcome_of
from proxy.pipeline.delivery import Delivery
from proxy.pipeline.metering import Usage
from proxy.pipeline.rounds import Sealed, is_resumed
from proxy.pipeline.screen import Screen, most_severe
from proxy.processes.restarts import Restart
from proxy.refusals import Refusal
from toolregistry.wire.messages import Reply

OUTCOMES = {"OUTCOME_UNKNOWN": "unknown", "UPSTREAM_UNAVAILABLE": "error"}
"""Of an allowed call that ended in a refusal. Any other refusal blocked its answer."""
WOULD_BLOCK = {"guard": "inspection", "code": BLOCKED}


@dataclass(eq=False)
class History:
    """Each field is the value of one step, in the order of the steps. A call may end after any."""

    call: Call
    started: float = field(default_factory=time.monotonic)
    usage: Usage = field(default_factory=Usage)
    round: Sealed | None = None
    decisions: tuple[Decision, ...] = ()
    """A call that waited has two."""
    effects: Effects = ()
    """As its record has them."""
    excerpts: Sequence[Excerpt] = ()
    """Of its request."""
    consent: Consent | None = None
    waited: bool = False
    screen: Screen | None = None
    delivery: Delivery | None = None
    handed_over: bool = False
    """Whether its client is now to run it. What follows has a history of its own."""
    marks: Sequence[Held] = ()
    """Those that its answer leaves."""
    answer_tokens: int = 0
    error: str = ""
    """The start of what its answer says, if it failed."""
    links: Sequence[str] = ()
    """The resources that its answer names."""
    restart: Restart | None = None

    @property
    def ask(self) -> Ask | None:
        return (self.decisions[-1].ask or self.decisions[0].ask) if self.decisions else None

    @property
    def writes(self) -> bool:
        """Whether it is handled as a write: on disk before it is sent, and never sent twice."""
        has_consent = self.ask is not None or bool(self.round and self.round.single_use)
        return (mutates(self.effects) or has_consent) and not self.call.local

    @property
    def forwarded(self) -> bool:
        return self.delivery is not None and self.delivery.forwarded

    @property
    def findings(self) -> list[Finding]:
        found: list[Finding] = []
        for decision in self.decisions:
            found += decision.findings
        found += self.screen.findings if self.screen else ()
        return found and most_severe(found)

    @property
    def approval(self) -> Object | None:
        """What lets it write: an approval, a grant, a rule, or one of these in an earlier round."""
        if self.consent or not self.decisions:
            return self.consent and self.consent.evidence
        if waiver := self.decisions[-1].waiver:
            return {"rule": waiver}
        return self.round.approval if self.round and is_resumed(self.decisions[0]) else None

    def failure(self) -> Refusal:
        """What to say when Doorward itself fails."""
        if self.forwarded and self.writes:
            return refusals.outcome_unknown("Doorward failed while handling its answer")
        return refusals.gateway_unavailable(sent=self.forwarded)

    def ended(self, client: Client, told: Reply | Refusal | None) -> Ended:
        """`told` is what the client is told, or None if it has left."""
        if isinstance(told, Refusal):
            result, findings = told.code, self._findings_with(told)
        else:
            result, findings = outcome_of(told) if told else "cancelled", self.findings
        at_server = self.delivery.times if self.delivery and self.forwarded else None
        times = self.started, time.monotonic()
        return Ended(self.call, client.headers, result, findings, self.approval, times, at_server)

    def refused(self, refusal: Refusal) -> Object:
        outcome = OUTCOMES.get(refusal.code, "blocked" if self.forwarded else None)
        entry = self.entry("allowed" if outcome else "denied", outcome)
        findings = [f._asdict() for f in self._findings_with(refusal)]
        return entry | {"guard": refusal.guard, "code": refusal.code, "findings": findings}

    def entry(self, decision: str, outcome: str | None = None) -> Object:
        call = self.call
        method = call.method if call.method in ACTIONS else call.recorded_name(call.method)
        return records.entry(
            call.agent.tenant.name,
            "call",
            agent=call.agent.name,
            session=call.recorded_session,
            call_id=call.id,
            method=call.via if call.local else method,
            tool=call.recorded_subject,
            args=call.recorded_args,
            decision=decision,
            outcome=outcome,
            approval=self.approval,
            policy_revision=call.agent.tenant.revision,
            duration_ms=round((time.monotonic() - self.started) * 1000, 3),
            findings=list(map(Finding._asdict, self.findings)),
            details=self._details() or None,
        )

    def _findings_with(self, refusal: Refusal) -> list[Finding]:
        return most_severe([*self.findings, *refusal.findings])

    def _details(self) -> Object:
        """Each step that the call reached has its part."""
        details = _of_decisions(self.decisions) if self.decisions else CallDetails()
        if not self.call.local:
            details.via = self.call.via
        details.effects = list(map(Effect.as_recorded, self.effects))
        details.answer_tokens, details.waited = self.answer_tokens, self.waited
        if flagged := [*self.excerpts, *(self.screen.excerpts if self.screen else ())]:
            details.excerpts = [excerpt.as_recorded() for excerpt in excerpts.most_severe(flagged)]
        if self.restart:
            details.restarted = {"server": self.restart.server, "cause": self.restart.cause}
        if screen := self.screen:
            if screen.would_block and WOULD_BLOCK not in details.would:
                details.would = [*details.would, WOULD_BLOCK]
            if self.decisions or screen.warned:  # A notice leaves marks only if it warned.
                details.read = [mark.label for mark in self.marks or screen.marks_left]
            if screen.masked:
                details.masked = dict(Counter(label for label, _ in screen.masked))
            if self.delivery:
                details.restored = sum(map(len, screen.facts.masks.written.values()))
            details.warned, details.listed = screen.warned, sorted(screen.listed)
            details.questions, details.dropped = screen.questions, screen.dropped
        return details.as_json()


@dataclass(eq=False)
class Sequel(History):
    """The second half of a call that its client has run."""

    begun: Object | None = None
    """The entry that the first half left, unless the result came too late for it."""

    @property
    def forwarded(self) -> bool:
        return True

    @property
    def approval(self) -> Object | None:
        return self.begun and self.begun["approval"]

    @property
    def findings(self) -> list[Finding]:
        earlier = (self.begun and self.begun["findings"]) or ()
        return most_severe([*(Finding(**found) for found in earlier), *super().findings])

    def entry(self, decision: str, outcome: str | None = None) -> Object:
        entry = super().entry(decision, outcome)
        if not self.begun:
            return entry
        first, second = self.begun["details"] or {}, entry["details"] or {}
        both = {
            k: first[k] + second[k] for k in ("would", "excerpts") if k in first and k in second
        }
        return entry | {
            "args": self.begun["args"],
            "policy_revision": self.begun["policy_revision"],
            "duration_ms": round(self.begun["duration_ms"] + entry["duration_ms"], 3),
            "details": first | second | both,
        }


def _of_decisions(decisions: tuple[Decision, ...]) -> CallDetails:
    """The verdicts of the last decision, and what any of them gave as a cause."""
    last = decisions[-1]
    details = CallDetails(verdicts=(words := last.words))
    for decision in decisions:
        for verdict in decision.remarks.values():
            if isinstance(verdict, Ask | Deny) and verdict.rule:
                details.rule = verdict.rule
                details.rule_failed = isinstance(verdict, Deny) and verdict.failed
            if isinstance(verdict, Ask) and verdict.marks:
                details.marks = dict(verdict.marks)
    if not last.enforcing:
        details.would = [
            {"guard": guard, "code": v.code if isinstance(v, Deny) else "CONFIRMATION_REQUIRED"}
            for guard, v in last.verdicts.items()
            if words[guard] == "would deny" or (guard == confirmation.NAME and isinstance(v, Ask))
        ]
    return details
