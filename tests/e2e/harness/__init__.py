"""Driving Doorward from outside, as an operator, an agent and an approver do."""

import asyncio
import inspect
import time

PATIENCE_SECONDS = 90


async def eventually(probe):
    """The first true value of `probe()`, which may be a coroutine."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        value = probe()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        await asyncio.sleep(0.03)
    raise AssertionError(f"still not true: {inspect.getsource(probe).strip()}")
