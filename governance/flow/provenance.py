"""Where the values in a call's arguments were first seen. Only keyed digests are kept."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from governance import vault
from governance.db import housekeeping
from governance.flow.traces import Trace, traces_in
from governance.jsontext import Json, Object
from governance.models import Sighting

DIGEST_BYTES = 8
RESULTS_PER_AGENT = 200
KEPT = timedelta(hours=24)
MAX_ASKED = 100
MAX_SHOWN = 8

_ALIKE = "FROM governance_sighting WHERE agent_id = %s AND untrusted = %s"
_TRIM = (
    f"DELETE {_ALIKE} AND id <= "
    f"(SELECT id {_ALIKE} ORDER BY id DESC LIMIT 1 OFFSET {RESULTS_PER_AGENT})"
)
_INSERT = (
    "INSERT INTO governance_sighting (untrusted, source, digests, seen_at, agent_id) "
    "SELECT %s, %s, %s, %s, id FROM governance_agent WHERE id = %s"
)


def digests_of(agent_id: int, result: Json, asked: Json) -> bytes:
    """Of what a result brought. What it only repeats from its request, it did not."""
    if not (found := traces_in(result)):
        return b""
    brought = set(found) - set(traces_in(asked))
    sites = {site for trace in brought if (site := trace.site)}
    return b"".join(sorted(map(_digester(agent_id), brought | sites)))


class Seen(NamedTuple):
    agent_id: int
    untrusted: bool
    source: str
    digests: bytes


def remember(results: Sequence[Seen]) -> None:
    """Untrusted results are counted apart, so that ordinary reading cannot push them out."""
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        cursor.executemany(_INSERT, [(*seen[1:], now, seen.agent_id) for seen in results])
        for alike in {seen[:2] for seen in results}:
            cursor.execute(_TRIM, [*alike, *alike])


def origins(agent_id: int, traces: Sequence[Trace]) -> list[Object]:
    """The first sighting of each value that has one, those from untrusted sources first."""
    if not (asked := traces[:MAX_ASKED]):
        return []
    digest, now = _digester(agent_id), timezone.now()
    sought = (t for trace in asked for t in (trace, trace.site) if t)
    wanted = {int.from_bytes(digest(trace), sys.byteorder): trace for trace in sought}
    first: dict[Trace, Sighting] = {}
    for seen in Sighting.objects.filter(agent=agent_id, seen_at__gt=now - KEPT).order_by("id"):
        for key in set(wanted).intersection(memoryview(seen.digests).cast("Q")):
            first[wanted.pop(key)] = seen
    known = dict.fromkeys(trace if trace in first else trace.site for trace in asked)
    found = [(trace, first[trace]) for trace in known if trace and trace in first]
    return [
        {
            "kind": trace.kind,
            "value": trace.text,
            "source": seen.source,
            "untrusted": seen.untrusted,
            "seen_at": seen.seen_at.isoformat(),
        }
        for trace, seen in sorted(found, key=lambda pair: not pair[1].untrusted)[:MAX_SHOWN]
    ]


def forget_old() -> None:
    housekeeping.delete(Sighting.objects.filter(seen_at__lt=timezone.now() - KEPT))


def _digester(agent_id: int) -> Callable[[Trace], bytes]:
    key = bytes.fromhex(vault.mac("provenance", str(agent_id)))
    keyed = hashlib.blake2b(key=key, digest_size=DIGEST_BYTES)

    def digest(trace: Trace) -> bytes:
        (hashed := keyed.copy()).update(":".join(trace).encode())
        return hashed.digest()

    return digest
