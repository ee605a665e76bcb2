"""An agent's page, with what only the call path knows."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.views.decorators.debug import sensitive_post_parameters

from doorward.console.explaining import explained
from governance.accounts.roles import Right, may
from governance.admin import agents
from governance.admin.section import viewer
from governance.models import Agent, User
from proxy.loading import load
from proxy.surfaces.cost import context_cost


class Agents(agents.Agents):
    def get_urls(self) -> list[URLPattern]:
        view = sensitive_post_parameters()(self._on_row(self.explain))
        return [*super().get_urls(), self.route("<object_id>/explain/", view, "explain")]

    def explain(self, request: HttpRequest, row: Agent) -> HttpResponse:
        if not may(viewer(request), row.tenant, Right.VIEW_SETUP):
            raise PermissionDenied("an explanation shows the policy, which your roles do not cover")
        context = explained(row, request.POST if request.method == "POST" else None)
        context |= {"title": f"Explain a call of {row}", "agent": row}
        return self.render(request, "console/explain.html", context)

    def describe(self, row: Agent, user: User) -> dict[str, Any]:
        view = load().agents.get(str(row))
        return super().describe(row, user) | {"cost": view and context_cost(view)}
