"""Counting calls, in a way that adds up over workers.

A worker counts in plain dictionaries and writes its totals to a file each second. A scrape reads
only files, a dead worker's too, so no counter falls whichever worker answers. prometheus-client's
own counters would cost each call several times as much.
"""

import contextlib
import json
import logging
import os
import secrets
import shutil
import tempfile
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from proxy.call import Call
from proxy.observers import Observers, method_of

logger = logging.getLogger(__name__)

FOLDER = "DOORWARD_TALLIES"
"""The variable by which `serve` tells its workers where to write."""
WRITE_SECONDS = 1
ALIVE_SECONDS = 5
BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

Labels = tuple[str, ...]
Table = defaultdict[Labels, list[float]]
"""A histogram's row is a count for each bound, one for what is past them all, and the sum."""


def _table(width: int) -> Table:
    return defaultdict(lambda: [0] * width)


def _tables() -> dict[str, Table]:
    histograms = {name: _table(len(BOUNDS) + 2) for name in ("seconds", "server_seconds")}
    return {"calls": _table(1), "findings": _table(1), **histograms}


@contextlib.contextmanager
def shared_folder() -> Iterator[None]:
    """Workers that start within this add up their counts."""
    folder = os.environ[FOLDER] = tempfile.mkdtemp(prefix="doorward-metrics-")
    try:
        yield
    finally:
        del os.environ[FOLDER]
        shutil.rmtree(folder, ignore_errors=True)


@dataclass
class Totals:
    tables: dict[str, Table] = field(default_factory=_tables)
    workers: int = 0
    running: int = 0
    cpu_seconds: float = 0

    def add(self, written: str) -> None:
        worker = json.loads(written)
        for name, rows in worker["tables"].items():
            for labels, numbers in rows:
                row = self.tables[name][tuple(labels)]
                row[:] = map(sum, zip(row, numbers, strict=True))
        self.cpu_seconds += worker["cpu_seconds"]
        if time.monotonic() - worker["at"] < ALIVE_SECONDS:
            self.workers += 1
            self.running += worker["running"]


class Tally:
    def __init__(self, observers: Observers) -> None:
        self._observers = observers
        self._tables = _tables()
        self._calls, self._findings, self._seconds, self._server_seconds = self._tables.values()
        folder = os.environ.get(FOLDER)  # A pid can come again, so it would not do for a name.
        self._file = Path(folder, f"{secrets.token_hex(8)}.json") if folder else None
        self._failing = False

    def count(self, call: Call, result: str, seconds: float) -> None:
        where = tenant, server = call.agent.tenant.name, call.server.name if call.server else ""
        self._calls[tenant, server, method_of(call), result][0] += 1
        row = self._seconds[where]
        row[bisect_left(BOUNDS, seconds)] += 1
        row[-1] += seconds
        if call.forwarded:
            row, seconds = self._server_seconds[where], call.answered_at - call.sent_at
            row[bisect_left(BOUNDS, seconds)] += 1
            row[-1] += seconds
        for finding in call.findings:
            self._findings[tenant, finding.category, finding.severity][0] += 1

    async def write(self) -> None:
        if not self._file:
            return
        try:
            self._file.parent.mkdir(mode=0o700, exist_ok=True)  # if temporary files were swept
            (draft := self._file.with_suffix(".new")).write_text(self._text())
            draft.replace(self._file)
        except OSError as error:
            if not self._failing:
                logger.warning("this worker's metrics stand still: %s", error)
            self._failing = True
        else:
            self._failing = False

    async def totals(self) -> Totals:
        totals = Totals()
        await self.write()
        if not self._file:
            totals.add(self._text())
            return totals
        for file in self._file.parent.glob("*.json"):
            totals.add(file.read_text())
        return totals

    def _text(self) -> str:
        return json.dumps(
            {
                "tables": {name: list(table.items()) for name, table in self._tables.items()},
                "running": self._observers.running,
                "cpu_seconds": time.process_time(),
                "at": time.monotonic(),
            }
        )
