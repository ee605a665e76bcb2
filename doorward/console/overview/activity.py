"""Hourly call counts and the latest records, for the overview."""

from datetime import UTC, datetime
from typing import NamedTuple

from governance.access.roles import trails_for
from governance.audit import index
from governance.audit.search import Search
from governance.models import Record, User


class Hour(NamedTuple):
    start: datetime
    calls: int
    denied: int
    """Of those calls."""
    findings: int


def hourly(user: User, since: datetime) -> list[Hour]:
    """The calls that this user may see, from the hour of `since` on. Idle hours are left out."""
    first = since.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    return [Hour(*row) for row in index.engine.hours(trails_for(user), first)]


def latest(user: User, limit: int) -> list[Record]:
    """The newest records that this user may see."""
    return Search(trails_for(user)).first(limit)
