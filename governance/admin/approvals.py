"""The queue, and the page where a person decides one call."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from governance.accounts.roles import Right, approvals_for
from governance.admin import tags
from governance.admin.filters import ApprovalFilter
from governance.admin.section import Section, View, reporting, viewer
from governance.approvals import decisions
from governance.models import Approval, User

Status = Approval.Status


class Approvals(Section[Approval]):
    rights = (Right.DECIDE, Right.OWN_AGENTS)
    filterset_class = ApprovalFilter
    list_display = ("call", "agent", "state", "asked", "time_left")
    when_empty = "No call has asked for approval yet."
    page_template = "console/approval.html"

    def visible(self, user: User) -> QuerySet[Approval]:
        return approvals_for(user).select_related("tenant", "agent__tenant")

    def listed(self, user: User) -> QuerySet[Approval]:
        waiting = Q(status=Status.PENDING, expires_at__gt=timezone.now())
        waiting_first = Case(When(waiting, then=0), default=1)
        return self.visible(user).defer("sealed_params").order_by(waiting_first, "-created_at")

    def describe(self, row: Approval, user: User) -> dict[str, Any]:
        others = row.params
        return {
            "title": row.tool,
            "status": row.current_status,
            "has_arguments": "arguments" in others,
            "arguments": others.pop("arguments", None),
            "others": others,
            "votes": row.votes.select_related("user"),
            "cannot_approve": decisions.cannot_approve(row, user),
            "max_reason": decisions.MAX_REASON,
        }

    def posts(self) -> dict[str, View]:
        return {"approve": self.approve, "deny": self.deny}

    def approve(self, request: HttpRequest, approval: Approval) -> HttpResponse:
        with reporting(request):
            decisions.approve(approval, by=viewer(request), reason=request.POST.get("reason", ""))
            messages.success(request, "Approved. The call may run once.")
        return self.back_to(approval)

    def deny(self, request: HttpRequest, approval: Approval) -> HttpResponse:
        with reporting(request):
            decisions.deny(approval, by=viewer(request), reason=request.POST.get("reason", ""))
            messages.success(request, "Denied. The call will not run.")
        return self.back_to(approval)

    @admin.display(description="Tool")
    def call(self, approval: Approval) -> str:
        return tags.visible(approval.tool)

    @admin.display(description="Status")
    def state(self, approval: Approval) -> str:
        return tags.badge(approval.current_status)

    def asked(self, approval: Approval) -> str:
        return tags.moment(approval.created_at)

    def time_left(self, approval: Approval) -> str:
        live = approval.current_status in (Status.PENDING, Status.APPROVED)
        return tags.time_left(approval.expires_at) if live else ""
