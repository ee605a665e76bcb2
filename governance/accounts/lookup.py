"""Finding things by the names that people type."""

from typing import TypeVar

from django.db.models import Model, QuerySet

from governance.errors import Problem
from governance.models import Tenant, User
from governance.text import printable, suggestion

M = TypeVar("M", bound=Model)


def find(rows: QuerySet[M], typed: str, **filters: str) -> M:
    """The row that matches, or a `Problem` that suggests the nearest name."""
    found = rows.filter(**filters).first() if typed.isprintable() else None
    if found is None:
        hint = suggestion(typed, map(str, rows))
        raise Problem(f"there is no {rows.model._meta.verbose_name} '{printable(typed)}'{hint}")
    return found


def find_tenant(name: str) -> Tenant:
    return find(Tenant.objects.all(), name, name=name)


def find_user(name: str) -> User:
    return find(User.objects.all(), name, username=name)


def find_in_tenant(rows: QuerySet[M], typed: str) -> M:
    """The agent, server or policy called `TENANT/NAME`."""
    tenant, _, name = typed.partition("/")
    return find(rows.select_related("tenant"), typed, tenant__name=tenant, name=name)
