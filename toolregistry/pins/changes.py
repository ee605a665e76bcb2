"""What changed in a pin, and which pins changed alike."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from governance import jsontext
from governance.jsontext import Object
from toolregistry.models import Pin
from toolregistry.pins.automatic import lock_of
from toolregistry.pins.diffs import Change, differences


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
    return [] if expected is None else differences(expected, pin.current.definition)


def grouped(pins: Iterable[Pin]) -> list[Group]:
    """Pins with identical diffs together, the largest group first and those with no diff last."""
    members, diffs = defaultdict[str, list[Pin]](list), {}
    for pin in pins:
        changes = changes_of(pin)
        key = jsontext.digest([[c.path, c.kind, c.spans] for c in changes])
        members[key].append(pin)
        diffs[key] = changes
    groups = [Group(diffs[key], alike) for key, alike in members.items()]
    return sorted(groups, key=lambda group: (not group.changes, -len(group.pins)))
