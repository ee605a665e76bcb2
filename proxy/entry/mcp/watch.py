"""One timer for all the requests that arrive together, where one each would cost every call."""

import asyncio
from collections.abc import Callable

from governance.limit_settings import LIMITS
from proxy.metronome import Metronome

AFTER_SECONDS = 0.1, 0.15
"""Between these. A quicker call is answered without a task that watches its connection."""

Cohort = set[Callable[[], object]]


class Watch:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.keep_alives = Metronome(LIMITS.keep_alive_seconds)
        self._cohort: Cohort | None = None

    def join(self, if_slow: Callable[[], object]) -> Cohort:
        """Have something called in a moment, unless it is taken out of the returned set first."""
        if self._cohort is None:
            self._cohort = set()
            self.loop.call_later(AFTER_SECONDS[1] - AFTER_SECONDS[0], self._close)
        self._cohort.add(if_slow)
        return self._cohort

    def _close(self) -> None:
        self.loop.call_later(AFTER_SECONDS[0], _call_all, self._cohort)
        self._cohort = None


def _call_all(cohort: Cohort | None) -> None:
    while cohort:
        cohort.pop()()
