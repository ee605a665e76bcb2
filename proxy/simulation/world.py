"""One configuration living through a tenant's past, with its counters and marks in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from governance.audit.history import PastRecord
from governance.flow.marks import IDLE
from governance.jsontext import Object
from governance.limits import budgets
from governance.limits.budgets import Account, Charge
from governance.limits.rates import RateWindows
from proxy.call import marking, metering
from proxy.call.state import Call
from proxy.guards import budget, flow, scope
from proxy.refusals import Blocked
from proxy.simulation import hidden, trials, wording
from proxy.simulation.calls import Nobody, Verdict, refused
from proxy.simulation.likeness import Likeness
from proxy.simulation.occasions import Occasion
from proxy.simulation.routes import Route
from proxy.simulation.trials import Trial
from proxy.snapshot.config import AgentView

IDLE_SECONDS = IDLE.total_seconds()
CLEARED = "flow.cleared"
REMEMBERED = 8192
WITHHELD = Verdict("denied", "inspection", Blocked.CODE, "It runs, but its answer is withheld.")
BAD_TOKEN = ("CONFIRMATION_UNKNOWN", "CONFIRMATION_MISMATCH", "CONFIRMATION_REPLAYED")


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
    occasion: Occasion
    route: Route
    best: Trial
    charge: Charge | None
    doubtful: hidden.Doubtful | None = None
    worst: Trial | None = None


class World:
    def __init__(
        self, agents: Mapping[str, AgentView], usual: Mapping[str, AgentView], likeness: Likeness
    ) -> None:
        """Agents by name. `usual` has them as they are configured now."""
        self._agents, self._usual, self._likeness = agents, usual, likeness
        self._usage = defaultdict[str, list[int]](lambda: [0, 0])
        self._rates = RateWindows()
        self._marks = defaultdict[str, _Marks](_Marks)
        self._route = lru_cache(REMEMBERED)(lambda name, *to: Route(agents[name], *to))
        self._client = lru_cache(REMEMBERED)(lambda name, session: Nobody(agents[name], session))
        self._accounts: dict[tuple[str, str], list[Account]] = {}
        """By agent and session, for this hour: no budget's window is shorter."""
        self._hour = 0.0

    def live_through(self, batch: Sequence[Occasion]) -> list[Judged]:
        """Records in the order in which their calls began."""
        cases = [self._case(occasion) for occasion in batch]
        known = [(case, case.best.call.params) for case in cases if case]
        trials.begin([case.best for case, _ in known])
        for case, params in known:
            call = case.best.call
            if call.params is params and not (case.best.refusal or call.findings):
                case.occasion.unremarkable = "would" not in call.notes
            if case.doubtful:
                case.worst = case.doubtful.at_worst()
        trials.begin([case.worst for case, _ in known if case.worst])
        judged = []
        for occasion, each in zip(batch, cases, strict=True):
            if occasion.past.event == CLEARED:
                self._marks.pop(occasion.past.agent, None)
            judged.append(self._finish(each) if each else NO_AGENT)
        return judged

    def _case(self, occasion: Occasion) -> _Case | None:
        past, name = occasion.past, occasion.past.agent
        if past.event == CLEARED or name not in self._agents:
            return None
        route = self._route(name, past.method, past.tool)
        call = route.addressee.call(
            self._client(name, past.session), occasion.arguments, occasion.at
        )
        charge, likeness = self._charge(call, occasion), self._likeness
        clean = not route.flagged and (
            (occasion.was_clean and name in likeness.checked_alike)
            or (occasion.unremarkable and name in likeness.no_stricter)
        )
        known = route.known_if_clean if clean else route.known
        if occasion.markers is None:
            return _Case(occasion, route, Trial(call, known), charge)
        blanks, usual = route.blanks(call, occasion.markers), self._usual.get(name, route.agent)
        doubtful = hidden.Doubtful(call, occasion, blanks, usual.policy, known)
        return _Case(occasion, route, doubtful.at_best(), charge, doubtful)

    def _charge(self, call: Call, occasion: Occasion) -> Charge | None:
        if (hour := call.at // 3600) != self._hour:
            self._hour, self._accounts = hour, {}
        holder = call.agent.name, call.client.session
        if (accounts := self._accounts.get(holder)) is None:
            accounts = self._accounts[holder] = metering.accounts_of(call, call.at)
        if not accounts:
            return None
        call.accounts = accounts
        # Tokens that the other world counted do no harm to budgets that have no limit on them.
        occasion.tokens = occasion.tokens or call.tokens_in(call.asked)
        return Charge(accounts, 1, occasion.tokens)

    def _finish(self, case: _Case) -> Judged:
        call, route, past, notes = (
            case.best.call,
            case.route,
            case.occasion.past,
            case.occasion.notes,
        )
        if case.charge:
            call.overdrawn = budgets.add(case.charge, self._usage)
        if window := metering.window_of(call) if call.overdrawn else route.window:
            call.throttled = self._rates.take(window, route.rate_limits, call.at)
        session = marking.session_of(call) if call.agent.policy.tracks_flow else None
        if session is not None:
            call.marks = self._marks[past.agent].keep_alive(session, call.at)
        verdict = case.best.finish()
        if past.code in BAD_TOKEN and call.enforcing and verdict.decision != "denied":
            self._refund(case)
            return Judged(Verdict("denied", past.guard, past.code, "Its token was refused."))
        judged = Judged(verdict, call)
        if case.doubtful and case.worst:
            twin = case.worst.call
            twin.overdrawn, twin.throttled, twin.marks = call.overdrawn, call.throttled, call.marks
            otherwise = "unknown" if case.doubtful.blanks.nameless else case.worst.finish().decision
            if otherwise != verdict.decision:
                judged = Judged(verdict, call, otherwise, case.doubtful.doubts)
        # A person who was not asked then is taken to approve, and one who was to say the same.
        unapproved = past.decision == "denied" and past.guard == "confirmation"
        if verdict.decision == "denied" or (verdict.decision == "approval" and unapproved):
            self._refund(case)
            return judged
        withheld = self._withheld(call, past, notes.get("answer_tokens"))
        if session is not None and not call.local and (left := _marks_left(call, notes, route)):
            self._marks[past.agent].leave(session, call.at, left, call.subject)
        return Judged(withheld, call) if withheld and call.enforcing else judged

    def _refund(self, case: _Case) -> None:
        if case.charge and (refund := metering.refund_of(case.charge, case.best.call.overdrawn)):
            budgets.add(refund, self._usage)

    def _withheld(self, call: Call, past: PastRecord, tokens: int | None) -> Verdict | None:
        """Charge the recorded answer. Returns the verdict that withholds it, if any."""
        withheld = None
        if past.findings and call.method not in scope.RESOURCE_LISTS:
            withheld = WITHHELD if hidden.blocking(call, past, in_answer=True) else None
        if call.accounts and not withheld and tokens:
            overdrawn = budgets.add(Charge(call.accounts, 0, tokens), self._usage)
            withheld = overdrawn and refused(budget.exceeded(overdrawn, ran=True))
        return withheld


def _marks_left(call: Call, notes: Object, route: Route) -> set[str]:
    if "warned" not in notes and "listed" not in notes:
        return route.marks_left
    call.notes |= {key: notes[key] for key in ("warned", "listed") if key in notes}
    return flow.marks_left(call)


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
