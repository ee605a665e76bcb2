"""Letting a request that comes right after `apply` find the tools of a server that pins itself."""

from governance.jsontext import Object
from governance.limit_settings import LIMITS
from proxy.entry.mcp.exchange import Request
from proxy.entry.mcp.surfaces import search_tools
from proxy.entry.mcp.surfaces.direct import BY_NAME, LISTS
from proxy.gateway import Gateway
from proxy.snapshot.config import AgentView
from toolregistry.wire.messages import INVALID_REQUEST, RpcError

SURVEYS = {"initialize", "server/discover", *LISTS}
SHARED_WAIT_SECONDS = 3
"""For a request about all servers. One about a single server delays no other, and waits longer."""


def may_concern_new_servers(request: Request, message: Object) -> bool:
    method, tenant = message.get("method", ""), request.agent.tenant
    if not (kind := BY_NAME.get(method)):
        return method in SURVEYS
    name = (message.get("params") or {}).get("name")
    pins = tenant.servers[request.server].pins if request.server else tenant.merged
    if not isinstance(name, str) or (kind, name) in pins:
        return False
    searches = not request.server and name in search_tools.NAMES
    return not (searches and all(server.was_read for server in tenant.servers.values()))


async def await_new_servers(request: Request, message: Object) -> None:
    only = request.server
    if (
        not only
        and message["method"] in BY_NAME
        and message["params"]["name"] not in search_tools.NAMES
    ):
        only = message["params"]["name"].partition("__")[0]
    gateway = request.gateway
    agent = await refreshed(gateway, request.key_hash)
    unread = [
        server
        for name, server in agent.tenant.servers.items()
        if not server.was_read and only in (None, name)
    ]
    if unread:
        seconds = LIMITS.connect_seconds if only else SHARED_WAIT_SECONDS
        await gateway.catalogues.await_first_readings(unread, seconds)
        agent = await refreshed(gateway, request.key_hash)
    if request.server in (None, *agent.tenant.servers):
        request.agent = agent


async def refreshed(gateway: Gateway, key_hash: str) -> AgentView:
    """The agent as it is now. Refuses a key that was revoked while its request waited."""
    await gateway.snapshots.refresh()
    if agent := await gateway.snapshots.agent(key_hash):
        return agent
    raise RpcError(INVALID_REQUEST, "This key was revoked, or has expired.", status=401)
