"""Which marks a call meets, whether they are kept in the database or in memory.

A `session` of "" means the whole agent. Such a call meets every mark, and leaves its own for all.
"""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import NamedTuple

IDLE = timedelta(minutes=30)


class Held(NamedTuple):
    session: str
    label: str
    source: str


def sessions_met(session: str) -> tuple[str, ...]:
    """Whose marks a call in this session meets. None are named if it meets all."""
    return ("", session) if session else ()


def sources(newest_first: Iterable[Held]) -> dict[str, str]:
    """Each label with the source that first left it."""
    return {mark.label: mark.source for mark in newest_first}


class InMemory:
    """One agent's marks, on whatever clock the caller keeps."""

    def __init__(self) -> None:
        self._lapses: dict[Held, float] = {}

    def keep_alive(self, session: str, now: float) -> dict[str, str]:
        self._lapses = {mark: lapses for mark, lapses in self._lapses.items() if lapses > now}
        only = sessions_met(session)
        met = [mark for mark in reversed(self._lapses) if not only or mark.session in only]
        self._lapses |= dict.fromkeys(met, now + IDLE.total_seconds())
        return sources(met)

    def leave(self, session: str, now: float, left: Mapping[str, str]) -> None:
        held = {mark.label for mark in self._lapses if mark.session == session}
        for label in left.keys() - held:
            self._lapses[Held(session, label, left[label])] = now + IDLE.total_seconds()
