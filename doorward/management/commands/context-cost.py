import json
from typing import Any

from django.core.management.base import CommandParser

from doorward.management import base
from governance.accounts.lookup import find_in_tenant
from governance.models import Agent


class Command(base.Command):
    help = "Compare the tokens that an agent pays for the direct and the search surface."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("agent", metavar="TENANT/AGENT")
        self.add_format(parser)

    def handle(self, agent: str, format: str, **options: Any) -> None:
        from proxy.entry.mcp.surfaces.cost import context_cost
        from proxy.snapshot.loading import load  # slow to import, so not for --help

        cost = context_cost(load().agents[str(find_in_tenant(Agent.objects.all(), agent))])
        if format == "json":
            derived = {"break_even": cost.break_even, "recommended": cost.recommended}
            self.say(json.dumps(cost._asdict() | derived))
        else:
            self.table(("WHAT", "COST"), cost.rows())
            self.say(f"\n{cost.advice}")
