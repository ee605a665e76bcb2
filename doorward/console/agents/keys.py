"""Agents and their keys."""

from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse

from doorward.console.common.editable import Pausable
from doorward.console.common.section import View, reporting, viewer
from governance.access.roles import Right, agents_for, may
from governance.accounts import keys
from governance.clients import CLIENTS, config_for
from governance.errors import Problem
from governance.flow import marks
from governance.models import Agent, User
from governance.net.links import public_url

MARKS_SHOWN = 50
LIFETIMES = {
    "never": None,
    "in 30 days": timedelta(days=30),
    "in 90 days": timedelta(days=90),
    "in a year": timedelta(days=365),
}


class Agents(Pausable[Agent]):
    rights = (Right.VIEW_SETUP, Right.OWN_AGENTS)
    list_display = ("agent", "state", "policy_name", "owner", "active_keys")
    when_empty = "There are no agents yet."
    page_template = "console/agent.html"

    def visible(self, user: User) -> QuerySet[Agent]:
        agents = agents_for(user, Right.VIEW_SETUP)
        return agents.select_related("tenant", "policy").prefetch_related("keys")

    def describe(self, row: Agent, user: User) -> dict[str, Any]:
        made = {"edit_url": "", "remove_url": ""} if row.subject else {}  # by the tenant's identity
        return (
            super().describe(row, user)
            | made
            | {
                "keeps_keys": agents_for(user, Right.MANAGE).filter(pk=row.pk).exists(),
                "sees_policy": may(user, row.tenant, Right.VIEW_SETUP),
                "tracks_flow": "flow" in row.policy.spec,
                "marks": list(marks.live(row)[:MARKS_SHOWN]),
                "clears_marks": marks.may_clear(row, user),
                "lifetimes": list(LIFETIMES),
                "endpoint": public_url("/mcp"),
            }
        )

    def posts(self) -> dict[str, View]:
        return super().posts() | {
            "create_key": self.create_key,
            "revoke_key": self.revoke_key,
            "clear_marks": self.clear_marks,
        }

    def clear_marks(self, request: HttpRequest, agent: Agent) -> HttpResponse:
        with reporting(request):
            marks.clear(agent, by=viewer(request))
            messages.success(request, f"Cleared the marks of {agent}.")
        return self.back_to(agent)

    def create_key(self, request: HttpRequest, agent: Agent) -> HttpResponse:
        """Answers with the key itself: a redirect would have to keep it in a cookie or session."""
        with reporting(request):
            expires = request.POST.get("expires", "never")
            if expires not in LIFETIMES:
                raise Problem(f"a key expires {', '.join(LIFETIMES)}")
            secret = keys.create_key(agent, by=viewer(request), lifetime=LIFETIMES[expires])
            context: dict[str, Any] = {
                "title": f"New key for {agent}",
                "agent": agent,
                "secret": secret,
            }
            url = public_url("/mcp")
            configs = [(client, config_for(id, url, secret)) for id, client in CLIENTS.items()]
            context |= {"endpoint": url, "configs": configs}
            return self.render(request, "console/key.html", context)
        return self.back_to(agent)

    def revoke_key(self, request: HttpRequest, agent: Agent) -> HttpResponse:
        key = {str(key.pk): key for key in agent.keys.all()}.get(request.POST.get("key", ""))
        if key is None:
            raise Http404
        with reporting(request):
            keys.revoke_key(key, by=viewer(request))
            messages.success(request, f"The key {key}… is revoked.")
        return self.back_to(agent)

    def agent(self, agent: Agent) -> str:
        return str(agent)

    @admin.display(description="Policy")
    def policy_name(self, agent: Agent) -> str:
        return agent.policy.name

    def active_keys(self, agent: Agent) -> int | str:
        if agent.subject:
            return "access tokens"
        return sum(key.status == "active" for key in agent.keys.all())
