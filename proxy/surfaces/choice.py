"""Which surface a request gets."""

from proxy.surfaces.direct import Direct
from proxy.views import AgentView


def surface_of(agent: AgentView, server: str | None) -> Direct:
    """`server` is None on `/mcp`."""
    return Direct(agent, agent.tenant.servers[server] if server else None)
