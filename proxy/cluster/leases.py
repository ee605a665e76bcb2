"""Who owns each home. A lease is good while its worker is alive, so only workers are renewed."""

import asyncio
import time
from collections.abc import Collection

from cachetools import TTLCache

from governance.limits.settings import LIMITS
from governance.shared import Shared
from governance.writer import StoreUnavailable

BEAT_SECONDS = 0.5
WARY_SECONDS = 3 * BEAT_SECONDS
"""After an outage every worker looks dead. They get this long to take back what was theirs."""
KEPT_SECONDS = 24 * 3600
MAX_HELD = 100_000
AT_ONCE = 1000

# A killed worker's subscription ends at once. One that hangs, or whose host is gone, stops beating.
_CLAIM = """
local me, claim, owners = ARGV[1], ARGV[2], {}
local function beats(worker) return redis.call('EXISTS', P .. 'worker:' .. worker) == 1 end
local function hears(worker) return redis.call('PUBSUB', 'NUMSUB', P .. worker)[2] > 0 end
for i = 4, #ARGV do
    local key = P .. 'home:' .. ARGV[i]
    local owner = redis.call('GET', key)
    if owner ~= me and not (owner and beats(owner) and hears(owner)) then
        owner = (claim == 'back' or claim == 'new' and beats(me)) and me
    end
    if owner then redis.call('SET', key, owner, 'EX', ARGV[3]) end
    owners[i - 3] = owner or ''
end
return owners
"""
_BEAT = "return redis.call('SET', P .. 'worker:' .. ARGV[1], 1, 'PX', ARGV[2], 'GET')"
_RESIGN = "redis.call('DEL', P .. 'worker:' .. ARGV[1])"


class Leases:
    def __init__(self, shared: Shared, worker: str) -> None:
        self._shared, self._me = shared, worker
        self._held: TTLCache[str, bool] = TTLCache(MAX_HELD, KEPT_SECONDS)
        self._registered = self._resigned = False
        self._wary_until = 0.0

    async def owner(self, home: str) -> str:
        """The worker that holds a home. If no live one does, that is now this one."""
        until = time.monotonic() + LIMITS.store_seconds
        while (now := time.monotonic()) < until:
            claim = "new" if now > self._wary_until else "none"
            if home in self._held and not self._resigned:
                claim = "back"
            (owner,) = await self._claim([home], claim)
            if owner or self._resigned:
                return owner or self._me
            await asyncio.sleep(BEAT_SECONDS / 5)
        raise StoreUnavailable

    async def beat(self) -> bool:
        """Show that this worker is alive. False if others may have taken it for dead."""
        unbroken = bool(await self._shared.run(_BEAT, self._me, int(LIMITS.lease_seconds * 1000)))
        if self._registered and not unbroken:
            self._wary_until = time.monotonic() + WARY_SECONDS
        self._registered = True
        return unbroken

    async def lost(self, homes: Collection[str], all_held: bool) -> set[str]:
        """Take back those of the homes that nobody else has taken, and name the rest."""
        asked, lost = [*{*homes, *(self._held if all_held else ())}], set[str]()
        for start in range(0, len(asked), AT_ONCE):
            some = asked[start : start + AT_ONCE]
            owners = await self._claim(some, "back")
            lost.update(home for home, owner in zip(some, owners, strict=True) if owner != self._me)
        return lost

    async def resign(self) -> None:
        """Give up every home, and take no more."""
        self._resigned = True
        await self._shared.run(_RESIGN, self._me)

    async def _claim(self, homes: list[str], claim: str) -> list[str]:
        found = await self._shared.run(_CLAIM, self._me, claim, KEPT_SECONDS, *homes)
        owners = [owner.decode() for owner in found]
        for home, owner in zip(homes, owners, strict=True):
            if owner == self._me:
                self._held[home] = True
            else:
                self._held.pop(home, None)
        return owners
