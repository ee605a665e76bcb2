"""Judging a call whose record hides part of it.

Such a call is judged twice: as if all that is hidden were harmless, and as if none of it were.
Where the two agree, what is hidden does not matter.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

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
from proxy.rehearsal.calls import Verdict, judge

MARKER = re.compile(r"\[(?:REDACTED:([A-Z][A-Z0-9_]*)|(TRUNCATED):\d+ \w+)\]")
PII_LABELS = {"EMAIL", "PHONE", "CARD", "IBAN", "SSN", "NATIONAL_ID"}
SECRET_LABELS = {"SECRET", "CREDENTIAL"}
ORDER = [guard.name for guard in guards.GUARDS]

Doubts = dict[Hashable, str]
"""The questions that a record cannot answer, each with its wording."""


class Judged(NamedTuple):
    verdict: Verdict
    """If what is hidden is harmless."""
    otherwise: str = ""
    """The decision if it is not, where that differs."""
    doubts: Doubts | None = None


def hides_something(past: Past) -> bool:
    return bool(MARKER.search(past.args) or MARKER.search(past.tool))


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
    """One metered call. `usual` is the policy in force, under which its record is taken as made."""

    def __init__(self, call: Call, past: Past, usual: CompiledPolicy) -> None:
        self._call, self._past, self._usual = call, past, usual
        self._doubts: Doubts = {}
        found = list(_markers(past.arguments, ()))
        self._labels = {label for _, label in found}
        self._paths = {path for path, _ in found}
        if call.method != "tools/call":  # A rule's `args` are then a prompt's, or the URI.
            self._paths = {p[1:] if p[:1] == ("arguments",) else p for p in self._paths}

    def judged(self, chain: Iterable[guards.Guard]) -> Judged:
        unknown = frozenset(self._rules_in_doubt())
        best = self._judge(chain, unknown, harmless=True)
        if MARKER.search(self._call.subject) and self._name_matters():
            return Judged(best, "allowed" if best.decision == "denied" else "denied", self._doubts)
        if not self._doubts:
            return Judged(best)
        worst = self._judge(chain, unknown, harmless=False).decision
        return Judged(best) if worst == best.decision else Judged(best, worst, self._doubts)

    def _judge(
        self, chain: Iterable[guards.Guard], unknown: frozenset[str], harmless: bool
    ) -> Verdict:
        agent = self._call.agent
        if unknown:
            agent = replace(agent, policy=_assuming(agent.policy, unknown, harmless))
        own = {"validation": self._validate, "inspection": self._inspect}
        return judge(
            replace(self._call, agent=agent, notes={}, reasons=[]),
            (
                g._replace(check=partial(own[g.name], harmless)) if g.name in own else g
                for g in chain
            ),
        )

    def _rules_in_doubt(self) -> Iterator[str]:
        for rule in rules.covering(self._call):
            fields = condition(rule.when).fields if rule.when else ()
            read = sorted(dotted(p) for p in self._paths if any(_meet(p, f) for f in fields))
            if read:
                said = f"The rule {rule.name} reads {read[0] or 'the arguments'}"
                self._doubts[rule.when, rule.then] = f"{said}, which the record hides."
                yield rule.name

    def _name_matters(self) -> bool:
        """Only a pattern that goes into a URI or a name can tell two redacted ones apart."""
        globs = tuple(
            (place[0], glob)
            for place, glob in self._call.agent.policy.spec.patterns()
            if glob.partition("/resource:")[2] not in ("", "*")
        )
        if globs:
            self._doubts[globs] = "The policy has patterns for URIs, and the record hides this one."
        return bool(globs)

    def _validate(self, harmless: bool, call: Call) -> None:
        """The schema is the same under every policy, so the record says best how this went."""
        if self._refused_by("validation"):
            raise validation.invalid([])
        if self._got_past("validation"):
            return
        try:
            validation.check(call)
        except Refusal as refusal:
            hidden = tuple(dotted(path) for path in self._paths)
            if not all(fault["field"].startswith(hidden) for fault in refusal.details["fields"]):
                raise
            self._doubts["validation"] = "The tool's schema checks a value that the record hides."
            if not harmless:
                raise

    def _inspect(self, harmless: bool, call: Call) -> None:
        inspection.check(call)
        actions, waived = call.agent.policy.spec.inspection, _waived(call)
        own = {label for label, _ in call.agent.tenant.pii_patterns}
        personal = actions.pii == "block" and self._labels & (PII_LABELS | own)
        sure = personal and not any(rule.startswith("pii.") for rule in waived)
        if (found := blocking(call, self._past, in_answer=False)) or sure:
            raise Blocked(found, ran=False, wrote=False)
        secret = actions.secrets == "block" and self._labels & SECRET_LABELS
        cut = "TRUNCATED" in self._labels and "block" in actions.model_dump().values()
        if (personal or secret or cut) and not self._inspected_alike(call):
            said = "Inspection would read a value that the record hides."
            self._doubts["inspection", actions, waived] = said
            if not harmless:
                raise Blocked([], ran=False, wrote=False)

    def _inspected_alike(self, call: Call) -> bool:
        """Whether all that this policy blocks was looked for when the call was made."""
        now, then = call.agent.policy.spec, self._usual.spec
        return (
            (self._got_past("inspection") or self._refused_by("inspection"))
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

    def _got_past(self, guard: str) -> bool:
        past = self._past
        return past.decision == "allowed" or past.guard in ORDER[ORDER.index(guard) + 1 :]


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
