"""The format of a record: its fields, its hash, and its row in the database.

The format is stored data. A field may be added only if records without it hash as before.
"""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet

from governance import jsontext
from governance.jsontext import Json, Object
from governance.models import Record
from governance.text import printable

GENESIS = "0" * 64
MAX_TEXT = 2048
MAX_DEPTH = 512

TEXT_FIELDS = (
    *("tenant", "event", "actor", "agent", "session", "call_id", "method", "tool"),
    *("decision", "outcome", "guard", "code"),
)
JSON_FIELDS = ("args", "findings", "approval", "details")
NUMBER_FIELDS = ("policy_revision", "duration_ms")
FIELDS = ("seq", "ts", *TEXT_FIELDS, *JSON_FIELDS, *NUMBER_FIELDS, "prev", "hash")

_BLANK: Object = {**dict.fromkeys(FIELDS[:-1]), "findings": []}


def entry(tenant: str, event: str, **fields: Json) -> Object:
    """A record that has no place in a chain yet."""
    made = _BLANK | fields
    made["tenant"], made["event"] = tenant, event
    if len(made) != len(_BLANK):
        raise TypeError(f"a record has no field {made.keys() - _BLANK.keys()}")
    for name in TEXT_FIELDS:
        made[name] = printable(text, MAX_TEXT) if (text := made[name]) else None
    return made


def hash_of(unhashed: Object) -> str:
    return hashlib.sha256(jsontext.dumps_sorted(unhashed).encode()).hexdigest()


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def to_row(record: Object, ts: Any) -> list[Any]:
    """Values for the columns in `FIELDS`, given the time as the database wants it."""
    return [
        record["seq"],
        ts,
        *[record[name] or "" for name in TEXT_FIELDS],
        *["" if record[n] == _BLANK[n] else jsontext.dumps(record[n]) for n in JSON_FIELDS],
        *[record[name] for name in NUMBER_FIELDS],
        record["prev"],
        record["hash"],
    ]


def from_row(row: Object) -> Object:
    """The record that a row of `FIELDS` holds. A damaged column is kept as it is, to be seen."""
    record = {name: row[name] for name in FIELDS}
    record["ts"] = row["ts"] and timestamp(row["ts"])
    for name in TEXT_FIELDS:
        record[name] = row[name] or None
    for name in JSON_FIELDS:
        try:
            record[name] = jsontext.loads(row[name], MAX_DEPTH) if row[name] else _BLANK[name]
        except jsontext.BadJson:
            record[name] = str(row[name])
    return record


def as_dict(record: Record) -> Object:
    return from_row(vars(record))


def stream(records: QuerySet[Record], page: int = 2000) -> Iterator[Object]:
    """One tenant's records in chain order, in constant memory and with no long transaction."""
    rows = records.order_by("seq").values(*FIELDS)
    batch = list(rows[:page])
    while batch:
        yield from map(from_row, batch)
        batch = list(rows.filter(seq__gt=batch[-1]["seq"])[:page])
