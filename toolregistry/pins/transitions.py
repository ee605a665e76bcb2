"""Changing pins' statuses: worked out in memory, and then written and recorded in bulk."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from django.utils import timezone

from governance.access.roles import Right, require
from governance.approvals.lifecycle import withdraw
from governance.audit import chain, records
from governance.audit.changes import Actor, announce_change, generation_of
from governance.db.lock_release import short_transaction
from governance.db.locks import lock_tenant
from governance.detect import Finding, sanitize
from governance.jsontext import Json, Object
from governance.models import Tenant
from governance.policy.effects import EffectsSpec
from toolregistry.models import Pin, Version
from toolregistry.pins.findings import findings_of

Status = Pin.Status

AS_KNOWN = "known"
"""As an effect, it withdraws the reviewer's word. A blank one leaves that as it stands."""
PINS_PER_TRANSACTION = 20
PLANS_WITHOUT_LOCK = 2

CHANGING = (
    *("status", "current", "approved", "approved_by", "basis", "lock", "lock_is_stale"),
    *("vouched", "effect", "effects", "profile"),
)

T = TypeVar("T")


def change_pins(
    tenant: Tenant, by: Actor, plan: Callable[["Changes"], T], needs: Right | None = None
) -> T:
    """Run `plan` before the transaction, and write what it noted. It must read afresh all it uses.

    If the tenant's configuration has changed meanwhile, it runs again, at last under the lock.
    """
    for _ in range(PLANS_WITHOUT_LOCK):
        seen = generation_of(tenant)
        result = plan(changes := Changes(tenant, by))
        if generation_of(tenant) == seen:
            if changes.is_empty and not needs:
                return result
            break
    with short_transaction():
        lock_tenant(tenant.name)
        if needs:  # Losing a role is no change of configuration.
            require(by, tenant, needs)
        if generation_of(tenant) != seen:
            result = plan(changes := Changes(tenant, by))
        changes.write()
    return result


class Changes:
    """What one actor does to one tenant's pins. A pin or its offered version may be unsaved."""

    def __init__(self, tenant: Tenant, by: Actor) -> None:
        self._tenant, self._by, self._now = tenant, by, timezone.now()
        self._pins: dict[int, Pin] = {}
        self._decided: list[Version] = []
        self._entries: list[Object] = []
        self._no_longer_served = defaultdict[str, list[str]](list)

    @property
    def is_empty(self) -> bool:
        return not self._pins

    def save(self, pin: Pin) -> None:
        """A change that needs no record."""
        self._pins[id(pin)] = pin

    def note(self, pin: Pin, event: str, also: Iterable[Finding] = (), **details: Json) -> None:
        """A change to a pin, which ends the approvals that it no longer backs."""
        was_served = pin.status == Status.PINNED
        pin.status = _status(pin)
        self.save(pin)
        details |= {"status": pin.status, "sha256": pin.current and pin.current.hash}
        if pin.lock:
            details["lockfile"] = pin.lock
        findings = [finding._asdict() for finding in (*findings_of(pin), *also)]
        said = {"tool": sanitize(pin.subject), "findings": findings, "details": details}
        self._entries.append(records.entry(self._tenant.name, event, actor=str(self._by), **said))
        if was_served and pin.status != Status.PINNED:
            self._no_longer_served[pin.status].append(pin.subject)

    def accept(
        self, pin: Pin, basis: Pin.Basis, *, vouch: bool, effect: str | EffectsSpec = ""
    ) -> None:
        """Serve the offered version. Without `vouch`, no hint or profile can loosen it."""
        assert pin.current
        review = pin.review_if_approved()
        if isinstance(effect, EffectsSpec):
            review = review._replace(effect="", effects=effect.as_written())
        elif effect:
            review = review._replace(effect="" if effect == AS_KNOWN else effect, effects=None)
        if not vouch:
            review = review._replace(vouched=False, profile="")
        pin.vouched, pin.effect, pin.effects, pin.profile = review
        pin.approved, pin.basis = pin.current, basis
        pin.approved_by = str(self._by if basis == Pin.Basis.REVIEW else basis)
        self._decide(pin.current, pin.approved_by, rejected=False)

        details: Object = {"basis": basis, "effect": Pin.Effect.READS}
        if pin.kind == Pin.Kind.TOOL:
            tool = pin.tool_under(pin.current, review)
            details["effect"] = Pin.Effect.READS if tool.reads_only else Pin.Effect.MUTATES
            if tool.declared:
                details |= {"effects": sanitize(tool.declared.as_written()), "source": tool.source}
        self.note(pin, "pin.approved", **details)

    def reject(self, pin: Pin) -> None:
        assert pin.current
        self._decide(pin.current, str(self._by), rejected=True)
        self.note(pin, "pin.rejected")

    def write(self) -> None:
        """In a transaction that has the tenant's lock."""
        if not (pins := list(self._pins.values())):
            return
        self._write_decisions()
        _insert_new(pins)
        # An upsert, since `bulk_update` builds a CASE for each column and is many times slower.
        Pin.objects.bulk_create(
            pins, update_conflicts=True, unique_fields=["id"], update_fields=CHANGING
        )
        chain.append(self._entries)
        announce_change(self._tenant)
        for status, subjects in self._no_longer_served.items():
            ended = self._tenant.approvals.filter(tool__in=subjects)
            withdraw(ended, f"the tool is {status}", by=self._by)

    def _decide(self, version: Version, who: str, rejected: bool) -> None:
        version.rejected, version.decided_by, version.decided_at = rejected, who, self._now
        self._decided.append(version)

    def _write_decisions(self) -> None:
        alike = defaultdict[tuple[bool, str], list[int]](list)
        for version in self._decided:
            if version.pk:
                alike[version.rejected, version.decided_by].append(version.pk)
        for (rejected, who), ids in alike.items():
            Version.objects.filter(pk__in=ids).update(
                rejected=rejected, decided_by=who, decided_at=self._now
            )


def _insert_new(pins: list[Pin]) -> None:
    """A pin and its version refer to each other, so a new pin goes in without one."""
    new = [pin for pin in pins if pin.pk is None]
    bare = [Pin(server=p.server, kind=p.kind, name=p.name, position=p.position) for p in new]
    for pin, inserted in zip(new, Pin.objects.bulk_create(bare), strict=True):
        pin.pk = inserted.pk
    offered = [pin.current for pin in pins if pin.current_id is None]
    Version.objects.bulk_create(filter(None, offered))


def _status(pin: Pin) -> Status:
    if pin.current is None:
        return Status.REMOVED
    if pin.current.problem:
        return Status.INVALID
    if pin.current.rejected:
        return Status.REJECTED
    if pin.offer_is_approved:
        return Status.PINNED
    return Status.CHANGED if pin.approved_id or pin.lock == Pin.Lock.DIFFERS else Status.WAITING
