"""What changed in a pin, and which pins changed alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from governance import jsontext
from governance.jsontext import Object
from toolregistry.models import Pin
from toolregistry.pins.automatic import lock_of
from toolregistry.pins.diffs import ABSENT, Change, differences


class Group(NamedTuple):
    changes: list[Change]
    """Empty for definitions that have nothing to be compared with."""
    pins: list[Pin]


def baseline(pin: Pin) -> Object | None:
    """The definition that was expected: the approved one, or else the lockfile's."""
    if pin.approved:
        return pin.approved.definition
    lock = lock_of(pin.server) if pin.lock == Pin.Lock.DIFFERS else None
    locked = lock.definitions.get((pin.kind, pin.name)) if lock else None
    return locked.body if locked else None


def changes_of(pin: Pin) -> list[Change]:
    if pin.current is None or pin.approved_id == pin.current_id:
        return []
    expected = baseline(pin)
    found = [] if expected is None else differences(expected, pin.current.definition)
    return [part for change in found for part in _by_field(change)]


def grouped(pins: Iterable[Pin]) -> list[Group]:
    """Pins with identical diffs together, the largest group first and those with no diff last."""
    members, diffs = defaultdict[str, list[Pin]](list), {}
    for pin in pins:
        changes = changes_of(pin)
        key = jsontext.digest(
            [
                [c.kind, list(c.path), *(s for s in (c.before, c.after) if s is not ABSENT)]
                for c in changes
            ]
        )
        members[key].append(pin)
        diffs[key] = changes
    groups = [Group(diffs[key], alike) for key, alike in members.items()]
    return sorted(groups, key=lambda group: (not group.changes, -len(group.pins)))


def _by_field(change: Change) -> Iterator[Change]:
    """So that a new annotation reads the same whether or not the tool had others before."""
    if change.kind == "added" and isinstance(change.after, dict) and change.after:
        for key, value in sorted(change.after.items()):
            yield from _by_field(Change((*change.path, key), ABSENT, value))
    else:
        yield change
