"""What a call is charged to and counted in, whoever keeps the counts.

An agent pays for every attempt, which is what stops its loops. Its tenant pays only for calls that
run, since other agents share that budget.
"""

from governance.limits import budgets
from governance.limits.budgets import Account, Charge, Overdrawn
from proxy.call.state import Call
from proxy.guards import pause, scope
from proxy.refusals import Refusal


def accounts_of(call: Call, now: float) -> list[Account]:
    agent, tenant = call.agent, call.agent.tenant
    session = f"{agent.id}:{call.client.session}"
    accounts = budgets.accounts("agent", agent.id, agent.policy.spec.budgets, session, now)
    if tenant.budgets:
        accounts += budgets.accounts("tenant", tenant.id, tenant.budgets, session, now)
    return accounts


def open_accounts(call: Call, now: float) -> Charge | None:
    """Give the call the accounts that pay for it. Returns what the attempt costs, if it has any."""
    call.accounts = accounts_of(call, now)
    if call.agent.tenant.budgets and _is_refused_unread(call):
        call.accounts = [account for account in call.accounts if account.holder == "agent"]
    return Charge(call.accounts, 1, call.tokens_in(call.asked)) if call.accounts else None


def refund_of(charge: Charge, overdrawn: Overdrawn | None) -> Charge | None:
    """What the tenant gets back of an attempt's charge, if the call does not run."""
    shared = [account for account in charge.accounts if account.holder == "tenant"]
    if not shared or (overdrawn and overdrawn.account.holder == "agent"):
        return None
    return Charge(shared, -charge.requests, -charge.tokens)


def _is_refused_unread(call: Call) -> bool:
    """Such calls come by the thousand, and until their refund they would crowd out the others."""
    try:
        scope.check(call)
        pause.check(call)
    except Refusal:
        return True
    return bool(call.throttled and call.enforcing)


def window_of(call: Call) -> tuple[int, str] | None:
    """Whose calls this one is counted with, or None if it is not counted."""
    counted = call.terms.rate_limits and (call.local or scope.in_scope(call))
    if not counted or (call.overdrawn and call.enforcing):
        return None
    # A server's resources share a window, or each new URI would open another.
    who = call.subject if call.pin else call.subject.partition("/")[0]
    if call.local:  # Looking at a tool does not use up the calls that may run it.
        who = f"{call.via} {who if scope.in_scope(call) else ''}"
    return call.agent.id, who
