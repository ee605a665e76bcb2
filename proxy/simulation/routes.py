"""What is the same for all of one agent's calls to one subject, asked once of the real code."""

from functools import cached_property

from proxy.call import metering
from proxy.call.state import Call
from proxy.guards import flow
from proxy.simulation import trials
from proxy.simulation.calls import Addressee, Nobody, judge
from proxy.simulation.hidden import Blanks
from proxy.simulation.occasions import Markers
from proxy.simulation.trials import Checks
from proxy.snapshot.config import AgentView

REMEMBERED_BLANKS = 16


class Route:
    def __init__(self, agent: AgentView, method: str, subject: str) -> None:
        self.agent, self.addressee = agent, Addressee(agent, method, subject)
        self._sample = call = self.addressee.call(Nobody(agent, ""), None, 0)
        self.flagged = bool(call.pin and call.pin.findings)
        self.window, self.rate_limits = metering.window_of(call), call.terms.rate_limits
        """Of a call that is within its budgets."""
        passed = [g.name for g in trials.BY_NAME if judge(call, [g]).decision == "allowed"]
        if not call.terms.rules and call.pin:
            passed.append("rules")
        self.known: Checks = dict.fromkeys(passed)
        """The guards that pass every call."""
        self.known_if_clean: Checks = dict.fromkeys([*passed, "validation", "inspection"])
        self._blanks: dict[Markers, Blanks] = {}

    @cached_property
    def marks_left(self) -> set[str]:
        """By a call whose answer adds none."""
        return flow.marks_left(self._sample)

    def blanks(self, call: Call, markers: Markers) -> Blanks:
        if markers not in self._blanks:
            if len(self._blanks) >= REMEMBERED_BLANKS:
                self._blanks.clear()
            self._blanks[markers] = Blanks(call, markers)
        return self._blanks[markers]
