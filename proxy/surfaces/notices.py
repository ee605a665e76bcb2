"""Telling a listening client when the lists that it may see have changed."""

from collections.abc import Callable, Collection

from proxy.gateway import Gateway
from proxy.surfaces.direct import Direct

KINDS = {"notifications/tools/list_changed": "tool", "notifications/prompts/list_changed": "prompt"}


async def watch_lists(
    gateway: Gateway,
    key_hash: str,
    server: str | None,
    wanted: Collection[str],
    tell: Callable[[str], object],
) -> None:
    """Runs until the key or the server is gone, or the worker drains."""
    before: dict[str, list[tuple[str, str]]] = {}
    while not gateway.draining:
        changed = gateway.changed()
        agent = await gateway.snapshots.agent(key_hash)
        if agent is None or (server and server not in agent.tenant.servers):
            return
        surface = Direct(agent, agent.tenant.servers[server] if server else None)
        for method in wanted:
            now = [(name, pin.definition.hash) for name, pin in surface.listed(KINDS[method])]
            if before.setdefault(method, now) != now:
                before[method] = now
                tell(method)
        await changed.wait()
