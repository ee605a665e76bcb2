"""An agent's page, with what only the call path knows."""

from typing import Any

from governance.admin import agents
from governance.models import Agent, User
from proxy.loading import load
from proxy.surfaces.cost import context_cost


class Agents(agents.Agents):
    def describe(self, row: Agent, user: User) -> dict[str, Any]:
        view = load().agents.get(str(row))
        return super().describe(row, user) | {"cost": view and context_cost(view)}
