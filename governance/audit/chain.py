"""Appending to a tenant's chain. The SQL is written out because every call passes through it."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.utils import timezone

from governance.audit import records
from governance.db import database
from governance.jsontext import Object

ROWS_PER_INSERT = 500

_LOCK_HEAD = """
    INSERT INTO governance_chainhead (tenant, seq, hash) VALUES (%s, 0, %s)
    ON CONFLICT (tenant) DO UPDATE SET seq = governance_chainhead.seq RETURNING seq, hash
"""
_MOVE_HEAD = "UPDATE governance_chainhead SET seq = %s, hash = %s WHERE tenant = %s"
_INSERT = f"INSERT INTO governance_record ({', '.join(records.FIELDS)}) VALUES "
_ROW = f"({', '.join(['%s'] * len(records.FIELDS))})"


Head = tuple[int, str]
"""The number and the hash of a chain's last record."""

_tenant = itemgetter("tenant")


def append(entries: Iterable[Object]) -> dict[str, Head]:
    """Add entries to their tenants' chains, inside the caller's transaction."""
    store = connections["default"]
    if not store.in_atomic_block:
        raise RuntimeError("a record is written in the transaction of what it records")
    heads = {}
    with store.cursor() as cursor:
        for tenant, group in by_tenant(entries):
            cursor.execute(_LOCK_HEAD, [tenant, records.GENESIS])
            heads[tenant], rows = linked(cursor.fetchone(), group, store)
            _insert(cursor, rows)
            cursor.execute(_MOVE_HEAD, [*heads[tenant], tenant])
    return heads


def by_tenant(entries: Iterable[Object]) -> Iterator[tuple[str, Iterator[Object]]]:
    """In name order, so that two writers who lock heads in turn cannot deadlock."""
    return groupby(sorted(entries, key=_tenant), _tenant)


def linked(
    head: Head, entries: Iterable[Object], store: BaseDatabaseWrapper
) -> tuple[Head, list[list[Any]]]:
    """The head that follows from adding these entries, and their rows."""
    seq, last = head
    now = timezone.now()
    ts, column = records.timestamp(now), store.ops.adapt_datetimefield_value(now)
    rows = []
    for entry in entries:
        seq += 1
        record = records.as_stored(entry)
        record["seq"], record["ts"], record["prev"] = seq, ts, last
        record["hash"] = last = records.hash_of(record)
        rows.append(records.to_row(record, column))
    return (seq, last), rows


def _insert(cursor: CursorWrapper, rows: list[list[Any]]) -> None:
    if len(rows) > 1 and database.is_postgresql():  # whose driver binds many values slowly
        database.copy("governance_record", records.FIELDS, rows)
        return
    for start in range(0, len(rows), ROWS_PER_INSERT):
        chunk = rows[start : start + ROWS_PER_INSERT]
        cursor.execute(_INSERT + ",".join([_ROW] * len(chunk)), list(chain.from_iterable(chunk)))
