"""Checking a tenant's audit chain, and taking a checkpoint of it."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme

from doorward.console.common.section import viewer
from doorward.operations import audit_maintenance
from governance.access.roles import Right, tenants_with
from governance.audit import checkpoints, status

RECORDS = "admin:governance_record_changelist"


def chain(request: HttpRequest) -> HttpResponse:
    """The part of a page that changes while a chain is verified."""
    chain = status.of(_audited(request, request.GET.get("tenant", "")))
    return TemplateResponse(request, "console/parts/chain.html", {"chain": chain})


def verify(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        audit_maintenance.start_verifying(_audited(request, request.POST.get("tenant", "")))
    back = request.POST.get("back", "")
    is_ours = back.startswith(reverse(RECORDS)) and url_has_allowed_host_and_scheme(back, None)
    return HttpResponseRedirect(back if is_ours and back.isprintable() else reverse(RECORDS))


def checkpoint(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return HttpResponseRedirect(reverse(RECORDS))
    signed = checkpoints.take(_audited(request, request.POST.get("tenant", "")))
    saved_as = content_disposition_header(True, f"{signed.tenant}-{signed.seq}.checkpoint")
    headers = {"Content-Disposition": saved_as}
    return HttpResponse(f"{signed.text}\n", "application/json", headers=headers)


def _audited(request: HttpRequest, name: str) -> str:
    return get_object_or_404(tenants_with(viewer(request), Right.AUDIT), name=name).name
