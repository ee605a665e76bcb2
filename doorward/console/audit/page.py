"""The audit pages, with what spans the apps: each guard's verdict, and checking a chain."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import URLPattern
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django.views.decorators.http import require_safe

from doorward.console.audit.trail import Trail
from doorward.console.common.section import viewer
from doorward.operations import audit_maintenance
from governance.access.roles import Right, tenants_with
from governance.audit import checkpoints, status
from governance.jsontext import Object
from governance.models import Record, User

WORDS = {
    "pass": ("passed", "good"),
    "rewrite": ("rewrote the request", "good"),
    "waive": ("waived by a rule", "good"),
    "ask": ("asked for approval", "wait"),
    "would ask": ("would ask", "wait"),
    "would deny": ("would refuse", "wait"),
    "deny": ("refused", "bad"),
}


class Verdict(NamedTuple):
    guard: str
    word: str
    tone: str


class Records(Trail):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("chain/", require_safe(self.chain), "chain"),
            self.route("verify/", self.verify, "verify"),
            self.route("checkpoint/", self.checkpoint, "checkpoint"),
            *super().get_urls(),
        ]

    def describe(self, row: Record, user: User) -> dict[str, Any]:
        context = super().describe(row, user)
        return context | {"verdicts": verdicts(context["ending"])}

    def chain(self, request: HttpRequest) -> HttpResponse:
        """The part of a page that changes while a chain is verified."""
        chain = status.of(_audited(request, request.GET.get("tenant", "")))
        return TemplateResponse(request, "console/parts/chain.html", {"chain": chain})

    def verify(self, request: HttpRequest) -> HttpResponse:
        if request.method == "POST":
            audit_maintenance.start_verifying(_audited(request, request.POST.get("tenant", "")))
        back = request.POST.get("back", "")
        is_ours = back.startswith(self.list_url()) and url_has_allowed_host_and_scheme(back, None)
        return HttpResponseRedirect(back if is_ours and back.isprintable() else self.list_url())

    def checkpoint(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            return HttpResponseRedirect(self.list_url())
        signed = checkpoints.take(_audited(request, request.POST.get("tenant", "")))
        saved_as = content_disposition_header(True, f"{signed.tenant}-{signed.seq}.checkpoint")
        headers = {"Content-Disposition": saved_as}
        return HttpResponse(f"{signed.text}\n", "application/json", headers=headers)


def _audited(request: HttpRequest, name: str) -> str:
    return get_object_or_404(tenants_with(viewer(request), Right.AUDIT), name=name).name


def verdicts(record: Object) -> list[Verdict]:
    """Those that the record holds, which an older or a damaged one may not."""
    stored = record["details"].get("verdicts") if isinstance(record["details"], dict) else None
    return [
        Verdict(guard, *WORDS.get(str(word), (str(word), "quiet")))
        for guard, word in (stored.items() if isinstance(stored, dict) else ())
    ]
