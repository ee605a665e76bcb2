"""An approval as a person sees it: approve or deny."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from governance.accounts.roles import approvals_for
from governance.approvals.lifecycle import Status, record_step
from governance.errors import Conflict, Forbidden, Problem
from governance.models import Approval, User
from governance.policy.schema import ApprovalSpec, PolicySpec
from governance.text import printable

MAX_REASON = 2000


@transaction.atomic
def approve(approval: Approval, *, by: User, reason: str = "") -> None:
    if why := cannot_approve(approval, by):
        raise Forbidden(why)
    use_by = timezone.now() + timedelta(seconds=terms(approval).use_within_seconds)
    _decide(approval, by, reason, status=Status.APPROVED, expires_at=use_by)


@transaction.atomic
def deny(approval: Approval, *, by: User, reason: str = "") -> None:
    """Refuse the call, and identical retries until its window ends. The agent gets the reason."""
    if why := cannot_deny(approval, by):
        raise Forbidden(why)
    _decide(approval, by, reason, status=Status.DENIED)


def terms(approval: Approval) -> ApprovalSpec:
    """The agent's policy as it is now, so that tightening it covers calls already waiting."""
    return PolicySpec.model_validate(approval.agent.policy.spec).approval


def cannot_deny(approval: Approval, user: User) -> str | None:
    if not approvals_for(user).filter(pk=approval.pk).exists():
        return f"{user} is not an approver for {approval.agent}"
    return None


def cannot_approve(approval: Approval, user: User) -> str | None:
    if why := cannot_deny(approval, user):
        return why
    if approval.agent.owner == user.username and not terms(approval).owner_may_approve:
        return f"the policy does not let the owner of {approval.agent} approve its calls"
    return None


def _decide(approval: Approval, by: User, reason: str, **changes: object) -> None:
    reason = reason.replace("\r\n", "\n")  # a browser counts it as one character, and sends two
    if len(reason) > MAX_REASON:
        raise Problem(f"a reason is at most {MAX_REASON} characters")
    undecided = Approval.objects.filter(
        pk=approval.pk, status=Status.PENDING, expires_at__gt=timezone.now()
    )
    won = undecided.update(**changes)
    approval.refresh_from_db()
    if not won:
        raise Conflict(f"this approval is already {approval.current_status}")
    approval.votes.create(
        user=by,
        approves=approval.status == Status.APPROVED,
        reason=printable(reason.strip(), keep="\n"),
    )
    record_step(approval, approval.status, by)
