"""Calling many things at one interval, from one timer.

A timer for each would be freed and made anew at every beat. With a thousand calls waiting, that
scatters the memory of those that run, and slows them by a twentieth.
"""

import asyncio
from collections import deque
from collections.abc import Callable

GROUPS = 10

Group = set[Callable[[], object]]


class Metronome:
    def __init__(self, seconds: float) -> None:
        self._step = seconds / GROUPS
        self._groups = deque(Group() for _ in range(GROUPS))
        self._running = False

    def join(self, beat: Callable[[], object]) -> Group:
        """Have something called until it is taken out of the returned set.

        The first call may come a tenth of the interval early.
        """
        self._groups[-1].add(beat)
        if not self._running:
            self._wind()
        return self._groups[-1]

    def _wind(self) -> None:
        self._running = any(self._groups)
        if self._running:
            asyncio.get_running_loop().call_later(self._step, self._beat)

    def _beat(self) -> None:
        self._groups.rotate(-1)
        self._wind()
        for beat in list(self._groups[-1]):
            beat()
