"""Committing records in a transaction of their own, which is all that most calls write.

At each SQL statement a thread gives up the GIL and must win it back from the event loop. So in
SQLite one statement does it all. It builds on the heads that the last commit left, and a trigger
refuses it if someone else has appended since.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from operator import itemgetter
from typing import Any

from django.db import IntegrityError, connections

from governance.audit import chain, records
from governance.db import database
from governance.jsontext import Object

_COLUMNS = ", ".join(records.FIELDS)
_VIEW = f"""
    CREATE TEMP VIEW IF NOT EXISTS appended AS SELECT {_COLUMNS} FROM governance_record;
    CREATE TEMP TRIGGER IF NOT EXISTS append INSTEAD OF INSERT ON appended BEGIN
        UPDATE governance_chainhead SET seq = NEW.seq, hash = NEW.hash
            WHERE tenant = NEW.tenant AND seq = NEW.seq - 1 AND hash = NEW.prev;
        SELECT RAISE(ABORT, 'the head has moved') WHERE changes() = 0;
        INSERT INTO governance_record ({_COLUMNS})
            VALUES ({", ".join(f"NEW.{name}" for name in records.FIELDS)});
    END
"""


class Appender:
    """It belongs to one thread."""

    def __init__(self) -> None:
        self._heads: dict[str, chain.Head] = {}
        self._prepared: sqlite3.Connection | None = None
        self._store: Any = connections["default"]

    def commit(self, entries: Sequence[Object]) -> None:
        known = self._heads.keys() >= set(map(itemgetter("tenant"), entries))
        if known and self._store.vendor == "sqlite" and len(entries) <= chain.ROWS_PER_INSERT:
            with suppress(IntegrityError), self._store.wrap_database_errors:
                self._commit_at_once(entries)
                return
        with database.side_by_side():
            heads = chain.append(entries)
        self._heads |= heads

    def _commit_at_once(self, entries: Sequence[Object]) -> None:
        if self._prepared is None or self._prepared is not self._store.connection:
            self._store.ensure_connection()
            self._store.connection.executescript(_VIEW)
            self._prepared = self._store.connection
        heads, values = {}, []
        for tenant, group in chain.by_tenant(entries):
            heads[tenant], rows = chain.linked(self._heads[tenant], group, self._store)
            for row in rows:
                values += row
        self._prepared.execute(_insert(len(entries)), values)
        self._heads |= heads


@cache
def _insert(rows: int) -> str:
    return "INSERT INTO appended VALUES " + ",".join(
        [f"({','.join('?' * len(records.FIELDS))})"] * rows
    )
