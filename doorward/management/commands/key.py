from datetime import datetime, timedelta
from typing import Any

from django.core.management.base import CommandParser

from doorward.management import base
from governance.accounts import keys
from governance.accounts.lookup import find, find_in_tenant
from governance.models import Agent, Key


class Command(base.WithActions):
    help = "Create, list and revoke agents' keys."

    def add_arguments(self, parser: CommandParser) -> None:
        create, listing, revoke = self.actions(parser, self.create, self.list, self.revoke)
        create.add_argument("agent", metavar="TENANT/AGENT")
        create.add_argument("--expires", type=base.duration, metavar="90d")
        listing.add_argument("agent", metavar="TENANT/AGENT", nargs="?")
        revoke.add_argument("key", metavar="KEY|ID|TENANT/AGENT")

    def create(self, agent: str, expires: timedelta | None, **options: Any) -> None:
        """Print a new key. It cannot be shown again."""
        owner = find_in_tenant(Agent.objects.all(), agent)
        self.say(keys.create_key(owner, by=self.actor, lifetime=expires))

    def list(self, agent: str | None, **options: Any) -> None:
        """List keys by their ids."""
        rows = find_in_tenant(Agent.objects.all(), agent).keys if agent else Key.objects
        self.table(
            ("ID", "AGENT", "STATUS", "CREATED", "EXPIRES", "LAST USED"),
            (
                (
                    key.prefix,
                    key.agent,
                    key.status,
                    *map(_day, (key.created_at, key.expires_at, key.last_used_at)),
                )
                for key in rows.select_related("agent__tenant")
            ),
        )

    def revoke(self, key: str, **options: Any) -> None:
        """Revoke one key, or all of an agent's."""
        if "/" in key:
            doomed = [*find_in_tenant(Agent.objects.all(), key).keys.filter(revoked_at=None)]
        else:
            prefix = key[: keys.PREFIX_LENGTH]
            doomed = [find(Key.objects.all(), prefix, prefix=prefix)]
        for row in doomed:
            keys.revoke_key(row, by=self.actor)
            self.say(f"Revoked {row} of {row.agent}.")
        if not doomed:
            self.say(f"{key} has no key to revoke.")


def _day(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else "never"
