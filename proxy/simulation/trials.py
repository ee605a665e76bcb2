"""Taking many calls through the guards.

Most guards judge a call by itself, so a batch meets each of them in turn: that is a third faster,
as one guard's code stays in the processor's cache. The rest must see the calls one by one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from proxy import guards
from proxy.call.state import Call
from proxy.guards import Guard
from proxy.refusals import Refusal
from proxy.simulation.calls import Verdict, judge, refused

CHAIN = [guard for guard in guards.GUARDS if guard.name not in ("pause", "markers", "continuation")]
"""These judge the moment and not the policy: today's pause, and state that has expired."""
IN_SEQUENCE = [guard for guard in CHAIN if guard.name in ("budget", "rate", "flow", "confirmation")]
"""What they say depends on how earlier calls fared."""
BY_ITSELF = [guard for guard in CHAIN if guard not in IN_SEQUENCE]
BY_NAME = [guard for guard in CHAIN if guard.name in ("scope", "pin")]
"""What they say depends only on who asks for what."""
AHEAD_OF = {guard.name: [g for g in CHAIN[:n] if g in IN_SEQUENCE] for n, guard in enumerate(CHAIN)}

Checks = Mapping[str, Callable[[Call], None] | None]
"""Checks that stand in for those of some guards. None is for a guard known to pass a call."""


@dataclass(slots=True)
class Trial:
    call: Call
    own: Checks
    refusal: Verdict | None = None

    def finish(self) -> Verdict:
        """After `begin`, and once the call is metered and has its marks."""
        if self.refusal is None:
            return judge(self.call, IN_SEQUENCE)
        earlier = judge(self.call, AHEAD_OF[self.refusal.guard])
        return earlier if earlier.decision == "denied" else self.refusal


def begin(trials: Sequence[Trial]) -> None:
    for guard in BY_ITSELF:
        name, usual = guard.name, [guard]
        for trial in trials:
            if trial.refusal or not (check := trial.own.get(name, guard.check)):
                continue
            try:
                guards.decide(trial.call, usual if check is guard.check else [Guard(name, check)])
            except Refusal as refusal:
                trial.refusal = refused(refusal)
