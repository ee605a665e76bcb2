"""Redis, as the call path uses it: each command is sent at most once, and within a deadline."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from governance import vault
from governance.limit_settings import LIMITS
from proxy.store.writer import StoreUnavailable

logger = logging.getLogger(__name__)

CONNECTIONS = 32


class RedisStore:
    def __init__(self, url: str) -> None:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=CONNECTIONS,
            timeout=None,
            socket_timeout=None,
            protocol=2,
            retry=Retry(NoBackoff(), 0),  # A command whose answer was lost may have run.
        )
        self.client = Redis.from_pool(pool)
        self.prefix = f"doorward:{vault.mac('cluster', '')[:8]}:"
        """Of every key and channel, so that installations can share one Redis."""
        self._failing = False

    async def run(self, script: str, *arguments: str | float) -> Any:
        """Run Lua, in which `P` is the prefix."""
        async with self.deadline():
            return await self.client.eval(f"local P = '{self.prefix}' {script}", 0, *arguments)

    @contextlib.asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(LIMITS.store_seconds):
                yield
        except (RedisError, OSError) as error:
            if not self._failing:
                logger.error("Redis failed: %r", error)
            self._failing = True
            raise StoreUnavailable from None
        self._failing = False

    async def close(self) -> None:
        with contextlib.suppress(StoreUnavailable):
            async with self.deadline():
                await self.client.aclose()
