"""Tenants, their shared budgets and their people."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet

from governance.accounts.roles import Right, tenants_with
from governance.admin.section import Section
from governance.jsontext import Object
from governance.models import Tenant, User


class Tenants(Section[Tenant]):
    rights = (Right.VIEW_SETUP,)
    list_display = ("name", "agent_count", "people")
    when_empty = "There are no tenants yet. They are declared in the policy file."
    page_template = "console/tenant.html"

    def visible(self, user: User) -> QuerySet[Tenant]:
        return tenants_with(user, *self.rights)

    def describe(self, row: Tenant, user: User) -> dict[str, Any]:
        memberships = row.memberships.select_related("user")
        return {
            "memberships": memberships.order_by("user__username", "role"),
            "budgets": [_in_words(budget) for budget in row.budgets],
        }

    @admin.display(description="Agents")
    def agent_count(self, tenant: Tenant) -> int:
        return tenant.agents.count()

    def people(self, tenant: Tenant) -> int:
        return tenant.memberships.values("user").distinct().count()


def _in_words(budget: Object) -> str:
    units = [unit for unit in ("requests", "tokens") if budget.get(unit) is not None]
    return " and ".join(f"{budget[unit]:,} {unit}" for unit in units) + f" per {budget['per']}"
