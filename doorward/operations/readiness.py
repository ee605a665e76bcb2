"""`/readyz`: whether this worker could serve a call now. Servers are not asked: one that is down
is down for every worker, and must not take the gateway out of a load balancer."""

import asyncio
import time

from django.conf import settings

from doorward.operations.probes import Answer, json_answer
from governance.jsontext import Object
from proxy.gateway import Gateway
from proxy.store.writer import StoreUnavailable

DEADLINE_SECONDS = 2
REUSE_SECONDS = 0.5
"""How long a result is cached, so that this public route cannot load the database or Redis."""


class Readiness:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._turn = asyncio.Lock()
        self._stores: dict[str, bool] = {}
        self._checked_at = float("-inf")

    async def __call__(self, scope: Object) -> Answer:
        if self._gateway.draining:
            return json_answer(503, {"status": "draining"})
        stores = await self._check()
        ready = all(stores.values())
        body: Object = {"status": "ready" if ready else "unavailable"}
        body |= {name: "ok" if answers else "failing" for name, answers in stores.items()}
        return json_answer(200 if ready else 503, body)

    async def _check(self) -> dict[str, bool]:
        async with self._turn:
            if time.monotonic() - self._checked_at > REUSE_SECONDS:
                checks = {"database": self._database()}
                if settings.CLUSTER:
                    checks["redis"] = _redis(settings.REDIS_URL)
                self._stores = dict(
                    zip(checks, await asyncio.gather(*checks.values()), strict=True)
                )
                self._checked_at = time.monotonic()
            return self._stores

    async def _database(self) -> bool:
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                await self._gateway.snapshots.refresh()
        except (StoreUnavailable, TimeoutError):
            return False
        return True


async def _redis(url: str) -> bool:
    from redis import RedisError  # An embedded installation never loads it.
    from redis.asyncio import Redis

    try:
        async with asyncio.timeout(DEADLINE_SECONDS), Redis.from_url(url) as redis:
            await redis.ping()
    except (RedisError, OSError):  # TimeoutError among them
        return False
    return True
