"""SQLite has one write lock and no queue: release it regularly, or the console cannot write."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

MAX_HELD_SECONDS = 1
PAUSE_SECONDS = 0.11
"""Longer than SQLite's busy handler sleeps between its attempts."""
IDLE_CREDIT = 4
"""How many seconds of holding one idle second cancels, since others could write in it."""


@contextmanager
def short_transaction() -> Iterator[None]:
    """Sleeps afterwards for as long as it took: SQLite does not queue the calls that wait."""
    with transaction.atomic():
        started = time.monotonic()
        yield
    time.sleep(time.monotonic() - started)


class LockReleaser:
    def __init__(self) -> None:
        self._held = self._released_at = 0.0

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Wraps a transaction, and pauses before it if the lock has hardly been free."""
        self._held = max(0, self._held - IDLE_CREDIT * (time.monotonic() - self._released_at))
        if self._held > MAX_HELD_SECONDS:
            time.sleep(PAUSE_SECONDS)
            self._held = 0
        started = time.monotonic()
        yield
        self._released_at = time.monotonic()
        self._held += self._released_at - started
