"""A tenant's past calls, read quickly and in constant memory."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from governance import jsontext
from governance.audit.records import MAX_DEPTH
from governance.jsontext import Json, Object
from governance.models import Record

PAGE = 2000


class Past(NamedTuple):
    """A record, whose JSON is parsed on demand."""

    id: int
    seq: int
    ts: datetime
    duration_ms: float | None
    event: str
    agent: str
    session: str
    method: str
    tool: str
    decision: str
    guard: str
    code: str
    args: str
    findings: str
    approval: str
    details: str

    @property
    def started(self) -> float:
        return self.ts.timestamp() - (self.duration_ms or 0) / 1000

    @property
    def arguments(self) -> Json:
        return _parsed(self.args)

    @property
    def found(self) -> list[Object]:
        return _parsed(self.findings) or []

    @property
    def evidence(self) -> Object:
        return _parsed(self.approval) or {}

    @property
    def notes(self) -> Object:
        return _parsed(self.details) or {}


def span(tenant: str, since: datetime | None) -> range:
    """The `seq` of each record from that time on. A chain is in the order of time."""
    chain = Record.objects.filter(tenant=tenant).order_by("seq")
    numbers = chain.values_list("seq", flat=True)
    kept = range(numbers.first() or 1, (numbers.last() or 0) + 1)
    if since is None:
        return kept

    def is_recent(seq: int) -> bool:
        ts = chain.filter(seq__gte=seq).values_list("ts", flat=True).first()
        return ts is None or ts >= since

    return kept[bisect_left(kept, True, key=is_recent) :]


def read(
    tenant: str,
    numbers: range,
    events: Collection[str],
    advance: Callable[[int], None],
    agent: str | None = None,
) -> Iterator[Past]:
    """These events among these records. No cursor stays open between two pages."""
    rows = Record.objects.filter(tenant=tenant, event__in=events).order_by("seq")
    if agent is not None:
        rows = rows.filter(agent=agent)
    for start in numbers[::PAGE]:
        stop = min(start + PAGE, numbers.stop)
        page = rows.filter(seq__gte=start, seq__lt=stop).values_list(*Past._fields)
        yield from map(Past._make, page)
        advance(stop - start)


def _parsed(text: str) -> Json:
    return jsontext.loads(text, MAX_DEPTH) if text else None
