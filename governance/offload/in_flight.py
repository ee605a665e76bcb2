"""Bounds on the bytes of large messages that a worker holds, in all and for each tenant.

A message that is still arriving waits while there is no room. If only such messages take up the
room, the oldest goes on regardless, since they would otherwise wait for each other for ever.
"""

import asyncio
from collections.abc import Iterable
from typing import Self

from governance.limit_settings import LIMITS
from governance.offload.turns import STEP_BYTES, wait_for_turn

UNCOUNTED_BYTES = 256 * 1024
"""A message up to this size never waits."""


class InFlight:
    def __init__(self) -> None:
        self.claims: dict[Claim, None] = {}
        """Oldest first."""
        self._waiting: set[asyncio.Future[None]] = set()

    def has_room_for(self, claim: "Claim") -> bool:
        own = (other for other in self.claims if other.tenant == claim.tenant)
        return _admits(claim, own, LIMITS.tenant_bytes) and _admits(
            claim, self.claims, LIMITS.worker_bytes
        )

    async def change(self) -> None:
        self._waiting.add(changed := asyncio.Future[None]())
        try:
            await changed
        finally:
            self._waiting.remove(changed)

    def wake(self) -> None:
        for changed in self._waiting:
            if not changed.done():
                changed.set_result(None)


def _admits(claim: "Claim", among: Iterable["Claim"], limit: int) -> bool:
    claims = list(among)
    fits = sum(other.size for other in claims) <= limit
    return fits or (claims[0] is claim and all(other.arriving for other in claims))


REQUESTS, ANSWERS = InFlight(), InFlight()
"""Apart, since a request may be held for a person, and its end may depend on an answer."""


class Claim:
    """The bytes of one message, for as long as the block lasts."""

    __slots__ = ("_among", "arriving", "size", "tenant")

    def __init__(self, among: InFlight, tenant: str) -> None:
        self._among, self.tenant = among, tenant
        self.size, self.arriving = 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.size:
            self.hold(0)

    async def grow(self, size: int) -> None:
        """So much of it has come. At each step, this waits until more may."""
        before = self.size
        self._set(size, arriving=True)
        if self.size // STEP_BYTES > before // STEP_BYTES:
            await wait_for_turn()
            while self.size and not self._among.has_room_for(self):
                await self._among.change()

    def hold(self, size: int) -> None:
        """It is whole, so waiting would free nothing."""
        self._set(size, arriving=False)

    def _set(self, size: int, arriving: bool) -> None:
        if size <= UNCOUNTED_BYTES and not self.size:
            return
        before, self.size = self.size, size if size > UNCOUNTED_BYTES else 0
        if self.size:
            self._among.claims[self], self.arriving = None, arriving
        else:
            del self._among.claims[self]
        if self.size < before:
            self._among.wake()
