"""The steps from an empty installation to its first governed call, ticked off by what is stored."""

from typing import Any, NamedTuple

from django.urls import reverse

from doorward.console.common.section import has_any_right, page_url
from doorward.console.pins.bulk_review import unreviewed
from governance.access.roles import Right, tenants_with
from governance.models import Agent, Record, User
from toolregistry.models import Pin, Server


class Step(NamedTuple):
    title: str
    why: str
    done: bool
    url: str
    """Empty while an earlier step must come first."""


def checklist(user: User) -> dict[str, Any]:
    """The context of `console/parts/checklist.html`. `checklist` is empty once there is no need."""
    tenants = tenants_with(user, Right.MANAGE)
    calls = Record.objects.filter(tenant__in=tenants.values("name"), event="call")
    if not has_any_right(user, [Right.MANAGE]) or calls.exists():
        return {"checklist": []}
    server = Server.objects.filter(tenant__in=tenants).first()
    agent = Agent.objects.filter(tenant__in=tenants).first()
    pins = Pin.objects.filter(server__tenant__in=tenants)
    review_url = page_url(server) if server else ""
    if waiting := unreviewed(pins).first():
        review_url = reverse("admin:toolregistry_pin_review", args=[waiting.server_id])
    steps = [
        Step(
            "Add a server",
            "Give its address, and Doorward reads the tools that it offers.",
            server is not None,
            reverse("admin:add_server"),
        ),
        Step(
            "Review its tools",
            "Agents see only the definitions that you approve.",
            pins.filter(status=Pin.Status.PINNED).exists(),
            review_url,
        ),
        Step(
            "Create an agent",
            "Its policy says which tools it may use.",
            agent is not None,
            reverse("admin:add_agent") if server else "",
        ),
        Step(
            "Copy the client config",
            "It comes with each new key. The agent's first call ends this list.",
            False,
            page_url(agent) if agent else "",
        ),
    ]
    return {"checklist": steps, "next_step": next(step for step in steps if not step.done)}
