"""A later round of a call must carry the state that Doorward sealed for that very call."""

from governance.decide.inputs import Facts, Request
from governance.decide.verdicts import PASS, Deny, Verdict

STALE = Deny(
    "INVALID_ARGUMENTS",
    "requestState was altered, has expired or belongs to another call. Start again.",
    protocol_fault="bad parameters",
)


def check(request: Request, facts: Facts) -> Verdict:
    return STALE if facts.round and not facts.round.fits(request.body) else PASS
