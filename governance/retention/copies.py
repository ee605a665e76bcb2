"""Pruning the other rows that hold a call's data: approvals, tasks, intents, marks, sightings.

The credentials of revisions that were replaced as long ago go with them.
"""

from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from governance import jsontext, vault
from governance.approvals import grants
from governance.audit import records
from governance.db import housekeeping
from governance.db.lock_release import short_transaction
from governance.db.locks import lock_tenant
from governance.models import Approval, Intent, Mark, Revision, SealedPart, Sighting, Task, Vote

BATCH = 50
PRUNED = "[PRUNED]"
Status = Approval.Status


def exist(tenant: str, before: datetime) -> bool:
    approvals = _decided(tenant, before)
    return (
        approvals.exclude(_in_force()).exists()
        or approvals.exclude(recorded_args=jsontext.dumps(PRUNED)).exists()
        or _ended_tasks(tenant, before).exists()
        or _sightings(tenant, before).exists()
        or _worded_marks(tenant, before).exists()
        or bool(_intents(tenant, before))
        or _replaced_revisions(tenant, before).exists()
    )


def prune(tenant: str, before: datetime) -> None:
    """Approvals take their votes, grants, tokens and notifications with them."""
    while True:
        with short_transaction():
            lock_tenant(tenant)
            ended = _decided(tenant, before).exclude(_in_force())
            if not (ids := list(ended.values_list("pk", flat=True)[:BATCH])):
                break
            Approval.objects.filter(pk__in=ids).only("pk").delete()
    with transaction.atomic():
        lock_tenant(tenant)
        _empty_approvals(_decided(tenant, before))
        _empty_intents(tenant, before)
        _worded_marks(tenant, before).update(what="")
        _replaced_revisions(tenant, before).update(sealed="")
    housekeeping.delete(_ended_tasks(tenant, before))
    housekeeping.delete(_sightings(tenant, before))


def _decided(tenant: str, before: datetime) -> QuerySet[Approval]:
    """Old approvals, less those whose call may still be approved or run."""
    waiting = Q(status__in=(Status.PENDING, Status.APPROVED), expires_at__gt=timezone.now())
    old = Approval.objects.filter(tenant__name=tenant, created_at__lt=before)
    return old.exclude(waiting).order_by()


def _in_force() -> Q:
    """A denial that still answers retries, a write that is still running, or a live grant."""
    return (
        Q(status=Status.DENIED, is_open=True, expires_at__gt=timezone.now())
        | Q(call_id__in=Intent.objects.values("call_id"))
        | Q(pk__in=grants.live().values("approval"))
    )


def _empty_approvals(approvals: QuerySet[Approval]) -> None:
    Vote.objects.filter(approval__in=approvals).update(reason="")
    SealedPart.objects.filter(approval__in=approvals).delete()
    approvals.exclude(pk__in=grants.live().values("approval")).update(sealed_effects="")
    approvals.update(
        sealed_params=vault.seal({"arguments": PRUNED}),
        recorded_args=jsontext.dumps(PRUNED),
        sealed_origins="",
        sealed_meta="",
        sealed_brief="",
        sealed_preview="",
        sealed_error="",
        reasons=[],
        findings=[],
    )


def _intents(tenant: str, before: datetime) -> dict[str, jsontext.Object]:
    old = Intent.objects.filter(created_at__lt=before).values_list("call_id", "entry")
    entries = {call_id: jsontext.loads(entry, records.MAX_DEPTH) for call_id, entry in old}
    return {id: e for id, e in entries.items() if e["tenant"] == tenant and e["args"] != PRUNED}


def _empty_intents(tenant: str, before: datetime) -> None:
    """They stay, so that a write that a crash cut short still gets its outcome."""
    for call_id, entry in _intents(tenant, before).items():
        for vote in (entry["approval"] or {}).get("approvers", ()):
            vote["reason"] = ""
        for name in ("effects", "excerpts"):
            (entry["details"] or {}).pop(name, None)
        emptied = entry | {"args": PRUNED, "findings": None}
        Intent.objects.filter(call_id=call_id).update(entry=jsontext.dumps(emptied))


def _ended_tasks(tenant: str, before: datetime) -> QuerySet[Task]:
    old = Task.objects.filter(agent__tenant__name=tenant, created_at__lt=before)
    return old.exclude(status__in=Task.LIVE)


def _replaced_revisions(tenant: str, before: datetime) -> QuerySet[Revision]:
    old = Revision.objects.filter(tenant__name=tenant, created_at__lt=before)
    in_force_then = old.order_by("-pk").values("pk")[:1]
    return old.exclude(pk__in=in_force_then).exclude(sealed="")


def _sightings(tenant: str, before: datetime) -> QuerySet[Sighting]:
    return Sighting.objects.filter(agent__tenant__name=tenant, seen_at__lt=before)


def _worded_marks(tenant: str, before: datetime) -> QuerySet[Mark]:
    return Mark.objects.filter(agent__tenant__name=tenant, set_at__lt=before).exclude(what="")
