"""The MCP consumer of a worker that is one of several."""

import math
import time

from governance.jsontext import Object
from proxy.cluster.router import Router
from proxy.entry.mcp import sessions
from proxy.entry.mcp.consumer import McpConsumer, is_modern
from proxy.entry.mcp.exchange import Request
from proxy.gateway import Gateway
from proxy.processes.sessions import AUTOMATIC_SECONDS
from proxy.store.redis import RedisStore

TRUSTED_SECONDS = 5
"""For how long a worker goes by what it last heard of an agent's spell of activity."""

_AGREE = """
local key = P .. 'spell:' .. ARGV[1]
local name = redis.call('GET', key) or ARGV[2]
redis.call('SET', key, name, 'EX', ARGV[3])
return name
"""


class ClusterConsumer(McpConsumer):
    def __init__(self, gateway: Gateway, shared: RedisStore) -> None:
        self._unnamed = _Unnamed(shared)
        super().__init__(gateway, self._unnamed)
        self.router = Router(gateway, shared, self)

    async def _dispatch(self, scope: Object, request: Request, message: Object) -> None:
        modern, headers = is_modern(request, message), request.headers
        # One hop at most, even while two workers' snapshots disagree about its home.
        if "handed_over" in scope or not await self.router.handed_over(
            scope, request, message, modern
        ):
            if not headers.get("doorward-session") and (modern or "mcp-session-id" not in headers):
                await self._unnamed.agree(request.agent.id)
            with self.router.attending(request, message):
                await super()._dispatch(scope, request, message)


class _Unnamed(sessions.Unnamed):
    def __init__(self, shared: RedisStore) -> None:
        super().__init__()
        self._shared = shared
        self._trusted_until: dict[int, float] = {}

    async def agree(self, agent_id: int) -> None:
        """Take the name that all workers use. A Redis that has lost it is given ours."""
        if (now := time.monotonic()) > self._trusted_until.get(agent_id, 0):
            kept = math.ceil(AUTOMATIC_SECONDS) + TRUSTED_SECONDS
            name = await self._shared.run(_AGREE, agent_id, self._spell(agent_id), kept)
            self._spells[agent_id] = name.decode(), now
            self._trusted_until[agent_id] = now + TRUSTED_SECONDS
