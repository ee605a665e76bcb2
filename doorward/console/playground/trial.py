"""What a policy's inspection would do with a pasted message."""

from dataclasses import replace
from typing import NamedTuple

from governance.detect import RULES, Finding, Treatment, inspect, sanitize
from governance.detect.base import CRITICAL, Place, Rule
from governance.detect.engine import Action
from governance.errors import Problem
from governance.jsontext import Json
from governance.models import Policy
from governance.policy.decisions import CompiledPolicy
from governance.policy.schema import PolicySpec
from proxy.call.inspecting import ACTION_OF
from proxy.simulation import captured
from proxy.simulation.captured import Part

MAX_PARTS = 200


class Explained(NamedTuple):
    finding: Finding
    rule: Rule
    consequence: str


class Trial(NamedTuple):
    is_message: bool
    """False if it was read as plain text."""
    doubt: str
    """Why something that looks like JSON was read as plain text."""
    enforcing: bool
    hits: list[Explained]
    blocked: list[Part]
    rewritten: list[Part]
    """The parts that pass with something redacted, as they pass."""
    given: Json
    recorded: Json
    """The whole of it with every secret and all personal data redacted."""


def try_out(text: str, place: Place, policy: Policy | None, subject: str = "") -> Trial:
    """`place` is for plain text alone. `subject` is the tool whose exceptions count."""
    compiled = CompiledPolicy(PolicySpec.model_validate(policy.spec if policy else {}))
    patterns = tuple(policy.tenant.pii_patterns.items()) if policy else ()
    actions, waived = compiled.spec.inspection, compiled.waived(subject) if subject else frozenset()
    usual = Treatment(actions.injection, actions.secrets, actions.pii, patterns, waived)
    given, parts, doubt = _read(text, place)
    hits, blocked, rewritten = [], [], []
    for part in parts:
        treatment = _whole_or_not_at_all(usual) if part.is_pinned else usual
        judged = inspect(part.value, part.place, treatment, part.root)
        if judged.blocked:
            blocked.append(part)
        elif judged.value != part.value:
            rewritten.append(part._replace(value=judged.value))
        everything = Treatment(
            pii="block" if treatment.pii == "block" else "warn", patterns=patterns
        )
        for found in inspect(part.value, part.place, everything, part.root).findings:
            hits.append(Explained(found, RULES[found.rule], _consequence(found, treatment, part)))
    is_message, recorded = given is not text, sanitize(given, patterns)
    return Trial(is_message, doubt, compiled.enforcing, hits, blocked, rewritten, given, recorded)


def _read(text: str, place: Place) -> tuple[Json, list[Part], str]:
    try:
        message = captured.parse(text)
    except Problem as problem:
        return text, [Part(text, place, "")], str(problem) if text.lstrip()[:1] == "{" else ""
    if len(parts := list(captured.parts(message))) > MAX_PARTS + 1:
        raise Problem(f"This has more than {MAX_PARTS} definitions. Use “doorward inspect”.")
    return message, parts, ""


def _whole_or_not_at_all(treatment: Treatment) -> Treatment:
    """What would be redacted from traffic withholds a pinned definition. Personal data does not."""

    def strict(action: Action) -> Action:
        return "block" if action == "redact" else action

    injection, secrets = strict(treatment.injection), strict(treatment.secrets)
    return replace(treatment, injection=injection, secrets=secrets, pii="warn")


def _consequence(found: Finding, treatment: Treatment, part: Part) -> str:
    kind = ACTION_OF.get(found.category, "injection")
    action, critical = getattr(treatment, kind), found.severity == CRITICAL
    if found.rule in treatment.waived:
        return "waived"
    if action == "block" and critical:
        return "blocks"
    if treatment.replaces(kind, found.rule, found.severity, part.place):
        return "redacted"
    if action == "block" and part.place == "request" and RULES[found.rule].masked:
        return "asks a person, unless a local file is written"
    return "ignored" if action == "ignore" else "noted"
