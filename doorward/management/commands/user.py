from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from doorward.management import base
from governance.accounts import signin, users
from governance.accounts.lookup import find_tenant, find_user
from governance.errors import Problem
from governance.identity import people
from governance.models import Role, User


class Command(base.WithActions):
    help = "Add, list and disable users."

    def add_arguments(self, parser: CommandParser) -> None:
        methods = (self.add, self.list, self.link, self.groups, self.federate, self.disable)
        add, _, link, groups, federate, disable = self.actions(parser, *methods)
        for action in (add, link, groups, federate, disable):
            action.add_argument("name")
        federate.add_argument("subject", help="who they are to the provider: their `sub` claim")
        groups.add_argument("groups", nargs="*", metavar="GROUP")
        add.add_argument("--tenant", required=True)
        add.add_argument("--role", required=True, choices=Role.values)

    def add(self, name: str, tenant: str, role: str, **options: Any) -> None:
        """Give a user a role in a tenant, and print a link for setting a password."""
        user = users.add_user(name, find_tenant(tenant), Role(role), by=self.actor)
        self.note(f"{user} is {role} in {tenant}. This link sets their password, once:")
        self.say(signin.set_password_url(user))

    def list(self, **options: Any) -> None:
        """List users and their roles."""
        rows = []
        for user in User.objects.order_by("username").prefetch_related("memberships__tenant"):
            roles = [f"{held.tenant}:{held.role}" for held in user.memberships.all()]
            status = "active" if user.is_active else "disabled"
            rows.append(
                (user, status, " ".join(["operator"] * user.is_superuser + roles), user.issuer)
            )
        self.table(("USER", "STATUS", "ROLES", "PROVIDER"), rows)

    def link(self, name: str, **options: Any) -> None:
        """Print a new set-password link."""
        user = find_user(name)
        if not user.is_active:
            raise Problem(f"{user} is disabled")
        self.say(signin.set_password_url(user))

    def groups(self, name: str, groups: Sequence[str], **options: Any) -> None:
        """Set the groups that a user is in, which a policy's `who` may name."""
        users.set_groups(find_user(name), groups, by=self.actor)
        self.say(f"{name} is in {', '.join(groups) or 'no group'}.")

    def federate(self, name: str, subject: str, **options: Any) -> None:
        """Have a local user sign in through the provider, in place of their password."""
        if not settings.OIDC_ISSUER:
            raise Problem("set DOORWARD_OIDC_ISSUER to the provider that people sign in through")
        people.federate(find_user(name), settings.OIDC_ISSUER, subject, by=self.actor)
        self.say(f"{name} now signs in through {settings.OIDC_ISSUER}.")

    def disable(self, name: str, **options: Any) -> None:
        """End a user's sign-ins and tokens, and the keys and access tokens of their agents."""
        users.disable_user(find_user(name), by=self.actor)
        self.say(f"Disabled {name}.")
