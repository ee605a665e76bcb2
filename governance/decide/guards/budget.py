"""Denies a call whose charge went past a budget."""

import math

from governance.decide.inputs import Facts, Request
from governance.decide.verdicts import PASS, Deny, Verdict
from governance.limits.budgets import Overdrawn


def check(request: Request, facts: Facts) -> Verdict:
    return exceeded(facts.overdrawn, facts.now) if facts.overdrawn else PASS


def exceeded(overdrawn: Overdrawn, now: float, ran: bool = False) -> Deny:
    account, unit, limit, used = overdrawn
    budget = f"the {account.holder}'s budget of {limit} {unit} per {account.budget.per}"
    resets_at = account.resets_at
    return Deny(
        "BUDGET_EXCEEDED",
        f"The call ran, but its result is withheld: it would pass {budget}."
        if ran
        else f"The call did not run: {budget} is used up.",
        {
            "holder": account.holder,
            "per": account.budget.per,
            "unit": unit,
            "limit": limit,
            "used": used,
            "ran": ran,
            "retry_after_ms": resets_at and max(1, math.ceil((resets_at - now) * 1000)),
        },
    )
