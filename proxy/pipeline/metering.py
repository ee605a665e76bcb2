"""What a call is charged to and counted in, whoever keeps the counts.

An agent pays for every attempt, which is what stops its loops, but not for waiting on a person. Its
tenant pays only for calls that run, since other agents share that budget.
"""

from collections.abc import Sequence
from typing import NamedTuple

from governance.decide.guards import scope
from governance.decide.inputs import Facts
from governance.decide.verdicts import PASS
from governance.jsontext import Json
from governance.limits import budgets, token_estimate
from governance.limits.budgets import Account, Charge, Overdrawn
from governance.limits.rates import Throttled
from proxy.call import Call


class Usage(NamedTuple):
    """What metering a call found."""

    accounts: Sequence[Account] = ()
    overdrawn: Overdrawn | None = None
    throttled: Throttled | None = None
    refund: Charge | None = None
    """What its tenant gets back if it does not run."""
    charge: Charge | None = None
    counted_at: float | None = None
    """When it took room in its rate windows, if it did."""


def charge_of(call: Call, facts: Facts) -> Charge | None:
    """What the attempt costs, and the accounts that pay, if there are any."""
    is_shared = bool(call.agent.tenant.budgets) and not _is_refused_unread(call, facts)
    accounts = accounts_of(call, is_shared)
    return Charge(accounts, 1, tokens_in(accounts, call.asked)) if accounts else None


def accounts_of(call: Call, with_tenants: bool = True) -> list[Account]:
    agent, tenant = call.agent, call.agent.tenant
    session = f"{agent.id}:{call.session}"
    accounts = budgets.accounts("agent", agent.id, agent.policy.spec.budgets, session, call.at)
    if with_tenants and tenant.budgets:
        accounts += budgets.accounts("tenant", tenant.id, tenant.budgets, session, call.at)
    return accounts


def counts_tokens(call: Call) -> bool:
    budgets = (*call.agent.policy.spec.budgets, *call.agent.tenant.budgets)
    return any(budget.tokens is not None for budget in budgets)


def tokens_in(accounts: Sequence[Account], value: Json) -> int:
    """What a value costs these accounts: nothing, unless one of them counts tokens."""
    for account in accounts:
        if account.budget.tokens is not None:
            return max(1, token_estimate.estimate(value))
    return 0


def refund_of(charge: Charge, overdrawn: Overdrawn | None) -> Charge | None:
    """What the tenant gets back of an attempt's charge, if the call does not run."""
    shared = [account for account in charge.accounts if account.holder == "tenant"]
    if not shared or (overdrawn and overdrawn.account.holder == "agent"):
        return None
    return Charge(shared, -charge.requests, -charge.tokens)


def reversal_of(charge: Charge) -> Charge:
    return Charge(charge.accounts, -charge.requests, -charge.tokens)


def window_of(call: Call) -> tuple[int, str] | None:
    """Whose calls this one is counted with, or None if it is not counted."""
    if not call.agent.policy.terms(call.subject).rate_limits:
        return None
    in_scope = scope.in_scope(call.request, call.facts)
    # A server's resources share a window, or each new URI would open another.
    who = call.subject if call.pin else call.subject.partition("/")[0]
    if call.local:  # Looking at a tool does not use up the calls that may run it.
        return call.agent.id, f"{call.via} {who if in_scope else ''}"
    return (call.agent.id, who) if in_scope else None


def _is_refused_unread(call: Call, facts: Facts) -> bool:
    """Such calls can come in floods, and until their refund they would crowd out the others."""
    out_of_scope = scope.check(call.request, facts) is not PASS
    return bool(out_of_scope or facts.paused or (facts.throttled and call.enforcing))
