"""Sliding-window rate limits, kept in this process's memory."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from governance.policy.schema import RateLimit


class Throttled(NamedTuple):
    limit: RateLimit
    wait_seconds: float


class RateWindows:
    def __init__(self) -> None:
        # For each window, the times at which its admitted calls stop counting.
        self._windows: dict[tuple[Hashable, float], deque[float]] = {}

    def take(self, who: Hashable, limits: Sequence[RateLimit], now: float) -> Throttled | None:
        """Count a call if every limit has room. A refused call takes none, so waiting helps."""
        windows, full = {}, []
        for limit in limits:
            window = windows[limit.seconds] = self._window(who, limit.seconds, now)
            if len(window) >= limit.calls:
                full.append(Throttled(limit, window[-limit.calls] - now))
        if full:
            return max(full, key=lambda throttled: throttled.wait_seconds)
        for seconds, window in windows.items():
            window.append(now + seconds)
        return None

    def give_back(self, who: Hashable, limits: Sequence[RateLimit], taken_at: float) -> None:
        """Free the room of a call that was counted, and then refused for another reason."""
        for seconds in {limit.seconds for limit in limits}:
            if (ends := taken_at + seconds) in (
                window := self._windows.get((who, seconds), deque())
            ):
                window.remove(ends)

    def forget_idle(self, now: float) -> None:
        self._windows = {key: w for key, w in self._windows.items() if w and w[-1] > now}

    def _window(self, who: Hashable, seconds: float, now: float) -> deque[float]:
        if (window := self._windows.get((who, seconds))) is None:
            window = self._windows[who, seconds] = deque()
        while window and window[0] <= now:
            window.popleft()
        return window
