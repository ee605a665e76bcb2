"""Who owns each home. A lease is good while its worker is alive, so only workers are renewed."""

import asyncio
import time
from collections.abc import Collection

from cachetools import TTLCache

from governance.limit_settings import LIMITS
from proxy.store.redis import RedisStore
from proxy.store.writer import StoreUnavailable

BEAT_SECONDS = 0.5
UNOWNED_SECONDS = 3
"""A Redis that comes back empty names no owners. They get this long to take back their homes."""
KEPT_SECONDS = 24 * 3600
MAX_HELD = 100_000
AT_ONCE = 1000

# A killed worker's subscription ends at once. One that hangs, or whose host is gone, stops beating.
# But after an outage every worker looks dead, so one whose own beats had a gap is wary: for the
# length of a lease it takes nobody's home. Redis judges that, not the worker, because a Redis that
# was frozen still runs the commands of those who have long stopped waiting.
_COMMON = """
local me, lease = ARGV[1], tonumber(ARGV[2])
local steady = redis.call('PTTL', P .. 'worker:' .. me) > lease / 2
"""
_BEAT = f"""{_COMMON}
if not steady and ARGV[3] == 'again' then redis.call('SET', P .. 'wary:' .. me, 1, 'PX', lease) end
redis.call('SET', P .. 'worker:' .. me, 1, 'PX', lease)
return steady
"""
_CLAIM = f"""{_COMMON}
local claim, wary, owners = ARGV[3], redis.call('PTTL', P .. 'wary:' .. me), {{}}
local function beats(worker) return redis.call('EXISTS', P .. 'worker:' .. worker) == 1 end
local function hears(worker) return redis.call('PUBSUB', 'NUMSUB', P .. worker)[2] > 0 end
for i = 4, #ARGV do
    local key = P .. 'home:' .. ARGV[i]
    local owner = redis.call('GET', key)
    if owner ~= me and not (owner and beats(owner) and hears(owner)) then
        local waited = wary < 0 or not owner and lease - wary > {UNOWNED_SECONDS * 1000}
        local resigned = owner and redis.call('EXISTS', P .. 'resigned:' .. owner) == 1
        owner = (claim == 'back' or steady and (waited or resigned)) and me
    end
    if owner then redis.call('SET', key, owner, 'EX', {KEPT_SECONDS}) end
    owners[i - 3] = owner or ''
end
return owners
"""
_RESIGN = f"""
redis.call('DEL', P .. 'worker:' .. ARGV[1])
redis.call('SET', P .. 'resigned:' .. ARGV[1], 1, 'EX', {KEPT_SECONDS})
"""


class Leases:
    def __init__(self, shared: RedisStore, worker: str) -> None:
        self._shared, self._me = shared, worker
        self._held: TTLCache[str, bool] = TTLCache(MAX_HELD, KEPT_SECONDS)
        self._lease_ms = int(LIMITS.lease_seconds * 1000)
        self._has_beaten = self._answered = self._resigned = False

    async def owner(self, home: str) -> str:
        """The worker that holds a home. If no live one does, that is now this one.

        A Redis that fails ends the wait sooner, since each claim has its own deadline.
        """
        until = time.monotonic() + UNOWNED_SECONDS + LIMITS.store_seconds
        while time.monotonic() < until:
            claim = "back" if home in self._held and not self._resigned else "new"
            (owner,) = await self._claim([home], claim)
            if owner or self._resigned:
                return owner or self._me
            await asyncio.sleep(BEAT_SECONDS / 5)
        raise StoreUnavailable

    async def beat(self) -> bool:
        """Show that this worker is alive. False if others may have taken it for dead."""
        which, last_answered = "again" if self._has_beaten else "first", self._answered
        self._has_beaten, self._answered = True, False
        steady = await self._shared.run(_BEAT, self._me, self._lease_ms, which)
        self._answered = True
        return bool(steady) and last_answered  # A beat that timed out may have hidden a gap.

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
        found = await self._shared.run(_CLAIM, self._me, self._lease_ms, claim, *homes)
        owners = [owner.decode() for owner in found]
        for home, owner in zip(homes, owners, strict=True):
            if owner == self._me:
                self._held[home] = True
            else:
                self._held.pop(home, None)
        return owners
