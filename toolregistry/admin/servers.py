"""Servers, as the policy file spells them. Their sealed values are never read here."""

from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet

from governance.accounts.roles import Right, tenants_with
from governance.admin import tags
from governance.admin.section import Section
from governance.models import User
from governance.policy import document
from toolregistry.admin.reviewing import unreviewed
from toolregistry.models import Server


class Servers(Section[Server]):
    rights = (Right.VIEW_SETUP,)
    list_display = ("server", "address", "state", "last_read")
    when_empty = "There are no servers yet. They are declared in the policy file."
    page_template = "console/server.html"

    def visible(self, user: User) -> QuerySet[Server]:
        servers = Server.objects.filter(tenant__in=tenants_with(user, *self.rights))
        return servers.select_related("tenant").defer("sealed", "lock")

    def describe(self, row: Server, user: User) -> dict[str, Any]:
        return {
            "state": self.state(row),
            "yaml": document.render({row.tenant.name: {"servers": {row.name: row.spec}}}),
            "unreviewed": unreviewed(row.pins.all()).count(),
            "counts": row.pins.values_list("status").annotate(Count("id")).order_by("status"),
        }

    def server(self, server: Server) -> str:
        return str(server)

    def address(self, server: Server) -> str:
        return tags.visible(server.address)

    @admin.display(description="Status")
    def state(self, server: Server) -> str:
        if server.error or not server.read_at:
            return tags.badge("failing" if server.error else "not read")
        return tags.badge("warning" if server.warnings else "ok")

    def last_read(self, server: Server) -> str:
        return tags.moment(server.read_at)
