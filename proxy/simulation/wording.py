"""Reasons as an admin needs them. A refusal's own words are for the model, and tell it less."""

from collections.abc import Iterable

from governance.decide.decision import Decision
from governance.decide.guards.inspection import BLOCKED
from governance.detect import Finding
from governance.policy.patterns import Patterns
from governance.text import suggestion
from proxy.call import Call
from proxy.simulation.calls import Outcome

FOR_THE_MODEL = (" Do not repeat it.", " Tell the user.")


def reason(call: Call, decision: Decision, outcome: Outcome) -> str:
    if outcome.guard == "scope":
        return _out_of_scope(call)
    if outcome.code == BLOCKED:
        found = findings(decision.verdicts[outcome.guard].findings)
        return f"Inspection blocks {found or 'a value that the record hides'}."
    said = outcome.reason.removeprefix("The call did not run").lstrip(":. ")
    said = said.replace("Mend its arguments:", "The arguments do not fit the schema:", 1)
    for advice in FOR_THE_MODEL:
        said = said.removesuffix(advice)
    return said if "/" in said.partition(" ")[0] else said[:1].upper() + said[1:]


def findings(found: Iterable[Finding]) -> str:
    return ", ".join(f"{finding.rule} at {finding.location}" for finding in found)


def matching(globs: list[str], subject: str) -> str | None:
    return next((glob for glob in globs if subject in Patterns([glob])), None)


def _out_of_scope(call: Call) -> str:
    spec, subject = call.agent.policy.spec, call.subject
    if glob := matching(spec.deny, subject):
        return f"The pattern {glob} under deny matches."
    if call.server is None or (call.pin and call.pin.status == "removed"):
        pins = (pin for s in call.agent.tenant.servers.values() for pin in s.pins.values())
        known = (p.subject for p in pins if p.served and call.agent.policy.terms(p.subject).allowed)
        return f"No server offers {subject}{suggestion(subject, known) or '.'}"
    if matching(spec.allow, subject):
        return "A server may take the URI for another, which is not allowed."
    return "No pattern under allow matches."
