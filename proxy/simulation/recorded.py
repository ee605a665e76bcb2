"""A recorded call, with all that can be worked out about it under no policy in particular."""

import re
from collections.abc import Iterator

from governance.audit.history import PastRecord
from governance.decide import confirmation
from governance.decide.guards import GUARDS
from governance.detect import Finding
from governance.jsontext import Json, Path

MARKER = re.compile(r"\[(?:REDACTED:([A-Z][A-Z0-9_]*)(?::[a-z]+)?|(TRUNCATED):\d+ \w+)\]")
_ORDER = [*(guard.name for guard in GUARDS), confirmation.NAME]

Markers = frozenset[tuple[Path, str]]
"""Where something is hidden, and its label."""


class Recorded:
    def __init__(self, at: float, past: PastRecord) -> None:
        self.at, self.past = at, past
        self.arguments, self.details = past.arguments, past.call_details
        self.findings = [Finding(**found) for found in past.found]
        hides = MARKER.search(past.args) or MARKER.search(past.tool)
        self.markers: Markers | None = frozenset(_markers(self.arguments, ())) if hides else None
        """None if the record is whole."""

    def got_past(self, guard: str) -> bool:
        """Whether the call met this guard when it was made, and was not stopped there."""
        later = _ORDER[_ORDER.index(guard) + 1 :]
        return self.past.decision == "allowed" or self.past.guard in later

    def refused_by(self, guard: str) -> bool:
        """Also where `monitor` only noted it."""
        noted = any(would["guard"] == guard for would in self.details.would)
        return noted or (self.past.decision, self.past.guard) == ("denied", guard)


def _markers(value: Json, path: Path) -> Iterator[tuple[Path, str]]:
    """A hidden key puts its whole object in doubt."""
    if isinstance(value, str):
        yield from ((path, label or cut) for label, cut in MARKER.findall(value))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _markers(key, path)
            yield from _markers(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _markers(item, (*path, index))
