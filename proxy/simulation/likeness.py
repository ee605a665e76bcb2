"""What two configurations have in common, and so need not be worked out under both."""

from collections.abc import Mapping

from governance.audit.history import PastRecord
from proxy.snapshot.config import AgentView

IN_TERMS = ("allow", "deny", "read_only", "mutating", "rules")
"""The keys of a policy that a tool's call meets only through `CompiledPolicy.terms`."""


class Likeness:
    """Its sets hold names of agents."""

    def __init__(self, current: Mapping[str, AgentView], proposed: Mapping[str, AgentView]) -> None:
        pairs = {name: (current[name], proposed[name]) for name in current.keys() & proposed.keys()}
        self.checked_alike = {n for n, (old, new) in pairs.items() if _checks(old) == _checks(new)}
        """Arguments of theirs that passed when recorded are not read again."""
        self.no_stricter = {n for n, pair in pairs.items() if _no_stricter(*pair)}
        """What the current checks pass without remark, the proposed ones do too."""
        same = {n for n, (old, new) in pairs.items() if _whole(old) == _whole(new)}
        others = [a for side in (current, proposed) for n, a in side.items() if n not in same]
        self._untouched = set() if any(agent.tenant.budgets for agent in others) else same
        """Nothing changes for them, and they share no budget with one for whom something does."""
        self._by_tool = {n: pair for n, pair in pairs.items() if _differ_by_tool_alone(*pair)}

    def may_differ(self, past: PastRecord) -> bool:
        """Whether the change can bear on this record, or on a later one through it."""
        if past.agent in self._untouched:
            return False
        pair, tool = self._by_tool.get(past.agent), past.tool
        if pair is None or past.method != "tools/call" or ":" in tool:
            return True
        return pair[0].policy.terms(tool) != pair[1].policy.terms(tool)


def _whole(agent: AgentView) -> object:
    return agent.policy.spec, _surroundings(agent)


def _surroundings(agent: AgentView) -> object:
    tenant = agent.tenant
    return tenant.budgets, tenant.pii_patterns, tenant.servers.keys()


def _differ_by_tool_alone(old: AgentView, new: AgentView) -> bool:
    """Each call stands alone, with no counters or marks, and all else is as it was."""
    was, policy = old.policy.spec, new.policy
    if was.budgets or was.rate_limits or old.tenant.budgets or old.policy.tracks_flow:
        return False
    undone = policy.spec.model_copy(update={key: getattr(was, key) for key in IN_TERMS})
    return undone == was and _surroundings(old) == _surroundings(new)


def _checks(agent: AgentView) -> object:
    """All that bears on how recorded arguments are read, which hold no secrets or known PII."""
    spec = agent.policy.spec
    return spec.mode, spec.inspection.injection, spec.exceptions, agent.tenant.pii_patterns


def _no_stricter(old: AgentView, new: AgentView) -> bool:
    was, now = old.policy.spec, new.policy.spec
    return (
        (old.policy.enforcing or not new.policy.enforcing)  # Only enforcing coerces.
        and old.tenant.pii_patterns == new.tenant.pii_patterns
        and all(exception in now.exceptions for exception in was.exceptions)
        and all(a == "ignore" or getattr(was.inspection, k) != "ignore" for k, a in now.inspection)
    )
