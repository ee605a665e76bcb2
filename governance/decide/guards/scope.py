"""Nothing is allowed by default, and what is not allowed looks as if it did not exist."""

from governance.decide.inputs import Action, Facts, Request
from governance.decide.verdicts import PASS, Deny, Verdict
from governance.policy import uris
from governance.policy.decisions import CompiledPolicy
from governance.text import printable


def check(request: Request, facts: Facts) -> Verdict:
    if request.action is Action.UNKNOWN:
        reason = f"Method not found: {printable(request.spelled, 100)}"
        return Deny("OUT_OF_SCOPE", reason, protocol_fault="unknown action")
    if (request.local and not request.subject) or in_scope(request, facts):
        return PASS
    return not_found(request)


def in_scope(request: Request, facts: Facts) -> bool:
    policy, server = facts.policy, facts.server
    if server is None:
        return False
    if facts.pin:
        return policy.terms(request.subject).allowed and facts.pin.status != "removed"
    if request.action is Action.LIST_RESOURCES:
        return policy.reaches(server.name)
    kind, _, uri = request.subject.removeprefix(f"{server.name}/").partition(":")
    about_resource = request.action in (Action.READ_RESOURCE, Action.COMPLETE)
    return about_resource and kind == "resource" and may_read(policy, server.name, uri)


def may_read(policy: CompiledPolicy, server: str, uri: str) -> bool:
    start = f"{server}/resource:"
    allowed = all(policy.terms(start + reading).allowed for reading in uris.readings(uri))
    return allowed and not any(policy.denies(start + alias) for alias in uris.aliases(uri))


def not_found(request: Request) -> Deny:
    """It repeats the agent's own spelling, which gives nothing away of a forbidden tool."""
    name = printable(request.spelled or request.subject, 300)
    reason = f"{name} does not exist, or this agent may not use it. List what it may use."
    return Deny("OUT_OF_SCOPE", reason, {"tool": name}, protocol_fault="bad parameters")
