"""Stops or redacts a request, or asks a person, by what the detectors find in it."""

from collections.abc import Iterable

from governance.decide import screening, texts
from governance.decide.guards import pin
from governance.decide.inputs import Action, Facts, Request
from governance.decide.verdicts import PASS, Ask, Deny, Pass, Rewrite, Verdict
from governance.detect import Finding, Treatment, inspect
from governance.detect.base import CRITICAL
from governance.detect.cursors import CURSOR, cursors_in
from governance.detect.secrets import JWT
from governance.masks.places import is_file_writer
from governance.policy.decisions import OUTBOUND

BLOCKED = "BLOCKED"


def check(request: Request, facts: Facts) -> Verdict:
    if facts.pin and screening.objections(facts.policy, facts.pin):
        return pin.quarantined(facts.pin, "flagged")
    body, findings, is_blocked = inspect(request.body, "request", treatment(request, facts))
    if body is request.body and not (findings or is_blocked or facts.masks.written):
        return PASS
    if unknown := _unknown_cursors(request, facts, findings):
        return blocked(unknown + tuple(found for found in findings if found.rule != CURSOR.id))
    if is_blocked:
        return blocked(findings)
    rewritten = None if body is request.body else body
    if reasons := reasons_to_ask(request, facts, findings):
        return Ask(reasons, body=rewritten, findings=findings)
    if rewritten is not None:
        return Rewrite(rewritten, findings=findings)
    return Pass(findings=findings) if findings else PASS


def treatment(request: Request, facts: Facts) -> Treatment:
    usual = screening.treatment(request.subject, facts)
    # A marker would be saved in the file.
    return usual.without_redaction() if _writes_local_files(request, facts) else usual


def blocked(findings: tuple[Finding, ...]) -> Deny:
    return Deny(BLOCKED, texts.BLOCKED, findings=findings)


def reasons_to_ask(request: Request, facts: Facts, findings: Iterable[Finding]) -> tuple[str, ...]:
    """A secret that is known only by its context may be a false alarm, so a person decides."""
    carried = [finding.location for finding in screening.maskable(facts.policy, findings)]
    if not (carried or facts.masks.written):
        return ()
    if request.action is Action.LOOK_UP or _writes_local_files(request, facts):
        return ()
    reasons = []
    if carried:
        where = ", ".join(list(dict.fromkeys(carried))[:3])
        reasons.append(f"This call carries what looks like a password or a key, in {where}.")
    if facts.masks.written:
        reasons.append("This call sends masked values back: each marker becomes its real value.")
    return tuple(reasons)


def _writes_local_files(request: Request, facts: Facts) -> bool:
    places = facts.masks.places
    return bool(
        places
        and all(place.is_local and place.content for place in places)
        and facts.pin
        and is_file_writer(facts.pin.name)
        and facts.server
        and facts.server.is_on_this_host
        and OUTBOUND not in facts.policy.terms(request.subject).labels
    )


def _unknown_cursors(
    request: Request, facts: Facts, findings: Iterable[Finding]
) -> tuple[Finding, ...]:
    """A token that this server did not give is no cursor, whatever the agent calls it."""
    named = [finding for finding in findings if finding.rule == CURSOR.id]
    stops = named and facts.policy.spec.inspection.secrets in ("block", "redact")
    if not stops or JWT.id in screening.waived(request.subject, facts):
        return ()
    if all(map(facts.masks.was_given, cursors_in(request.body))):
        return ()
    return tuple(finding._replace(rule=JWT.id, severity=CRITICAL) for finding in named)
