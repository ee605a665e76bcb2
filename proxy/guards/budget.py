"""Refuses a call whose charge went past a budget."""

import math
import time

from governance.limits.budgets import Overdrawn
from proxy.call.state import Call
from proxy.refusals import Refusal


def check(call: Call) -> None:
    if call.overdrawn:
        raise exceeded(call.overdrawn)


def exceeded(overdrawn: Overdrawn, ran: bool = False) -> Refusal:
    account, unit, limit, used = overdrawn
    budget = f"the {account.holder}'s budget of {limit} {unit} per {account.budget.per}"
    resets_at = account.resets_at
    return Refusal(
        "BUDGET_EXCEEDED",
        f"The call ran, but its result is withheld: it would pass {budget}."
        if ran
        else f"The call did not run: {budget} is used up.",
        guard="budget",
        holder=account.holder,
        per=account.budget.per,
        unit=unit,
        limit=limit,
        used=used,
        ran=ran,
        retry_after_ms=resets_at and max(1, math.ceil((resets_at - time.time()) * 1000)),
    )
