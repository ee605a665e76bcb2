"""Keeping the search index and the hourly tallies up with the trail, off the call path."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Sum
from django.db.models.functions import Length

from governance.audit import sqlite
from governance.models import Record, Span, Tally

BATCH_BYTES = 1024 * 1024


def indexed() -> int:
    """The id of the last record that was taken in."""
    return Span.objects.order_by("number").values_list("last_id", flat=True).last() or 0


def catch_up(seconds: float = 2) -> None:
    """Take in new records. A backlog is left for the next run once the time is up."""
    until = time.monotonic() + seconds
    while _next_id() and time.monotonic() < until:
        with short_transaction():
            filled = step()
        if not filled:
            return


def step() -> bool:
    """Take in one batch, inside the caller's transaction. Returns whether more is waiting."""
    if low := _next_id():
        sqlite.add(low, batch_end(low, low - low % sqlite.SPAN + sqlite.SPAN - 1))
    return bool(_next_id())


def batch_end(low: int, high: int) -> int:
    """`high`, or a lower id if the arguments up to it would make a long transaction."""
    while high > low:
        batch = Record.objects.filter(id__range=(low, high))
        if (batch.aggregate(size=Sum(Length("args")))["size"] or 0) <= BATCH_BYTES:
            break
        high = low + (high - low) // 4
    return high


@contextmanager
def short_transaction() -> Iterator[None]:
    """One of many. SQLite does not queue writers, so calls get as long a turn after it."""
    with transaction.atomic():
        started = time.monotonic()
        yield
    time.sleep(time.monotonic() - started)


@transaction.atomic
def clear() -> None:
    sqlite.clear()
    Span.objects.all().delete()
    Tally.objects.all().delete()


def _next_id() -> int | None:
    return Record.objects.filter(id__gt=indexed()).values_list("id", flat=True).first()
