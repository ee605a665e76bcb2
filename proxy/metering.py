"""What a call is charged to and counted in, whoever keeps the counts."""

from governance.limits import budgets
from governance.limits.budgets import Charge
from governance.limits.rates import RateWindows
from proxy.call import Call
from proxy.guards import scope


def open_accounts(call: Call, now: float) -> Charge | None:
    """Give the call its budgets' accounts. Returns what the attempt costs, if it has any."""
    agent, tenant = call.agent, call.agent.tenant
    session = f"{agent.id}:{call.client.session}"
    call.accounts = budgets.accounts("agent", agent.id, agent.policy.spec.budgets, session, now)
    if tenant.budgets:
        call.accounts += budgets.accounts("tenant", tenant.id, tenant.budgets, session, now)
    return Charge(call.accounts, 1, call.tokens_in(call.asked)) if call.accounts else None


def count(call: Call, rates: RateWindows, now: float) -> None:
    """Count a call that has been charged in its rate windows."""
    if window := window_of(call):
        call.throttled = rates.take(window, call.terms.rate_limits, now)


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
