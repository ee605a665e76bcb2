"""A reviewer's decisions. Each names the hash that was shown, so a swap in between is refused."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from django.db import transaction

from governance.access.roles import Right, require
from governance.audit.changes import Actor
from governance.db.locks import lock_tenant
from governance.errors import Conflict, Problem
from governance.policy.effects import EffectsSpec
from toolregistry.models import Pin, Server
from toolregistry.pins.findings import Waivers
from toolregistry.pins.transitions import (
    AS_KNOWN,
    CHANGING,
    PINS_PER_TRANSACTION,
    Changes,
    change_pins,
)

LOCKED_OUT = {
    Pin.Lock.DIFFERS.value: "it differs from the lockfile",
    Pin.Lock.ABSENT.value: "it is not in the lockfile",
}


class Shown(NamedTuple):
    """A pin as its reviewer saw it, and what they say that it does."""

    pin: Pin
    hash: str
    effect: str | EffectsSpec = ""


def objections(pin: Pin, waivers: Waivers) -> list[str]:
    """Why the offered version is pinned only by a person who acknowledges them."""
    found = [LOCKED_OUT[pin.lock]] if pin.locked_out else []
    if pin.lock_is_stale:
        found.append("it has yet to be compared with a new lockfile")
    if not waivers.cover(pin):
        found.append("it has a critical finding that no policy waives")
    return found


def approve_pin(
    pin: Pin,
    shown_hash: str,
    *,
    by: Actor,
    effect: str | EffectsSpec = "",
    shown_profile: str | None = None,
    vouch: bool = True,
    acknowledged: bool = False,
) -> None:
    """Serve this version. Without `vouch`, neither its hints nor a profile can loosen it."""
    approve_all(
        pin.server,
        [Shown(pin, shown_hash, effect)],
        by=by,
        shown_profile=shown_profile,
        vouch=vouch,
        acknowledged=acknowledged,
    )


def approve_all(
    server: Server,
    shown: Sequence[Shown],
    *,
    by: Actor,
    shown_profile: str | None = None,
    vouch: bool = True,
    acknowledged: bool = False,
) -> None:
    """All of them, or none. Each `Pin` is left as it is stored."""

    def plan(changes: Changes) -> list[Pin]:
        pins, waivers = _as_shown(server, shown, by), Waivers(server.tenant)
        for pin, (_, _, effect) in zip(pins, shown, strict=True):
            _check(pin, effect, shown_profile)
            only_sets_effect = pin.status == Pin.Status.PINNED and pin.vouched
            if not (acknowledged or only_sets_effect) and (against := objections(pin, waivers)):
                raise Problem(f"{pin} needs your acknowledgement, because {' and '.join(against)}")
            changes.accept(pin, Pin.Basis.REVIEW, vouch=vouch, effect=effect)
        return pins

    _update(shown, change_pins(server.tenant, by, plan, Right.MANAGE))


def approve_unchanged(server: Server, pins: Sequence[Pin], *, by: Actor) -> list[Pin]:
    """Any number, in short transactions. Returns those that have changed since they were read."""
    approve = partial(approve_all, server, by=by, shown_profile=server.profile)
    shown, changed = [Shown(pin, pin.current.hash) for pin in pins if pin.current], []
    for start in range(0, len(shown), PINS_PER_TRANSACTION):
        try:
            approve(batch := shown[start : start + PINS_PER_TRANSACTION])
        except Conflict:
            for one in batch:
                try:
                    approve([one])
                except Conflict:
                    changed.append(one.pin)
    return changed


def reject_pin(pin: Pin, shown_hash: str, *, by: Actor) -> None:
    """Withhold this version until someone approves it, or the server offers another."""
    reject_all(pin.server, [Shown(pin, shown_hash)], by=by)


def reject_all(server: Server, shown: Sequence[Shown], *, by: Actor) -> None:
    def plan(changes: Changes) -> list[Pin]:
        for pin in (pins := _as_shown(server, shown, by)):
            changes.reject(pin)
        return pins

    _update(shown, change_pins(server.tenant, by, plan, Right.MANAGE))


@transaction.atomic
def retire_pin(pin: Pin, *, by: Actor) -> None:
    """Stop expecting what the server no longer offers. If it comes back, it waits for review."""
    lock_tenant((tenant := pin.server.tenant).name)
    require(by, tenant, Right.MANAGE)
    pin.refresh_from_db()
    if pin.current is not None:
        raise Conflict(f"the server offers {pin}; reject it instead")
    if pin.approved is None:
        raise Conflict(f"{pin} has no approved version to retire")
    retired, changes = pin.approved.hash, Changes(tenant, by)
    pin.approved, pin.approved_by, pin.vouched = None, "", False
    changes.note(pin, "pin.retired", retired=retired)
    changes.write()


def _as_shown(server: Server, shown: Sequence[Shown], by: Actor) -> list[Pin]:
    """The pins and their server as they are now, if each still offers what was shown."""
    require(by, server.tenant, Right.MANAGE)
    fresh = Server.objects.filter(pk=server.pk).defer("lock").first()
    ids = [each.pin.pk for each in shown]
    stored = fresh.pins.select_related("current").in_bulk(ids) if fresh else {}
    for was, hash, _ in shown:
        if not ((pin := stored.get(was.pk)) and pin.current and pin.current.hash == hash):
            raise Conflict(f"{was} has changed since it was shown; review it again")
    return [stored[id] for id in ids]


def _check(pin: Pin, effect: str | EffectsSpec, shown_profile: str | None) -> None:
    assert pin.current
    if pin.current.problem:
        raise Problem(f"{pin} cannot be served: {pin.current.problem}")
    if shown_profile not in (None, pin.server.profile):
        raise Conflict(
            f"the profile of {pin.server} has changed since it was shown; review it again"
        )
    if isinstance(effect, str) and effect not in ("", AS_KNOWN, *Pin.Effect.values):
        raise Problem(f"an effect is {' or '.join(Pin.Effect.values)}")


def _update(shown: Sequence[Shown], stored: list[Pin]) -> None:
    for (pin, _, _), now in zip(shown, stored, strict=True):
        for field in CHANGING:
            setattr(pin, field, getattr(now, field))
