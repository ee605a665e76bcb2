"""Transactions that take less than the whole write lock, which `atomic` takes in both databases."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error, connection, connections, transaction


def is_postgresql() -> bool:
    return connection.vendor == "postgresql"


@contextmanager
def side_by_side(allowed: bool = True) -> Iterator[None]:
    """A transaction that, in PostgreSQL, runs beside others of its kind.

    It must lock each row before reading it: counters first, then chain heads, each in key order.
    """
    wrapper: Any = connections["default"]
    wrapper.shares_lock = allowed
    try:
        with transaction.atomic():
            yield
    finally:
        wrapper.shares_lock = False


@contextmanager
def one_moment() -> Iterator[None]:
    """A reading transaction, which sees one state of the database and stalls no call."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if is_postgresql() else "BEGIN")
        try:
            yield
        except BaseException:
            with suppress(Error):
                cursor.execute("ROLLBACK")
            raise
        # On the cursor that began it, so this fails if the connection was replaced meanwhile.
        cursor.execute("ROLLBACK")
