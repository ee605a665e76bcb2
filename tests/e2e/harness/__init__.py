"""Driving Doorward from outside, as an operator, an agent and an approver do."""

import asyncio
import inspect
import time

PATIENCE_SECONDS = 90


async def eventually(probe):
    """The first true value of `probe()`, which may be a coroutine."""
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.02
    while time.monotonic() < deadline:
        value = probe()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        await asyncio.sleep(pause)
        pause = min(1.2 * pause, 0.15)  # Many probes cost a request or a command.
    raise AssertionError(f"still not true: {inspect.getsource(probe).strip()}")
