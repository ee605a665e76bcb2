"""The one thread through which the call path writes to the database.

Whatever is waiting when it wakes goes into one transaction, so many calls share one fsync.
"""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from django.conf import settings
from django.db import DatabaseError, OperationalError, connection, transaction

from governance.audit import chain
from governance.jsontext import Object
from governance.limits import budgets
from governance.limits.budgets import Charge, Overdrawn

logger = logging.getLogger(__name__)

MAX_BATCH = 512

T = TypeVar("T")


class StoreUnavailable(Exception):
    """The database failed or did not answer in time. A late write may still commit."""


@dataclass(slots=True)
class _Job:
    future: asyncio.Future[Any]
    timer: asyncio.TimerHandle
    charge: Charge | None
    entry: Callable[[Overdrawn | None], Object] | None
    action: Callable[[], Any] | None
    result: Any = None
    error: Exception | None = None


class Writer:
    """Jobs commit in the order they were given, whether or not anyone still awaits them."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="writer", daemon=True)
        self._thread.start()

    def charge(self, charge: Charge) -> asyncio.Future[Overdrawn | None]:
        return self._submit(charge, None, None)

    def record(
        self, entry: Callable[[Overdrawn | None], Object], charge: Charge | None = None
    ) -> asyncio.Future[Overdrawn | None]:
        """Apply a charge, and append the entry that is made from its verdict."""
        return self._submit(charge, entry, None)

    def run(self, action: Callable[[], T]) -> asyncio.Future[T]:
        """Run ORM code. If it raises, only its own writes are undone."""
        return self._submit(None, None, action)

    async def close(self) -> None:
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join, settings.LIMITS.store_seconds)

    def _submit(
        self,
        charge: Charge | None,
        entry: Callable[[Overdrawn | None], Object] | None,
        action: Callable[[], Any] | None,
    ) -> asyncio.Future[Any]:
        future = self._loop.create_future()
        timer = self._loop.call_later(settings.LIMITS.store_seconds, _time_out, future)
        self._jobs.put(_Job(future, timer, charge, entry, action))
        return future

    def _work(self) -> None:
        running = True
        while running:
            taken = [self._jobs.get()]
            while len(taken) < MAX_BATCH and not self._jobs.empty():
                taken.append(self._jobs.get())
            batch = [job for job in taken if job]
            running = len(batch) == len(taken)
            if batch:
                _commit_or_fail(batch)
                with suppress(RuntimeError):  # the loop has closed, so nobody waits
                    self._loop.call_soon_threadsafe(_release, batch)
        connection.close()


def _commit_or_fail(batch: Sequence[_Job]) -> None:
    try:
        _commit(batch)
    except Exception as error:
        store_failed = isinstance(error, OperationalError)
        if store_failed:
            connection.close()
        if store_failed or len(batch) == 1:
            logger.error("%d writes failed to commit: %r", len(batch), error)
            for job in batch:
                job.error = StoreUnavailable()
        else:  # One call's fault must not refuse the others that shared its transaction.
            for job in batch:
                job.result = job.error = None
                _commit_or_fail([job])


def _commit(batch: Sequence[_Job]) -> None:
    with transaction.atomic():
        if charged := [job for job in batch if job.charge]:
            verdicts = budgets.settle([job.charge for job in batch if job.charge])
            for job, verdict in zip(charged, verdicts, strict=True):
                job.result = verdict
        entries: list[Object] = []
        for job in batch:
            if job.entry:
                entries.append(job.entry(job.result))
            elif job.action:
                if entries:  # An action may write records too, and they follow these.
                    chain.append(entries)
                    entries = []
                try:
                    with transaction.atomic():
                        job.result = job.action()
                except DatabaseError:
                    raise
                except Exception as error:
                    job.error = error
        chain.append(entries)


def _time_out(future: asyncio.Future[Any]) -> None:
    if not future.done():
        future.set_exception(StoreUnavailable())


def _release(batch: Sequence[_Job]) -> None:
    for job in batch:
        job.timer.cancel()
        if job.future.done():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.result)
