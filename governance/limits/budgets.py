"""Budgets: the accounts that a call is charged to, and whether a charge overdraws one."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from governance.policy.schema import Budget, Period

Holder = Literal["agent", "tenant"]


class Account(NamedTuple):
    """One budget, in the window that is running now."""

    holder: Holder
    budget: Budget
    key: str
    resets_at: int | None


class Charge(NamedTuple):
    accounts: Sequence[Account]
    """The agent's, then the tenant's."""
    requests: int
    tokens: int
    """Both are negative in a refund."""


class Overdrawn(NamedTuple):
    account: Account
    unit: Literal["requests", "tokens"]
    limit: int
    used: int


def accounts(
    holder: Holder, id: int, budgets: Iterable[Budget], session: str, now: float | None = None
) -> list[Account]:
    hour = int(time.time() if now is None else now) // 3600
    opened = []
    for budget in budgets:
        window, resets_at = (
            (session, None) if budget.per == "session" else _window(budget.per, hour)
        )
        opened.append(Account(holder, budget, f"{holder}:{id}:{budget.per}:{window}", resets_at))
    return opened


@lru_cache(maxsize=8)
def _window(period: Period, hour: int) -> tuple[str, int]:
    """The name and end of the calendar hour, day or month (in UTC) that holds this hour."""
    start = datetime.fromtimestamp(hour * 3600, UTC)
    if period == "hour":
        end = start + timedelta(hours=1)
    elif period == "day":
        start = start.replace(hour=0)
        end = start + timedelta(days=1)
    else:
        start = start.replace(day=1, hour=0)
        end = (start + timedelta(days=31)).replace(day=1)
    return f"{start:%Y-%m-%dT%H}", int(end.timestamp())


def add(charge: Charge, usage: dict[str, list[int]]) -> Overdrawn | None:
    """Add a charge to the requests and tokens used of each account, in memory."""
    # An agent past its own budget stops here, so it cannot drain the one that its tenant shares.
    # A result (a charge of no request) was already produced, so it counts everywhere.
    accounts, requests, tokens = charge
    charged, over = [], None
    for account in accounts:
        holder, budget, key, _ = account
        if over and requests and holder != over.account.holder:
            break
        used = usage[key]
        if key not in charged:
            charged.append(key)
            used[0] += requests
            used[1] += tokens
        if over and (account.resets_at or 0) <= (over.account.resets_at or 0):
            continue  # The one that ends last says when to try again.
        if requests and budget.requests is not None and used[0] > budget.requests:
            over = Overdrawn(account, "requests", budget.requests, used[0])
        elif budget.tokens is not None and used[1] > budget.tokens:
            over = Overdrawn(account, "tokens", budget.tokens, used[1])
    return over
