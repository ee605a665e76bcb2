"""Denies every call while its tenant, agent or server is paused."""

from governance.decide.inputs import Facts, Request
from governance.decide.verdicts import PASS, Deny, Verdict


def check(request: Request, facts: Facts) -> Verdict:
    if not facts.paused:
        return PASS
    reason = f"The call did not run: a person has paused this {facts.paused}. Tell the user."
    return Deny("PAUSED", reason, {"paused": facts.paused})
