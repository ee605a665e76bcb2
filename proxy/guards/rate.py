"""Refuses a call that found its rate window full."""

import math

from proxy.call.state import Call
from proxy.refusals import Refusal


def check(call: Call) -> None:
    if call.throttled:
        limit, wait = call.throttled
        raise Refusal(
            "RATE_LIMITED",
            f"The call did not run: the limit is {limit.calls} in {limit.seconds:g} seconds. "
            f"Try again in {math.ceil(wait)} s.",
            calls=limit.calls,
            seconds=limit.seconds,
            retry_after_ms=math.ceil(wait * 1000),
        )
