"""One configuration living through a tenant's past, with its counters and marks in memory."""

from collections import defaultdict
from collections.abc import Mapping

from governance.audit.history import Past
from governance.flow.marks import IDLE
from governance.limits import budgets
from governance.limits.budgets import Charge
from governance.limits.rates import RateWindows
from proxy import guards, marking, metering
from proxy.call import Call
from proxy.guards import budget, flow, scope
from proxy.refusals import Blocked
from proxy.rehearsal import hidden
from proxy.rehearsal.calls import Verdict, call_of, judge, refused
from proxy.rehearsal.hidden import Judged
from proxy.views import AgentView

CHAIN = tuple(guard for guard in guards.GUARDS if guard.name not in ("pause", "continuation"))
"""These two judge the moment and not the policy: today's pause, and state that has expired."""
NO_AGENT = Verdict("denied", "scope", "OUT_OF_SCOPE", "The agent does not exist.")
WITHHELD = Verdict("denied", "inspection", Blocked.CODE, "It runs, but its answer is withheld.")


class World:
    def __init__(self, agents: Mapping[str, AgentView], usual: Mapping[str, AgentView]) -> None:
        """Agents by name. `usual` has them as they are configured now."""
        self._agents, self._usual = agents, usual
        self._usage = defaultdict[str, list[int]](lambda: [0, 0])
        self._rates = RateWindows()
        self._marks = defaultdict[str, _Marks](_Marks)

    def forget_marks(self, agent: str) -> None:
        self._marks.pop(agent, None)

    def live_through(self, past: Past, at: float) -> Judged:
        if (agent := self._agents.get(past.agent)) is None:
            return Judged(NO_AGENT)
        call = call_of(agent, past.method, past.tool, past.arguments, past.session, at)
        if charge := metering.open_accounts(call, at):
            call.overdrawn = budgets.add(charge, self._usage)
        metering.count(call, self._rates, at)
        if agent.policy.tracks_flow:
            call.marks = self._marks[agent.name].keep_alive(marking.session_of(call), at)
        if hidden.hides_something(past):
            usual = self._usual.get(past.agent, agent).policy
            judged = hidden.Doubtful(call, past, usual).judged(CHAIN)
        else:
            judged = Judged(judge(call, CHAIN))
        # A person who was not asked then is taken to approve, and one who was to say the same.
        unapproved = past.decision == "denied" and past.guard == "confirmation"
        decision = judged.verdict.decision
        if decision == "denied" or (decision == "approval" and unapproved):
            return judged
        withheld = self._answer(call, past)
        return Judged(withheld) if withheld and call.enforcing else judged

    def _answer(self, call: Call, past: Past) -> Verdict | None:
        """What the recorded answer leaves behind, and the verdict that withholds it, if any."""
        notes, withheld = past.notes, None
        if past.findings and call.method not in scope.RESOURCE_LISTS:
            withheld = WITHHELD if hidden.blocking(call, past, in_answer=True) else None
        if call.accounts and not withheld and (tokens := notes.get("answer_tokens")):
            overdrawn = budgets.add(Charge(call.accounts, 0, tokens), self._usage)
            withheld = overdrawn and refused(budget.exceeded(overdrawn, ran=True))
        if call.agent.policy.tracks_flow and not call.local:
            call.notes |= {key: notes[key] for key in ("warned", "listed") if key in notes}
            marks = self._marks[call.agent.name]
            marks.leave(marking.session_of(call), call.at, flow.marks_left(call), call.subject)
        return withheld


class _Marks:
    """One agent's flow marks, as `governance.flow.marks` keeps them, but on the records' clock."""

    def __init__(self) -> None:
        self._marks: dict[tuple[str, str], tuple[str, float]] = {}
        """By session and label: the source, and when it lapses."""

    def keep_alive(self, session: str, now: float) -> dict[str, str]:
        met = {}
        for key, (source, lapses) in reversed(list(self._marks.items())):
            if lapses <= now:
                del self._marks[key]
            elif not session or key[0] in ("", session):
                self._marks[key] = source, now + IDLE.total_seconds()
                met[key[1]] = source
        return met

    def leave(self, session: str, now: float, labels: set[str], source: str) -> None:
        for label in labels:
            self._marks.setdefault((session, label), (source, now + IDLE.total_seconds()))
