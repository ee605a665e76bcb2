"""Work that grows with a message: in place if it is quick, and else in another process.

A thread would not do, since parsing and scanning hold the GIL, and a thread cannot be stopped.
"""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from governance.detect import effort
from governance.detect.effort import Exhausted
from governance.jsontext import Json
from governance.limit_settings import LIMITS, MIB
from governance.limits import token_estimate
from governance.offload.lending import INLINE_BYTES
from governance.offload.process import Job, Overrun, Process

TINY_BYTES = 512
"""Whatever it says, so little is quick."""
INLINE_SEARCHES = 1000
HUGE_BYTES = MIB
"""Messages past this have processes of their own, so that no smaller one waits behind them."""
HUGE_NICENESS = 15
GRACE_SECONDS = 0.5
"""For a job that nobody awaits any more. Replacing its process would take longer."""

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class _Pool:
    """Processes start when they are first needed. No tenant can occupy them all."""

    def __init__(self, prepare: Job[None], niceness: int) -> None:
        size = LIMITS.offload_processes or max(2, min(os.cpu_count() or 2, 8))
        self.loop = asyncio.get_running_loop()
        self._new = partial(Process, prepare, niceness)
        self._places = asyncio.Semaphore(size)
        self._shares = defaultdict[str, asyncio.Semaphore](
            partial(asyncio.Semaphore, max(1, size - 1))
        )
        self._processes: set[Process] = set()
        self._idle: list[Process] = []
        self._chores = set[asyncio.Task[None]]()

    async def run(self, tenant: str, job: Job[T]) -> T:
        async with AsyncExitStack() as turn:
            await turn.enter_async_context(self._shares[tenant])
            await turn.enter_async_context(self._places)
            process = self._take()
            running = process.run(job)
            try:
                async with asyncio.timeout(LIMITS.offload_seconds):
                    return await asyncio.shield(running)
            except TimeoutError:
                raise Overrun(f"{LIMITS.offload_seconds:g} seconds") from None
            finally:
                if running.done() and process.alive:
                    self._idle.append(process)
                else:
                    chore = asyncio.create_task(self._recover(process, running, turn.pop_all()))
                    self._chores.add(chore)
                    chore.add_done_callback(self._chores.discard)

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*map(self._end, list(self._processes)))

    def _take(self) -> Process:
        while self._idle:
            if (process := self._idle.pop()).alive:
                return process
            self._end(process)
        return self._start()

    def _start(self) -> Process:
        self._processes.add(process := self._new())
        return process

    def _end(self, process: Process) -> asyncio.Future[None]:
        self._processes.remove(process)
        return process.end()

    async def _recover(
        self, process: Process, running: asyncio.Future[T], turn: AsyncExitStack
    ) -> None:
        """The tenant's turn lasts meanwhile, so that hanging up cannot cost others a process."""
        async with turn:
            await asyncio.wait([process.ready], timeout=LIMITS.offload_seconds)
            await asyncio.wait([running], timeout=GRACE_SECONDS)
            if not (running.done() and process.alive):
                await self._end(process)
                process = self._start()
                await asyncio.wait([process.ready], timeout=LIMITS.offload_seconds)
            self._idle.append(process)


_pools: list[_Pool] = []


@asynccontextmanager
async def running(prepare: Job[None]) -> AsyncIterator[None]:
    """Outside this, as in a command, all work is done in place. Each process first `prepare`s."""
    _pools[:] = pools = _Pool(prepare, 0), _Pool(prepare, HUGE_NICENESS)
    try:
        yield
    finally:
        _pools.clear()
        await asyncio.gather(*(pool.close() for pool in pools))


def is_large(size: int) -> bool:
    return size > INLINE_BYTES and bool(_pools)


def size_of(value: Json) -> int:
    """Exact for as long as that decides where it is worked on."""
    return token_estimate.size(value, enough=HUGE_BYTES)


async def offload(
    tenant: str, size: int, work: Callable[[*Ts], T], *args: *Ts, weight: float = 1
) -> T:
    """`work(*args)`, which must change nothing, and may get copies: see `lending`.

    `weight` is what a byte costs it, compared with scanning one. Raises `Overrun` past a limit.
    """
    if size <= TINY_BYTES:
        return work(*args)
    try:
        return in_place(size * weight, work, *args)
    except Exhausted:
        pass
    return await in_process(tenant, max(size, size * weight), work, *args)


def from_thread(tenant: str, size: int, work: Callable[[*Ts], T], *args: *Ts) -> T:
    """Like `offload`, for a thread beside the event loop, which does small work itself."""
    return run_blocking(in_process(tenant, size, work, *args)) if is_large(size) else work(*args)


def run_blocking(steps: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but in a gateway on its own event loop, to which the pools belong."""
    if _pools:
        return asyncio.run_coroutine_threadsafe(steps, _pools[0].loop).result()
    return asyncio.run(steps)


def in_place(cost: float, work: Callable[[*Ts], T], *args: *Ts) -> T:
    """Raises `Exhausted` for work that would stall the event loop, by its size or its words."""
    if not _pools:
        return work(*args)
    if cost > INLINE_BYTES:
        raise Exhausted
    return effort.within(INLINE_SEARCHES, work, *args)


async def in_process(tenant: str, cost: float, work: Callable[[*Ts], T], *args: *Ts) -> T:
    return await _pools[cost > HUGE_BYTES].run(tenant, partial(work, *args))
