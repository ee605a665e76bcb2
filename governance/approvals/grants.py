"""Grants: temporary permission for one agent to use one tool without an approval for each call."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance.access import separation
from governance.access.roles import approvals_for
from governance.approvals.evidence import evidence
from governance.audit import records
from governance.audit.changes import Actor, record
from governance.errors import Conflict, Forbidden
from governance.jsontext import Json, Object
from governance.models import Approval, Grant, User
from governance.policy.schema import ApprovalSpec


def live() -> QuerySet[Grant]:
    return Grant.objects.filter(ended_at=None, expires_at__gt=timezone.now())


def grants_for(user: User) -> QuerySet[Grant]:
    return Grant.objects.filter(approval__in=approvals_for(user))


def give(approval: Approval, seconds: int, *, by: User) -> None:
    expires_at = timezone.now() + timedelta(seconds=seconds)
    _record(Grant.objects.create(approval=approval, expires_at=expires_at), "given", by)


def covering(agent_id: int, tool: str, pin: str, terms: ApprovalSpec) -> Object | None:
    """The evidence of a grant for this call, if one meets the policy as it is now."""
    recent = live().filter(
        created_at__gt=timezone.now() - timedelta(seconds=terms.max_grant_seconds)
    )
    # Filtered in Python: live grants are few, but with a filter on the agent SQLite would scan all
    # of its past approvals.
    subjects = recent.values_list("pk", "approval__agent", "approval__tool", "approval__pin")
    if not (ids := [id for id, *subject in subjects if subject == [agent_id, tool, pin]]):
        return None
    grants = recent.filter(pk__in=ids)
    for grant in grants.select_related("approval__agent").defer("approval__sealed_params"):
        if _givers_suffice(grant, terms):
            return _evidence(grant)
    return None


def _givers_suffice(grant: Grant, terms: ApprovalSpec) -> bool:
    givers = list(User.objects.filter(votes__approval=grant.approval_id))
    if not all(approvals_for(user).filter(pk=grant.approval_id).exists() for user in givers):
        return False
    if not terms.owner_may_approve:
        givers = [u for u in givers if not separation.may_be_owner(u, grant.approval.agent)]
    return len(separation.one_each(givers)) >= terms.approvers


@transaction.atomic
def revoke(grant: Grant, *, by: User) -> None:
    if not grants_for(by).filter(pk=grant.pk).exists():
        raise Forbidden(f"{by} is not an approver for {grant.approval.agent}")
    if not end(Grant.objects.filter(pk=grant.pk), "it was revoked", by=by):
        raise Conflict("this grant has already ended")
    grant.refresh_from_db()


@transaction.atomic
def end(grants: QuerySet[Grant], why: str, *, by: Actor) -> int:
    ended = 0
    for grant in live() & grants:
        if live().filter(pk=grant.pk).update(ended_at=timezone.now(), ended_because=why):
            _record(grant, "ended", by, reason=why)
            ended += 1
    return ended


def _evidence(grant: Grant) -> Object:
    """Without the `id` of the approval that it came from, which a later call does not use."""
    return {
        "grant": str(grant.id),
        "until": records.timestamp(grant.expires_at),
        "approvers": evidence(grant.approval)["approvers"],
    }


def _record(grant: Grant, step: str, by: Actor, **details: Json) -> None:
    approval = grant.approval
    record(
        approval.tenant,
        f"grant.{step}",
        by,
        agent=approval.agent.name,
        tool=approval.tool,
        approval=_evidence(grant),
        details=details or None,
    )
