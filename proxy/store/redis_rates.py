"""The sliding windows of `rates.py`, kept in Redis and timed by its clock."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from governance import vault
from governance.limits.rates import Throttled
from governance.policy.schema import RateLimit

if TYPE_CHECKING:
    from proxy.store.redis import RedisStore

_TAKE = """
local time = redis.call('TIME')
local now, full, longest = time[1] * 1000 + time[2] / 1000, 0, 0
local function window(i) return P .. 'rate:' .. ARGV[1] .. ':' .. ARGV[i] end
for i = 3, #ARGV, 2 do
    redis.call('ZREMRANGEBYSCORE', window(i), '-inf', now)
    local nth = redis.call('ZRANGE', window(i), -ARGV[i + 1], -ARGV[i + 1], 'WITHSCORES')[2]
    if nth and nth - now > longest then full, longest = (i - 1) / 2, nth - now end
end
if full > 0 then return {full - 1, math.ceil(longest)} end
for i = 3, #ARGV, 2 do
    redis.call('ZADD', window(i), now + ARGV[i], ARGV[2])
    redis.call('PEXPIRE', window(i), string.format('%d', math.ceil(ARGV[i]) + 1))
end
"""
_GIVE_BACK = """
for i = 3, #ARGV do redis.call('ZREM', P .. 'rate:' .. ARGV[1] .. ':' .. ARGV[i], ARGV[2]) end
"""


async def take(
    shared: "RedisStore", who: Hashable, limits: Sequence[RateLimit], call_id: str
) -> Throttled | None:
    """Count a call if every limit has room. A refused call takes none, so waiting helps."""
    terms = [term for limit in limits for term in (limit.seconds * 1000, limit.calls)]
    full = await shared.run(_TAKE, _name(who), call_id, *terms)
    return Throttled(limits[full[0]], full[1] / 1000) if full else None


async def give_back(
    shared: "RedisStore", who: Hashable, limits: Sequence[RateLimit], call_id: str
) -> None:
    """Free the room of a call that was counted, and then refused for another reason."""
    await shared.run(_GIVE_BACK, _name(who), call_id, *(limit.seconds * 1000 for limit in limits))


def _name(who: Hashable) -> str:
    return vault.mac("rate", repr(who))[:32]
