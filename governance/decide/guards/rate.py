"""Denies a call that found its rate window full."""

import math

from governance.decide.inputs import Facts, Request
from governance.decide.verdicts import PASS, Deny, Verdict


def check(request: Request, facts: Facts) -> Verdict:
    if not facts.throttled:
        return PASS
    limit, wait = facts.throttled
    return Deny(
        "RATE_LIMITED",
        f"The call did not run: the limit is {limit.calls} in {limit.seconds:g} seconds. "
        f"Try again in {math.ceil(wait)} s.",
        {"calls": limit.calls, "seconds": limit.seconds, "retry_after_ms": math.ceil(wait * 1000)},
    )
