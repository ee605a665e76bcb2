"""One configuration living through a tenant's past, with its counters and marks in memory."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from governance.audit.history import Past
from governance.flow.marks import IDLE
from governance.limits import budgets
from governance.limits.budgets import Charge
from governance.limits.rates import RateWindows
from proxy import marking, metering
from proxy.call import Call
from proxy.guards import budget, flow, scope
from proxy.refusals import Blocked
from proxy.rehearsal import hidden, trials, wording
from proxy.rehearsal.calls import Verdict, call_of, refused
from proxy.rehearsal.trials import Trial
from proxy.views import AgentView

IDLE_SECONDS = IDLE.total_seconds()
CLEARED = "flow.cleared"
CHECKED = dict.fromkeys(("validation", "inspection"))
WITHHELD = Verdict("denied", "inspection", Blocked.CODE, "It runs, but its answer is withheld.")


class Judged(NamedTuple):
    verdict: Verdict
    """If all that its record hides is harmless."""
    call: Call | None = None
    otherwise: str = ""
    """The decision if it is not, where that differs."""
    doubts: hidden.Doubts | None = None

    @property
    def reason(self) -> str:
        return wording.reason(self.call, self.verdict) if self.call else self.verdict.reason


NO_AGENT = Judged(Verdict("denied", "scope", "OUT_OF_SCOPE", "The agent does not exist."))


@dataclass(slots=True)
class _Case:
    best: Trial
    doubtful: hidden.Doubtful | None = None
    worst: Trial | None = None
    charge: Charge | None = None


class World:
    def __init__(
        self, agents: Mapping[str, AgentView], usual: Mapping[str, AgentView], alike: Container[str]
    ) -> None:
        """Agents by name. `usual` has them as they are configured now.

        The arguments of those in `alike` are checked the same way in the world that this one is
        compared with. So arguments that passed those checks when recorded are not read again.
        """
        self._agents, self._usual, self._alike = agents, usual, alike
        self._usage = defaultdict[str, list[int]](lambda: [0, 0])
        self._rates = RateWindows()
        self._marks = defaultdict[str, _Marks](_Marks)

    def live_through(self, batch: Sequence[tuple[float, Past]]) -> list[Judged]:
        """Records in the order in which their calls began, each with that time."""
        cases = [self._case(past, at) for at, past in batch]
        known = [case for case in cases if case]
        for case in known:
            case.charge = metering.open_accounts(case.best.call, case.best.call.at)
        trials.begin([case.best for case in known])
        for case in known:
            case.worst = case.doubtful.at_worst() if case.doubtful else None
        trials.begin([case.worst for case in known if case.worst])
        judged = []
        for (_, past), each in zip(batch, cases, strict=True):
            if past.event == CLEARED:
                self._marks.pop(past.agent, None)
            judged.append(self._finish(each, past) if each else NO_AGENT)
        return judged

    def _case(self, past: Past, at: float) -> _Case | None:
        if past.event == CLEARED or (agent := self._agents.get(past.agent)) is None:
            return None
        call = call_of(agent, past.method, past.tool, past.arguments, past.session, at)
        clean = past.agent in self._alike and not (past.findings or "would" in past.notes)
        clean = (
            clean and hidden.got_past(past, "inspection") and not (call.pin and call.pin.findings)
        )
        if not hidden.hides_something(past):
            return _Case(Trial(call, CHECKED if clean else {}))
        doubtful = hidden.Doubtful(call, past, self._usual.get(past.agent, agent).policy, clean)
        return _Case(doubtful.at_best(), doubtful)

    def _finish(self, case: _Case, past: Past) -> Judged:
        call = case.best.call
        if case.charge:
            call.overdrawn = budgets.add(case.charge, self._usage)
        metering.count(call, self._rates, call.at)
        if call.agent.policy.tracks_flow:
            call.marks = self._marks[past.agent].keep_alive(marking.session_of(call), call.at)
        verdict = case.best.finish()
        judged = Judged(verdict, call)
        if case.doubtful and case.worst:
            twin = case.worst.call
            twin.overdrawn, twin.throttled, twin.marks = call.overdrawn, call.throttled, call.marks
            otherwise = "unknown" if case.doubtful.nameless else case.worst.finish().decision
            if otherwise != verdict.decision:
                judged = Judged(verdict, call, otherwise, case.doubtful.doubts)
        # A person who was not asked then is taken to approve, and one who was to say the same.
        unapproved = past.decision == "denied" and past.guard == "confirmation"
        if verdict.decision == "denied" or (verdict.decision == "approval" and unapproved):
            return judged
        withheld = self._answer(call, past)
        return Judged(withheld, call) if withheld and call.enforcing else judged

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
                self._marks[key] = source, now + IDLE_SECONDS
                met[key[1]] = source
        return met

    def leave(self, session: str, now: float, labels: set[str], source: str) -> None:
        for label in labels:
            self._marks.setdefault((session, label), (source, now + IDLE_SECONDS))
