"""One issuer's signing keys, read beside the event loop and at a bounded rate."""

import asyncio
import logging
import time

from governance.errors import Problem
from governance.identity.signatures import SigningKeys, read_keys
from governance.limit_settings import LIMITS
from toolregistry.background import Background

logger = logging.getLogger(__name__)


class ProviderDown(Exception):
    """Whether a token is genuine cannot be told."""


class Signer:
    def __init__(self, issuer: str, jwks_url: str | None, background: Background) -> None:
        self._source, self._background = (issuer, jwks_url), background
        self._keys: SigningKeys = {}
        self._read_at = self._tried_at = float("-inf")
        """When the last good reading, and the last of any kind, began."""
        self._reading: asyncio.Task[None] | None = None

    async def keys(self) -> SigningKeys:
        """Old ones are read again meanwhile. A caller waits only if they are too old to trust."""
        now = time.monotonic()
        if now - self._read_at > LIMITS.provider_stale_seconds:
            return await self.keys_since(now - LIMITS.provider_stale_seconds)
        if now - self._read_at > LIMITS.provider_keys_seconds:
            self._start_reading()
        return self._keys

    async def keys_since(self, moment: float) -> SigningKeys:
        """As they were at this moment or later. All who wait share one reading."""
        arrived = time.monotonic()
        while self._read_at < moment:
            if self._tried_at >= arrived:
                raise ProviderDown
            await asyncio.shield(self._start_reading())
        return self._keys

    def _start_reading(self) -> asyncio.Task[None]:
        if self._reading is None or self._reading.done():
            self._reading = self._background.spawn(self._read())
        return self._reading

    async def _read(self) -> None:
        await asyncio.sleep(
            max(0, self._tried_at + LIMITS.provider_pause_seconds - time.monotonic())
        )
        began = time.monotonic()
        try:
            self._keys = await asyncio.to_thread(_fetch, *self._source)
            self._read_at = began
        except Problem as problem:
            logger.warning("cannot read the provider's signing keys: %s", problem)
        finally:
            self._tried_at = began


def _fetch(issuer: str, jwks_url: str | None) -> SigningKeys:
    from governance.identity import provider  # Without a provider, nothing imports its client.

    return read_keys(provider.key_set(issuer, jwks_url))
