"""Judging a call whose record hides part of it.

Such a call is judged twice: as if all that is hidden were harmless, and as if none of it were.
Where the two agree, what is hidden does not matter.
"""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

from governance.audit.history import Past
from governance.detect import Finding
from governance.jsontext import Json, Path, dotted
from governance.policy.conditions import condition
from governance.policy.decisions import CompiledPolicy
from proxy import guards
from proxy.call import Call
from proxy.guards import inspection, rules, validation
from proxy.inspecting import ACTION_OF
from proxy.refusals import Blocked, Refusal
from proxy.rehearsal.trials import Trial

MARKER = re.compile(r"\[(?:REDACTED:([A-Z][A-Z0-9_]*)|(TRUNCATED):\d+ \w+)\]")
PII_LABELS = {"EMAIL", "PHONE", "CARD", "IBAN", "SSN", "NATIONAL_ID"}
SECRET_LABELS = {"SECRET", "CREDENTIAL"}
ORDER = [guard.name for guard in guards.GUARDS]

Doubts = dict[Hashable, str]
"""The questions that a record cannot answer, each with its wording."""


def hides_something(past: Past) -> bool:
    return bool(MARKER.search(past.args) or MARKER.search(past.tool))


def got_past(past: Past, guard: str) -> bool:
    """Whether the call met this guard when it was made, and was not stopped there."""
    return past.decision == "allowed" or past.guard in ORDER[ORDER.index(guard) + 1 :]


def blocking(call: Call, past: Past, in_answer: bool) -> list[Finding]:
    """The recorded findings, of the request or of the answer, that this call's policy blocks."""
    actions, waived = call.agent.policy.spec.inspection, _waived(call)
    return [
        finding
        for finding in (Finding(**found) for found in past.found)
        if finding.location.startswith(("result", "error")) == in_answer
        if finding.category in ("secret", "pii", "prompt_injection") and finding.rule not in waived
        if getattr(actions, ACTION_OF.get(finding.category, "injection")) == "block"
        if finding.severity == "critical" or finding.category == "pii"
    ]


class Doubtful:
    """`usual` is the policy in force, under which the record is taken to have been made."""

    def __init__(self, call: Call, past: Past, usual: CompiledPolicy, clean: bool) -> None:
        """`clean` says that inspection finds nothing in the part that is not hidden."""
        self._call, self._past, self._usual, self._clean = call, past, usual, clean
        self._agent, self._params = call.agent, call.params
        self.doubts: Doubts = {}
        found = list(_markers(past.arguments, ()))
        self._labels = {label for _, label in found}
        self._paths = {path for path, _ in found}
        if call.method != "tools/call":  # A rule's `args` are then a prompt's, or the URI.
            self._paths = {p[1:] if p[:1] == ("arguments",) else p for p in self._paths}
        self._unknown = frozenset(self._rules_in_doubt())
        self.nameless = bool(MARKER.search(call.subject)) and self._name_matters()
        """Whether even its scope is unknown."""

    def at_best(self) -> Trial:
        return self._trial(self._call, harmless=True)

    def at_worst(self) -> Trial | None:
        """Ask once the other trial has begun, since that is when doubts come to light."""
        if not self.doubts:
            return None
        call = self._call
        asked = call.method, self._params, call.subject, call.server, call.pin, call.via
        return self._trial(Call(call.client, self._agent, *asked, at=call.at), harmless=False)

    def _trial(self, call: Call, harmless: bool) -> Trial:
        if self._unknown:
            policy = _assuming(self._agent.policy, self._unknown, harmless)
            call.agent = replace(self._agent, policy=policy)
        validate, inspect = partial(self._validate, harmless), partial(self._inspect, harmless)
        return Trial(call, {"validation": validate, "inspection": inspect})

    def _rules_in_doubt(self) -> Iterator[str]:
        for rule in rules.covering(self._call):
            fields = condition(rule.when).fields if rule.when else ()
            read = sorted(dotted(p) for p in self._paths if any(_meet(p, f) for f in fields))
            if read:
                said = f"The rule {rule.name} reads {read[0] or 'the arguments'}"
                self.doubts[rule.when, rule.then] = f"{said}, which the record hides."
                yield rule.name

    def _name_matters(self) -> bool:
        """Only a pattern that goes into a URI or a name can tell two redacted ones apart."""
        globs = tuple(
            (place[0], glob)
            for place, glob in self._call.agent.policy.spec.patterns()
            if glob.partition("/resource:")[2] not in ("", "*")
        )
        if globs:
            self.doubts[globs] = "The policy has patterns for URIs, and the record hides this one."
        return bool(globs)

    def _validate(self, harmless: bool, call: Call) -> None:
        """The schema is the same under every policy, so the record says best how this went."""
        if self._refused_by("validation"):
            raise validation.invalid([])
        if got_past(self._past, "validation"):
            return
        try:
            validation.check(call)
        except Refusal as refusal:
            hidden = tuple(dotted(path) for path in self._paths)
            if not all(fault["field"].startswith(hidden) for fault in refusal.details["fields"]):
                raise
            self.doubts["validation"] = "The tool's schema checks a value that the record hides."
            if not harmless:
                raise

    def _inspect(self, harmless: bool, call: Call) -> None:
        if not self._clean:
            inspection.check(call)
        actions, waived = call.agent.policy.spec.inspection, _waived(call)
        own = {label for label, _ in call.agent.tenant.pii_patterns}
        personal = actions.pii == "block" and self._labels & (PII_LABELS | own)
        sure = personal and not any(rule.startswith("pii.") for rule in waived)
        if (found := blocking(call, self._past, in_answer=False)) or sure:
            call.note(found)
            raise Blocked(found, ran=False, wrote=False)
        secret = actions.secrets == "block" and self._labels & SECRET_LABELS
        cut = "TRUNCATED" in self._labels and "block" in dict(actions).values()
        if (personal or secret or cut) and not self._inspected_alike(call):
            said = "Inspection would read a value that the record hides."
            self.doubts["inspection", actions, waived] = said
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
        noted = [would["guard"] for would in self._past.notes.get("would", ())]
        return guard in noted or (self._past.decision, self._past.guard) == ("denied", guard)


def _waived(call: Call) -> frozenset[str]:
    return call.agent.policy.waived(call.subject, call.pin.offered_hash if call.pin else None)


def _markers(value: Json, path: Path) -> Iterator[tuple[Path, str]]:
    """Where something is hidden, and its label. A hidden key puts its whole object in doubt."""
    if isinstance(value, str):
        yield from ((path, label or cut) for label, cut in MARKER.findall(value))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _markers(key, path)
            yield from _markers(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _markers(item, (*path, index))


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
