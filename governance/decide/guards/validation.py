"""Arguments must fit the pinned schema, after coercion that loses nothing."""

from collections.abc import Sequence

from governance.decide.inputs import Action, Facts, Request
from governance.decide.verdicts import PASS, Deny, Rewrite, Verdict


def check(request: Request, facts: Facts) -> Verdict:
    if request.action is not Action.CALL_TOOL or facts.pin is None:
        return PASS
    given = {} if request.arguments is None else request.arguments
    if not isinstance(given, dict):
        return invalid([("", "arguments must be an object")])
    if header := request.mismatched_header:
        reason = f"The {header} header does not match its argument."
        return Deny("INVALID_ARGUMENTS", reason, protocol_fault="header mismatch")
    arguments, faults = facts.pin.check(given)
    if faults:
        return invalid(faults)
    return PASS if arguments is given else Rewrite(request.body | {"arguments": arguments})


def invalid(faults: Sequence[tuple[str, str]]) -> Deny:
    """Each fault is a field and a message."""
    said = "; ".join(f"{field}: {message}" if field else message for field, message in faults[:3])
    return Deny(
        "INVALID_ARGUMENTS",
        f"The call did not run. Mend its arguments: {said}.",
        {"fields": [{"field": field, "message": message} for field, message in faults]},
    )
