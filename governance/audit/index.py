"""Updating the search index and the counts of calls from new records, off the call path."""

import time
from typing import Any

from django.db.models import Sum
from django.db.models.functions import Length

from governance.audit import postgresql, sqlite, tallies
from governance.db import database
from governance.db.lock_release import short_transaction
from governance.models import Record, Span, Tally

BATCH_BYTES = 1024 * 1024
LAST_ID = 2**63 - 1
_FIRST_UNINDEXED = f"SELECT min(id) FROM governance_record WHERE id > {sqlite.INDEXED}"

engine: Any = postgresql if database.is_postgresql() else sqlite


def indexed() -> int:
    """The id of the last record that was taken in."""
    return int(database.first_value(f"SELECT {sqlite.INDEXED}"))


def catch_up(seconds: float = 2) -> None:
    """Index new records. When the time is up, the rest is left for the next run."""
    until = time.monotonic() + seconds
    if not _next_id():
        return
    up_to = postgresql.last_committed_id() if engine is postgresql else LAST_ID
    while time.monotonic() < until:
        with step_transaction():
            filled = step(up_to)
        if not filled:
            return


def step(up_to: int = LAST_ID) -> bool:
    """Index one batch, inside the caller's transaction. Returns whether more is waiting."""
    if low := _next_id(up_to):
        high = batch_end(low, min(up_to, low - low % sqlite.SPAN + sqlite.SPAN - 1))
        engine.add(low, high)
        tallies.add(low, high)
    return bool(_next_id(up_to))


def remove(tenant: str, low: int, high: int) -> None:
    """Take out a tenant's records with these ids, in the transaction that deletes them."""
    engine.remove(tenant, low, high)
    tallies.remove(tenant, low, high)


def first_id_after(id: int, up_to: int) -> int | None:
    return Record.objects.filter(id__gt=id, id__lte=up_to).values_list("id", flat=True).first()


def batch_end(low: int, high: int) -> int:
    """`high`, or a lower id if the arguments up to it would make a long transaction."""
    while high > low:
        batch = Record.objects.filter(id__range=(low, high))
        if (batch.aggregate(size=Sum(Length("args")))["size"] or 0) <= BATCH_BYTES:
            break
        high = low + (high - low) // 4
    return high


step_transaction = postgresql.step_transaction if engine is postgresql else short_transaction


def clear() -> None:
    with step_transaction():
        engine.clear()
        Span.objects.all().delete()
        Tally.objects.all().delete()


def _next_id(up_to: int = LAST_ID) -> int | None:
    low: int | None = database.first_value(_FIRST_UNINDEXED)
    return low if low and low <= up_to else None
