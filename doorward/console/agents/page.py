"""An agent's page, with what only the call path knows."""

from functools import lru_cache
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, reverse
from django.views.decorators.debug import sensitive_post_parameters

from doorward.console.agents import keys
from doorward.console.agents.explaining import explained
from doorward.console.common.section import View, viewer
from doorward.console.servers import logins
from governance.access.roles import Right, may
from governance.models import Agent, Generation, User
from governance.policy.decisions import CompiledPolicy
from governance.policy.schema import PolicySpec
from proxy.entry.mcp.surfaces.cost import ContextCost, context_cost
from proxy.snapshot.loading import load
from toolregistry.agent_credentials import shown_credentials
from toolregistry.models import Server


class Agents(keys.Agents):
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
        own = [s for s in _reached(row) if s.spec.get("oauth", {}).get("per") == "agent"]
        credentials = shown_credentials(row) if may(user, row.tenant, Right.VIEW_SETUP) else {}
        return super().describe(row, user) | {
            "cost": _cost(str(row), Generation.objects.values_list("number").first()),
            "logins": logins.rows_for(user, [(server, row) for server in own]),
            "sign_in_url": reverse("admin:governance_agent_sign_in", args=[row.pk]),
            "sign_out_url": reverse("admin:governance_agent_sign_out", args=[row.pk]),
            "credentials": {
                server: [name for values in given.values() for name in values]
                for server, given in credentials.items()
            },
        }

    def posts(self) -> dict[str, View]:
        return super().posts() | {
            "sign_in": lambda request, row: logins.sign_in(
                self, request, _named(request, row), row
            ),
            "sign_out": lambda request, row: logins.sign_out(request, _named(request, row), row),
        }


@lru_cache(maxsize=1024)
def _cost(agent: str, generation: object) -> ContextCost | None:
    """It takes a snapshot and a search index, so it is kept until the configuration changes."""
    view = load().agents.get(agent)
    return context_cost(view) if view else None


def _reached(agent: Agent) -> list[Server]:
    """The servers that its policy allows, and those that it is still signed in to."""
    policy = CompiledPolicy(PolicySpec.model_validate(agent.policy.spec))
    signed_in = set(agent.logins.values_list("server", flat=True))
    return [s for s in agent.tenant.servers.all() if policy.reaches(s.name) or s.pk in signed_in]


def _named(request: HttpRequest, agent: Agent) -> Server:
    for server in _reached(agent):
        if server.name == request.POST.get("server"):
            return server
    raise Http404
