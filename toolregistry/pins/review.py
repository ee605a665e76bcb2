"""A reviewer's decisions. Each names the hash that was shown, so a swap in between is refused."""

from django.db import transaction

from governance.accounts.roles import Right, require
from governance.approvals.lifecycle import withdraw
from governance.audit.changes import Actor, record_change
from governance.errors import Conflict, Problem
from governance.jsontext import Json
from toolregistry.models import Pin, Version

Status = Pin.Status


@transaction.atomic
def approve_pin(
    pin: Pin, shown_hash: str, *, by: Actor, effect: str = "", vouch: bool = True
) -> None:
    """Serve this version. Without `vouch`, its `readOnlyHint` is not believed."""
    version = _shown(pin, shown_hash, by)
    if version.problem:
        raise Problem(f"{pin} cannot be served: {version.problem}")
    if effect and effect not in Pin.Effect.values:
        raise Problem(f"an effect is {' or '.join(Pin.Effect.values)}")
    # A reviewer's "mutates" outlives the version it was said of; "reads" must be said again.
    keeps_effect = pin.approved == version or pin.effect == Pin.Effect.MUTATES
    pin.effect = effect or (pin.effect if keeps_effect else "")
    pin.approved, pin.approved_by, pin.vouched = version, str(by), vouch
    version.rejected = False
    version.save(update_fields=["rejected"])
    settle(pin, "pin.approved", by, effect="reads" if pin.reads_only else "mutates")


@transaction.atomic
def reject_pin(pin: Pin, shown_hash: str, *, by: Actor) -> None:
    """Withhold this version until someone approves it, or the server offers another."""
    version = _shown(pin, shown_hash, by)
    version.rejected = True
    version.save(update_fields=["rejected"])
    settle(pin, "pin.rejected", by)


def settle(pin: Pin, event: str, by: Actor, **details: Json) -> None:
    """Save and record a change to a pin, and end the approvals that it no longer backs."""
    was_served = pin.status == Status.PINNED
    pin.status = _status(pin)
    pin.save()
    tenant = pin.server.tenant
    details |= {"status": pin.status, "sha256": pin.current and pin.current.hash}
    record_change(tenant, event, by, tool=pin.subject, details=details)
    if was_served and pin.status != Status.PINNED:
        withdraw(tenant.approvals.filter(tool=pin.subject), f"the tool is {pin.status}", by=by)


def _status(pin: Pin) -> Status:
    if pin.current is None:
        return Status.REMOVED
    if pin.current.problem:
        return Status.INVALID
    if pin.current.rejected:
        return Status.REJECTED
    if pin.approved is None:
        return Status.WAITING
    return Status.PINNED if pin.approved == pin.current else Status.CHANGED


def _shown(pin: Pin, shown_hash: str, by: Actor) -> Version:
    require(by, pin.server.tenant, Right.MANAGE)
    pin.refresh_from_db()
    if pin.current is None or pin.current.hash != shown_hash:
        raise Conflict(f"{pin} has changed since it was shown; review it again")
    return pin.current
