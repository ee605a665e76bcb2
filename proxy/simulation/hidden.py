"""Judging a call whose record hides part of it.

Such a call is judged twice: as if all that is hidden were harmless, and as if none of it were.
Where the two agree, what is hidden does not matter.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from governance.audit.history import PastRecord
from governance.detect import Finding
from governance.detect.markers import CREDENTIAL, PII_LABELS, SECRET
from governance.jsontext import Path, dotted
from governance.policy.conditions import condition
from governance.policy.decisions import CompiledPolicy
from proxy.call import inspecting
from proxy.call.inspecting import ACTION_OF
from proxy.call.state import Call
from proxy.guards import inspection, rules, validation
from proxy.refusals import Blocked, Refusal
from proxy.simulation.occasions import MARKER, Markers, Occasion, got_past
from proxy.simulation.trials import Checks, Trial

Doubts = dict[Hashable, str]
"""The questions that a record cannot answer, each with its wording."""


def blocking(call: Call, past: PastRecord, in_answer: bool) -> list[Finding]:
    """The recorded findings, of the request or of the answer, that this call's policy blocks."""
    actions, waived = call.agent.policy.spec.inspection, inspecting.waived(call)
    return [
        finding
        for finding in (Finding(**found) for found in past.found)
        if _in_answer(finding) == in_answer
        if finding.category in ("secret", "pii", "prompt_injection") and finding.rule not in waived
        if getattr(actions, ACTION_OF.get(finding.category, "injection")) == "block"
        if finding.severity == "critical" or finding.category == "pii"
        if not (in_answer and call.writes and finding.category == "secret")
    ]


class Blanks:
    """What it means to one agent's policy that these parts of a call to a subject are hidden."""

    def __init__(self, call: Call, markers: Markers) -> None:
        self.labels = {label for _, label in markers}
        self.paths = {path for path, _ in markers}
        if call.method != "tools/call":  # A rule's `args` are then a prompt's, or the URI.
            self.paths = {p[1:] if p[:1] == ("arguments",) else p for p in self.paths}
        self.doubts: Doubts = {}
        agent, unknown = call.agent, frozenset(self._rules_in_doubt(call))
        self.agents = {
            harmless: replace(agent, policy=_assuming(agent.policy, unknown, harmless))
            if unknown
            else agent
            for harmless in (True, False)
        }
        """By whether all that is hidden is taken to be harmless."""
        self.nameless = bool(MARKER.search(call.subject)) and self._name_matters(call)
        """Whether even its scope is unknown."""
        actions, waived = agent.policy.spec.inspection, inspecting.waived(call)
        own = {label for label, _ in agent.tenant.pii_patterns}
        personal = actions.pii == "block" and self.labels & (PII_LABELS | own)
        secret = actions.secrets == "block" and self.labels & {SECRET, CREDENTIAL}
        cut = "TRUNCATED" in self.labels and "block" in dict(actions).values()
        self.may_be_blocked = bool(personal or secret or cut)
        self.is_blocked = bool(personal) and not any(rule.startswith("pii.") for rule in waived)

    def _rules_in_doubt(self, call: Call) -> Iterator[str]:
        for rule in rules.covering(call):
            fields = condition(rule.when).fields if rule.when else ()
            read = sorted(dotted(p) for p in self.paths if any(_meet(p, f) for f in fields))
            if read:
                said = f"The rule {rule.name} reads {read[0] or 'the arguments'}"
                self.doubts[rule.when, rule.then] = f"{said}, which the record hides."
                yield rule.name

    def _name_matters(self, call: Call) -> bool:
        """Only a pattern that goes into a URI or a name can tell two redacted ones apart."""
        globs = tuple(
            (place[0], glob)
            for place, glob in call.agent.policy.spec.patterns()
            if glob.partition("/resource:")[2] not in ("", "*")
        )
        if globs:
            self.doubts[globs] = "The policy has patterns for URIs, and the record hides this one."
        return bool(globs)


class Doubtful:
    """`usual` is the policy in force, under which the record is taken to have been made."""

    def __init__(
        self, call: Call, occasion: Occasion, blanks: Blanks, usual: CompiledPolicy, known: Checks
    ) -> None:
        """`known` has the guards that pass the part that is not hidden."""
        self._call, self._usual, self._known = call, usual, known
        self._past, self._notes = occasion.past, occasion.notes
        self._params, self.blanks, self.doubts = call.params, blanks, dict(blanks.doubts)

    def at_best(self) -> Trial:
        return self._trial(self._call, harmless=True)

    def at_worst(self) -> Trial | None:
        """Ask once the other trial has begun, since that is when doubts come to light."""
        if not self.doubts:
            return None
        call = self._call
        asked = call.method, self._params, call.subject, call.server, call.pin, call.via
        return self._trial(Call(call.client, call.agent, *asked, at=call.at), harmless=False)

    def _trial(self, call: Call, harmless: bool) -> Trial:
        call.agent, past = self.blanks.agents[harmless], self._past
        plain = past.decision == "allowed" and "would" not in self._notes
        if (
            plain
            and "inspection" in self._known
            and not (past.findings or self.blanks.may_be_blocked)
        ):
            return Trial(call, self._known)
        validate, inspect = partial(self._validate, harmless), partial(self._inspect, harmless)
        return Trial(call, {**self._known, "validation": validate, "inspection": inspect})

    def _validate(self, harmless: bool, call: Call) -> None:
        """The schema is the same under every policy, so the record says best how this went."""
        if self._refused_by("validation"):
            raise validation.invalid([])
        if got_past(self._past, "validation"):
            return
        try:
            validation.check(call)
        except Refusal as refusal:
            hidden = tuple(dotted(path) for path in self.blanks.paths)
            if not all(fault["field"].startswith(hidden) for fault in refusal.details["fields"]):
                raise
            self.doubts["validation"] = "The tool's schema checks a value that the record hides."
            if not harmless:
                raise

    def _inspect(self, harmless: bool, call: Call) -> None:
        if "inspection" not in self._known:
            inspection.check(call)
        found = blocking(call, self._past, in_answer=False) if self._past.findings else []
        if found or self.blanks.is_blocked:
            call.note(found)
            raise Blocked(found, ran=False, wrote=False)
        recorded = (Finding(**found) for found in self._past.found)
        waived = inspecting.waived(call)
        carried = [f for f in recorded if not _in_answer(f) and f.rule not in waived]
        if not call.asks:
            inspection.ask_about_secrets(call, carried)
        if self.blanks.may_be_blocked and not self._inspected_alike(call):
            said = "Inspection would read a value that the record hides."
            self.doubts[
                "inspection", call.agent.policy.spec.inspection, inspecting.waived(call)
            ] = said
            if not harmless:
                raise Blocked([], ran=False, wrote=False)

    def _inspected_alike(self, call: Call) -> bool:
        """Whether all that this policy blocks was looked for when the call was made."""
        now, then = call.agent.policy.spec, self._usual.spec
        return (
            (got_past(self._past, "inspection") or self._refused_by("inspection"))
            and all(exception in now.exceptions for exception in then.exceptions)
            and all(
                getattr(then.inspection, key) != "ignore"
                for key, action in now.inspection
                if action == "block"
            )
        )

    def _refused_by(self, guard: str) -> bool:
        noted = [would["guard"] for would in self._notes.get("would", ())]
        return guard in noted or (self._past.decision, self._past.guard) == ("denied", guard)


def _in_answer(finding: Finding) -> bool:
    return finding.location.startswith(("result", "error", "notifications/"))


def _meet(one: Path, other: Path) -> bool:
    """Whether either lies within the other."""
    return all(a == b for a, b in zip(one, other, strict=False))


@lru_cache(maxsize=256)
def _assuming(policy: CompiledPolicy, unknown: frozenset[str], harmless: bool) -> CompiledPolicy:
    """The policy with these rules settled: for the call if it is harmless, else against it."""
    settled = [
        rule.model_copy(update={"when": None}) if rule.name in unknown else rule
        for rule in policy.spec.rules
        if rule.name not in unknown or (rule.then == "allow") == harmless
    ]
    return CompiledPolicy(policy.spec.model_copy(update={"rules": settled}))
