"""The audit trail: reading it, and checking a tenant's chain."""

from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern
from django.utils.html import format_html

from governance import jsontext
from governance.accounts.roles import Right, records_for, tenants_with
from governance.admin import tags
from governance.admin.filters import RecordFilter
from governance.admin.section import Section, number_in, viewer
from governance.audit import records, verify
from governance.errors import Problem
from governance.jsontext import Json, Object
from governance.models import Record, User


class Records(Section[Record]):
    label = "Audit"
    rights = (Right.AUDIT, Right.OWN_AGENTS)
    filterset_class = RecordFilter
    list_display = ("record", "time", "event", "who", "subject", "result")
    when_empty = "Nothing has been recorded yet."
    list_template = "console/records.html"
    page_template = "console/record.html"

    def visible(self, user: User) -> QuerySet[Record]:
        return records_for(user)

    def listed(self, user: User) -> QuerySet[Record]:
        return self.visible(user).defer("args", "findings", "approval").order_by("-id")

    def paginate(
        self, request: HttpRequest, rows: QuerySet[Record]
    ) -> tuple[Sequence[Record], int | None]:
        """By id, so that new records do not shift the pages and old pages cost no more."""
        if start := number_in(request, "from"):
            rows = rows.filter(id__lte=start)
        found = list(rows[: self.list_per_page + 1])
        shown, rest = found[: self.list_per_page], found[self.list_per_page :]
        return shown, rest[0].id if rest else None

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        audited = tenants_with(viewer(request), Right.AUDIT)
        return super().changelist_view(request, {"audited": audited})

    def describe(self, row: Record, user: User) -> dict[str, Any]:
        record = records.as_dict(row)
        values = {"Arguments": "args", "Findings": "findings", "Details": "details"}
        return {
            "values": [(h, record[name]) for h, name in values.items() if getattr(row, name)],
            "approvers": _take_votes(record["approval"], "approvers"),
            "deniers": _take_votes(record["approval"], "denied_by"),
            "rest_of_approval": record["approval"],
        }

    def get_urls(self) -> list[URLPattern]:
        return [self.route("verify/", self.verify, "verify"), *super().get_urls()]

    def verify(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            return HttpResponseRedirect(self.list_url())
        audited = tenants_with(viewer(request), Right.AUDIT)
        tenant = get_object_or_404(audited, name=request.POST.get("tenant", ""))
        try:
            verified = verify.verify_stored(tenant.name)
        except (verify.Broken, Problem) as fault:
            messages.error(request, f"The chain of {tenant} is broken: {fault}.")
        else:
            messages.success(
                request,
                f"The chain of {tenant} verifies, up to record {verified.seq:,}. This shows "
                "internal consistency; to rule out a rewrite, run “doorward audit verify” with a "
                "checkpoint that was kept elsewhere.",
            )
        return HttpResponseRedirect(self.list_url(tenant=tenant.name))

    def record(self, record: Record) -> str:
        return format_html('<span class="whole">{}</span>', record)

    def time(self, record: Record) -> str:
        return tags.moment(record.ts)

    def who(self, record: Record) -> str:
        return record.actor or record.agent

    def subject(self, record: Record) -> str:
        """What was called, or whom or what a change was made to."""
        try:
            details = jsontext.loads(record.details or "null", records.MAX_DEPTH)
        except jsontext.BadJson:  # a damaged column
            details = None
        named = isinstance(details, dict) and (details.get("name") or details.get("user"))
        return tags.visible(record.tool or record.method or record.agent or named or "")

    def result(self, record: Record) -> str:
        if not record.decision:
            return ""
        outcome = "" if record.outcome == "ok" else tags.badge(record.outcome)
        return format_html(
            "{} {} <small>{}</small>", tags.badge(record.decision), outcome, record.code
        )


def _take_votes(approval: Json, name: str) -> list[Object]:
    """Remove and return one list of votes. A damaged one stays, to be shown as it is."""
    votes = approval.get(name) if isinstance(approval, dict) else None
    if isinstance(votes, list) and all(isinstance(vote, dict) for vote in votes):
        del approval[name]
        return votes
    return []
