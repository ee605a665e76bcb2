"""Pinning with no person present: by a server's lockfile, or on first use."""

from collections import Counter

from django.db.models import Prefetch, Q, QuerySet

from toolregistry.models import Pin, Server, Version
from toolregistry.pins import lockfile
from toolregistry.pins.findings import Waivers, published
from toolregistry.pins.lockfile import Lockfile
from toolregistry.pins.transitions import Changes

WAITING = (Pin.Status.WAITING, Pin.Status.CHANGED)


def lock_of(server: Server) -> Lockfile | None:
    return lockfile.from_text(server.lock) if server.lock else None


class AutoPinner:
    """Use one for each `Changes`, since it caches the lockfile and the tenant's exceptions."""

    def __init__(self, server: Server, changes: Changes) -> None:
        self._server, self._changes = server, changes
        self._lock = lock_of(server)
        self._waivers = Waivers(server.tenant)

    def lock_status(self, pin: Pin, version: Version | None) -> str:
        """What the lockfile says of a version: a `Pin.Lock`, or nothing."""
        if not (version and self._lock and self._lock.lists_kind(pin.kind)):
            return ""
        if (pinned := self._lock.pins.get((pin.kind, pin.name))) is None:
            return Pin.Lock.ABSENT
        if self._lock.vouches:
            matches = pinned == version.hash
        else:
            matches = self._lock.covers(published(pin, version))
        return Pin.Lock.MATCHES if matches else Pin.Lock.DIFFERS

    def pin_if_allowed(self, pin: Pin) -> None:
        """Pin the offered version if the lockfile or pinning on first use approves it."""
        if pin.lock_is_stale or not (pin.unreviewed and self._waivers.cover(pin)):
            return
        if self._lock and pin.lock == Pin.Lock.MATCHES:
            # mcp-warden's hash covers only some fields. If the approved version matches it too,
            # another field changed, and a person must review that.
            if self._lock.vouches or self.lock_status(pin, pin.approved) != Pin.Lock.MATCHES:
                self._changes.accept(pin, Pin.Basis.LOCKFILE, vouch=self._lock.vouches)
        elif self._is_first_use(pin):
            self._changes.accept(pin, Pin.Basis.FIRST_USE, vouch=False)

    def due(self) -> QuerySet[Pin]:
        """The pins that a change of settings or findings may move."""
        automatic = self._lock or self._server.pins_on_first_use
        return self._server.pins.filter(
            Q(lock_is_stale=True) | Q(status__in=WAITING if automatic else ())
        )

    def uncovered(self) -> QuerySet[Pin]:
        """The approved pins that a new lockfile may take something from."""
        approved = self._server.pins.filter(lock_is_stale=True).exclude(approved=None)
        if self._lock is None:
            return approved.none()
        if not self._lock.vouches:  # Its hashes are of another kind than those stored.
            return approved
        rows, listed = approved.values_list("pk", "kind", "name", "approved__hash"), self._lock.pins
        return approved.filter(pk__in=[pk for pk, k, n, hash in rows if listed.get((k, n)) != hash])

    def reevaluate(self, pins: QuerySet[Pin], *, new_lock: bool = False) -> Counter[str]:
        """Counts those that moved, by new status. With `new_lock`, all count as stale."""
        pins = pins.select_related("current", "approved")
        if self._server.pins_on_first_use:
            decisions = Version.objects.only("pin", "decided_at")
            pins = pins.prefetch_related(Prefetch("versions", decisions))
        moved = Counter[str]()
        for pin in pins:
            before = pin.status
            if new_lock or pin.lock_is_stale:
                self._relock(pin)
            self.pin_if_allowed(pin)
            if pin.status != before:
                moved[pin.status] += 1
        return moved

    def _relock(self, pin: Pin) -> None:
        before = pin.lock, pin.approved_id, pin.vouched
        pin.lock, pin.lock_is_stale = self.lock_status(pin, pin.current), False
        self._changes.save(pin)
        if self.lock_status(pin, pin.approved) in (Pin.Lock.DIFFERS, Pin.Lock.ABSENT):
            pin.approved, pin.approved_by, pin.vouched = None, "", False
        elif self._lock and not self._lock.vouches and pin.basis == Pin.Basis.LOCKFILE:
            pin.vouched = False
        if (pin.lock, pin.approved_id, pin.vouched) != before:
            self._changes.note(pin, "pin.relocked")

    def _is_first_use(self, pin: Pin) -> bool:
        """Versions outlive a removal, so a tool that comes back changed is not new."""
        new = pin.status == Pin.Status.WAITING and not pin.lock
        if not (self._server.pins_on_first_use and new):
            return False
        # One that was decided before and is waiting again had its pin retired.
        decisions = [version.decided_at for version in pin.versions.all()] if pin.pk else []
        return decisions == ([None] if pin.current_id else [])
