"""The queue, the page of one call, and the history of them all."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.urls import URLPattern, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.http import require_safe

from doorward.console.approvals import cards, sent
from doorward.console.common import tags
from doorward.console.common.filters import ApprovalFilter, with_status
from doorward.console.common.section import Section, View, reporting, viewer
from governance.access.roles import Right, approvals_for
from governance.approvals import decisions
from governance.effects.scopes import TOOL
from governance.errors import Problem
from governance.models import Approval, User

Status = Approval.Status

CARDS = 25
WANTS_CARD = "Doorward-Card"
"""The header by which the page's script asks for the card back, in place of a redirect."""


class Approvals(Section[Approval]):
    rights = (Right.DECIDE, Right.OWN_AGENTS)
    filterset_class = ApprovalFilter
    list_display = ("call", "agent", "state", "decided_by", "asked")
    when_empty = "No call has asked for approval yet."
    list_template = "console/approvals/history.html"
    page_template = "console/approvals/page.html"
    is_live = True

    def visible(self, user: User) -> QuerySet[Approval]:
        return cards.without_arguments(approvals_for(user))

    def listed(self, user: User) -> QuerySet[Approval]:
        waiting = Q(status=Status.PENDING, expires_at__gt=timezone.now())
        waiting_first = Case(When(waiting, then=0), default=1)
        return (
            self.visible(user)
            .prefetch_related("votes__user")
            .order_by(waiting_first, "-created_at")
        )

    def page(self, request: HttpRequest, row: Approval) -> HttpResponse:
        card = cards.card(row, viewer(request), whole=True)
        context = {"title": row.tool, "approval": row, "card": card}
        return sent.filled_in(self.render(request, self.page_template, context), [card])

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("history/", require_safe(super().changelist_view), "history"),
            self.route("deny/", self.deny_selected, "deny_selected"),
            self.route("<object_id>/card/", require_safe(self._on_row(self.one_card)), "card"),
            *super().get_urls(),
        ]

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """The queue. Oldest first, so that a new call moves no card that is being read."""
        if request.GET.dict() not in ({}, {"status": Status.PENDING}):
            history = reverse("admin:governance_approval_history")
            return HttpResponseRedirect(f"{history}?{request.GET.urlencode()}")
        user = viewer(request)
        waiting = with_status(self.visible(user), Status.PENDING).order_by("created_at")
        shown = [cards.card(approval, user) for approval in waiting[:CARDS]]
        context = {
            "title": self.label,
            "cards": shown,
            "count": waiting.count(),
            "room": CARDS,
            "max_reason": decisions.MAX_REASON,
        }
        return sent.filled_in(self.render(request, "console/approvals/queue.html", context), shown)

    def one_card(self, request: HttpRequest, approval: Approval, problem: str = "") -> HttpResponse:
        card = cards.card(approval, viewer(request), whole="whole" in request.GET)
        context = {"card": card, "problem": problem}
        response = TemplateResponse(request, "console/approvals/card.html", context)
        return sent.filled_in(response, [card])

    def posts(self) -> dict[str, View]:
        steps = {"approve": _approve, "deny": _deny, "reopen": _reopen}
        return {name: self._deciding(step) for name, step in steps.items()}

    def _deciding(self, decide: Callable[[HttpRequest, Approval], str]) -> View:
        def view(request: HttpRequest, approval: Approval) -> HttpResponse:
            if WANTS_CARD in request.headers:
                try:
                    decide(request, approval)
                except Problem as problem:
                    return self.one_card(request, approval, f"Nothing was changed: {problem}.")
                return self.one_card(request, approval)
            with reporting(request):
                messages.success(request, decide(request, approval))
            if "queue" in request.POST:
                return HttpResponseRedirect(self.list_url())
            return self.back_to(approval)

        return view

    def deny_selected(self, request: HttpRequest) -> HttpResponse:
        """Each is denied on its own, so one that was decided meanwhile stops no other."""
        denied = 0
        for id in request.POST.getlist("selected"):
            if (approval := self.get_object(request, id)) is None:
                messages.error(request, "A selected call was not found.")
                continue
            try:
                _deny(request, approval)
                denied += 1
            except Problem as problem:
                messages.error(request, f"{approval} was left as it is: {problem}.")
        if denied:
            messages.success(request, f"Denied {denied} call{pluralize(denied)}.")
        elif request.method == "POST" and "selected" not in request.POST:
            messages.error(request, "Select the calls to deny first.")
        return HttpResponseRedirect(self.list_url())

    def call(self, approval: Approval) -> str:
        tool, summary = tags.visible(approval.tool), tags.visible(approval.summary)
        return format_html("{}<br><small>{}</small>", tool, summary)

    @admin.display(description="Status")
    def state(self, approval: Approval) -> str:
        return tags.badge(approval.state)

    def decided_by(self, approval: Approval) -> str:
        if approval.released_by_id or approval.by_agent:
            return "a grant" if approval.released_by_id else "the agent itself"
        denied = approval.status == Status.DENIED
        votes = (vote for vote in approval.votes.all() if vote.approves != denied)
        return tags.visible(", ".join(str(vote.user) for vote in votes))

    def asked(self, approval: Approval) -> str:
        return tags.moment(approval.created_at)


def _approve(request: HttpRequest, approval: Approval) -> str:
    try:
        seconds = forms.IntegerField().clean(request.POST.get("grant_seconds", 0))
    except forms.ValidationError:
        raise Problem("a grant is a whole number of seconds") from None
    reason = request.POST.get("reason", "")
    scope = request.POST.get("scope", TOOL) if seconds else TOOL
    decisions.approve(
        approval, by=viewer(request), reason=reason, grant_seconds=seconds, scope=scope
    )
    if approval.status == Status.PENDING:
        return "Your approval is counted. The call waits for someone else's too."
    if hasattr(approval, "grant"):
        return "Approved, with a grant for the calls that follow."
    return "Approved. The call may run once."


def _deny(request: HttpRequest, approval: Approval) -> str:
    decisions.deny(approval, by=viewer(request), reason=request.POST.get("reason", ""))
    return "Denied. The call will not run."


def _reopen(request: HttpRequest, approval: Approval) -> str:
    decisions.reopen(approval, by=viewer(request))
    return "Your denial is taken back. The call waits again."
