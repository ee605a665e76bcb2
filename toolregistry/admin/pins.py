"""Definitions as servers publish them, and the page where a person reviews one."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django_filters import CharFilter, ChoiceFilter, FilterSet

from governance.accounts.roles import Right, may, tenants_with
from governance.admin import tags
from governance.admin.section import Section, View, reporting, viewer
from governance.models import User
from toolregistry.models import Pin
from toolregistry.pins import review

Status = Pin.Status


class PinFilter(FilterSet):  # type: ignore[misc]
    status = ChoiceFilter(label="Status", choices=Status.choices, empty_label="Any")
    tenant = CharFilter("server__tenant__name", label="Tenant")
    server = CharFilter("server__name", label="Server")
    name = CharFilter(lookup_expr="icontains", label="Name contains")


class Pins(Section[Pin]):
    rights = (Right.VIEW_TOOLS,)
    filterset_class = PinFilter
    list_display = ("tool", "tenant", "state", "does", "pinned_by")
    when_empty = "No server has been read yet. “doorward sync” reads them now."
    page_template = "console/pin.html"

    def visible(self, user: User) -> QuerySet[Pin]:
        pins = Pin.objects.filter(server__tenant__in=tenants_with(user, *self.rights))
        return pins.select_related("server__tenant", "approved").defer("server__sealed")

    def listed(self, user: User) -> QuerySet[Pin]:
        review_first = Case(
            When(status=Status.CHANGED, then=0), When(status=Status.WAITING, then=1), default=2
        )
        pins = self.visible(user).defer("approved__text")
        return pins.order_by(review_first, "server", "position", "id")

    def describe(self, row: Pin, user: User) -> dict[str, Any]:
        # A tool that a reviewer said mutates is not offered as read-only on the server's word.
        claims = row.current and row.current.claims_read_only and row.effect != Pin.Effect.MUTATES
        return {
            "reviews": may(user, row.server.tenant, Right.MANAGE),
            "does": self.does(row),
            "proposed": self.does(row) or (Pin.Effect.READS if claims else Pin.Effect.MUTATES),
        }

    def posts(self) -> dict[str, View]:
        return {"approve": self.approve, "reject": self.reject}

    def approve(self, request: HttpRequest, pin: Pin) -> HttpResponse:
        shown, effect = request.POST.get("hash", ""), request.POST.get("effect", "")
        with reporting(request):
            review.approve_pin(pin, shown, by=viewer(request), effect=effect)
            messages.success(request, "Pinned. Agents whose policy allows it can now use it.")
        return self.back_to(pin)

    def reject(self, request: HttpRequest, pin: Pin) -> HttpResponse:
        with reporting(request):
            review.reject_pin(pin, request.POST.get("hash", ""), by=viewer(request))
            messages.success(request, "Rejected. No agent can see or use it.")
        return self.back_to(pin)

    def tool(self, pin: Pin) -> str:
        return tags.visible(pin.subject)

    def tenant(self, pin: Pin) -> str:
        return pin.server.tenant.name

    @admin.display(description="Status")
    def state(self, pin: Pin) -> str:
        return tags.badge(pin.status)

    @admin.display(description="Effect")
    def does(self, pin: Pin) -> str:
        if pin.kind != Pin.Kind.TOOL or pin.status != Status.PINNED:
            return ""
        return Pin.Effect.READS if pin.reads_only else Pin.Effect.MUTATES

    def pinned_by(self, pin: Pin) -> str:
        """Blank once the definition differs from the one that they approved."""
        return pin.approved_by if pin.status == Status.PINNED else ""
