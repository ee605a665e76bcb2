"""SQLite does not queue writers, so one that is never idle must leave the lock free on purpose."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

STRETCH_SECONDS = 1
BREAK_SECONDS = 0.11
"""A waiting writer tries again at least every 0.1 s."""
RELIEF = 4
"""The seconds of work that one idle second makes up for. Who idles a fifth needs no break."""


class Breaks:
    def __init__(self) -> None:
        self._worked = self._ended = 0.0

    @contextmanager
    def working(self) -> Iterator[None]:
        self._worked = max(0, self._worked - RELIEF * (time.monotonic() - self._ended))
        if self._worked > STRETCH_SECONDS:
            time.sleep(BREAK_SECONDS)
            self._worked = 0
        started = time.monotonic()
        yield
        self._ended = time.monotonic()
        self._worked += self._ended - started
