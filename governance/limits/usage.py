"""How much of each budget is spent. Reading it charges nothing."""

import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from governance.limits.budgets import Holder, accounts
from governance.limits.counters import SESSION_KEPT_SECONDS
from governance.models import Agent, Counter, Policy, Tenant
from governance.policy.schema import Budget, PolicySpec

RECENT_SESSION_SECONDS = 3600


class Use(NamedTuple):
    holder: Agent | Tenant
    unit: str
    per: str
    used: int
    """It can pass the limit: by a withheld result, or by an agent's refused calls."""
    limit: int
    resets_at: datetime | None

    @property
    def percent(self) -> int:
        return min(100, 100 * self.used // self.limit) if self.limit else 100


def usage(tenants: Iterable[Tenant], agents: Iterable[Agent]) -> list[Use]:
    """Fullest first. A budget per session shows the fullest session of the last hour."""

    @cache
    def budgets_of(policy: Policy) -> list[Budget]:
        return PolicySpec.model_validate(policy.spec).budgets

    held: list[tuple[Holder, Agent | Tenant, list[Budget]]] = [
        *(("tenant", t, [Budget.model_validate(b) for b in t.budgets]) for t in tenants),
        *(("agent", agent, budgets_of(agent.policy)) for agent in agents),
    ]
    opened = [(row, a) for kind, row, budgets in held for a in accounts(kind, row.pk, budgets, "")]
    spent = _spent([account.key for _, account in opened])
    uses = [
        Use(
            row,
            unit,
            account.budget.per,
            max((getattr(counter, unit) for counter in spent[account.key]), default=0),
            limit,
            datetime.fromtimestamp(account.resets_at, UTC) if account.resets_at else None,
        )
        for row, account in opened
        for unit in ("requests", "tokens")
        if (limit := getattr(account.budget, unit)) is not None
    ]
    return sorted(uses, key=lambda use: (-use.percent, -use.used))


def _spent(keys: list[str]) -> dict[str, list[Counter]]:
    """The counters of each key. That of the session with no name stands for every recent one."""
    spent = defaultdict(
        list, {k: [counter] for k, counter in Counter.objects.in_bulk(keys).items()}
    )
    if any(key.endswith(":session:") for key in keys):
        touched = time.time() + SESSION_KEPT_SECONDS - RECENT_SESSION_SECONDS
        for counter in Counter.objects.filter(key__contains=":session:", expires__gt=touched):
            spent["".join(counter.key.partition(":session:")[:2])].append(counter)
    return spent
