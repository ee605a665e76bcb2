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
from proxy.guards import GUARDS


class Verdict(NamedTuple):
    guard: str
    word: str
    tone: str
    code: str = ""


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
    """A record names the guard that refused. Those before it passed, and those after never ran."""
    names = [guard.name for guard in GUARDS]
    ran = record["decision"] == "allowed"
    if not ran and record["guard"] not in names:
        return []
    reached = names if ran else names[: names.index(record["guard"]) + 1]
    would = _would(record["details"])

    def verdict(name: str) -> Verdict:
        if name not in reached:
            return Verdict(name, "not reached", "quiet")
        if name == record["guard"]:
            return Verdict(name, "withheld the answer" if ran else "refused", "bad", record["code"])
        if name in would:
            return Verdict(name, "would refuse", "wait", would[name])
        if name == "confirmation" and record["approval"]:
            by_rule = isinstance(record["approval"], dict) and "rule" in record["approval"]
            return Verdict(name, "waived by a rule" if by_rule else "approved", "good")
        return Verdict(name, "passed", "good")

    return [verdict(name) for name in names]


def _would(details: Any) -> dict[str, str]:
    try:
        return {noted["guard"]: noted["code"] for noted in details["would"]}
    except (KeyError, TypeError):  # none, or a damaged column
        return {}
