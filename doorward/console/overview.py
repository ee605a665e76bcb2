"""The first page: what needs this user, and what happened last."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from governance.accounts.roles import Right, is_operator, tenants_with
from governance.admin.filters import with_status
from governance.admin.section import Section
from governance.models import Approval, User
from toolregistry.models import Pin

SHOWN = 8


class Figure(NamedTuple):
    label: str
    number: int
    url: str
    needs_attention: bool = False


def overview(user: User, sections: Mapping[str, Section[Any]]) -> dict[str, Any]:
    figures, tables = [], []
    if approvals := sections.get("approval"):
        waiting = with_status(approvals.listed(user), Approval.Status.PENDING)
        url = approvals.list_url(status=Approval.Status.PENDING)
        figures.append(Figure("Calls waiting", count := waiting.count(), url, count > 0))
        if count:
            tables.append(("Waiting for a decision", url, approvals.table(waiting[:SHOWN])))
    if pins := sections.get("pin"):
        for label, status in (
            ("New tools", Pin.Status.WAITING),
            ("Changed tools", Pin.Status.CHANGED),
        ):
            count = pins.visible(user).filter(status=status).count()
            figures.append(Figure(label, count, pins.list_url(status=status), count > 0))
    if servers := sections.get("server"):
        count = servers.visible(user).exclude(error="").count()
        figures.append(Figure("Servers failing", count, servers.list_url(), count > 0))
    if agents := sections.get("agent"):
        figures.append(Figure("Agents", agents.visible(user).count(), agents.list_url()))
    if (records := sections.get("record")) and (latest := records.listed(user)[:SHOWN]):
        tables.append(("Latest records", records.list_url(), records.table(latest)))
    return {
        "title": "Overview",
        "figures": figures,
        "tables": tables,
        "nothing_applied": is_operator(user) and not tenants_with(user, Right.MANAGE).exists(),
    }
