"""A recorded call, with all that can be worked out about it under no policy in particular."""

import re
from collections.abc import Iterator

from governance.audit.history import PastRecord
from governance.jsontext import Json, Path
from proxy import guards

MARKER = re.compile(r"\[(?:REDACTED:([A-Z][A-Z0-9_]*)(?::[a-z]+)?|(TRUNCATED):\d+ \w+)\]")
_LATER = {g.name: {h.name for h in guards.GUARDS[n + 1 :]} for n, g in enumerate(guards.GUARDS)}

Markers = frozenset[tuple[Path, str]]
"""Where something is hidden, and its label."""


class Occasion:
    """The worlds that are compared share it, so the second need not repeat the first's work."""

    __slots__ = (
        "arguments",
        "at",
        "markers",
        "notes",
        "past",
        "tokens",
        "unremarkable",
        "was_clean",
    )

    def __init__(self, at: float, past: PastRecord) -> None:
        self.at, self.past, self.arguments, self.notes = at, past, past.arguments, past.notes
        hides = MARKER.search(past.args) or MARKER.search(past.tool)
        self.markers: Markers | None = frozenset(_markers(self.arguments, ())) if hides else None
        """None if the record is whole."""
        remarked = past.findings or "would" in self.notes
        self.was_clean = not remarked and got_past(past, "inspection")
        """Whether its arguments were checked when it was made, with nothing to remark."""
        self.unremarkable = False
        """Set once they are checked again, with nothing to remark."""
        self.tokens = 0
        """Of its arguments, once a budget has counted them."""


def got_past(past: PastRecord, guard: str) -> bool:
    """Whether the call met this guard when it was made, and was not stopped there."""
    return past.decision == "allowed" or past.guard in _LATER[guard]


def _markers(value: Json, path: Path) -> Iterator[tuple[Path, str]]:
    """A hidden key puts its whole object in doubt."""
    if isinstance(value, str):
        yield from ((path, label or cut) for label, cut in MARKER.findall(value))
    elif isinstance(value, dict):
        for key, item in value.items():
            if "[" in key:
                yield from _markers(key, path)
            if not isinstance(item, str) or "[" in item:
                yield from _markers(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _markers(item, (*path, index))
