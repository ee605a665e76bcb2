"""Reading servers now, for a command or a view."""

import asyncio
from collections.abc import Sequence

from governance.audit.changes import DOORWARD, Actor
from governance.net.errors import UpstreamError
from governance.offload.pool import run_blocking
from toolregistry.access import target_of
from toolregistry.models import Server
from toolregistry.pins.definitions import Catalogue
from toolregistry.pins.reading import PINLESS, read_afresh
from toolregistry.pins.recording import record_catalogue, record_failure
from toolregistry.upstream.pool import Pool
from toolregistry.upstream.target import Target

AT_ONCE = 8

Reading = Catalogue | UpstreamError


def read_targets(targets: Sequence[Target], with_resources: bool = False) -> list[Reading]:
    return run_blocking(_read_all(targets, frozenset() if with_resources else PINLESS))


def sync_servers(servers: Sequence[Server], *, by: Actor) -> list[Reading]:
    """Read each server and record what it offers, or why it could not be read."""
    targets = [target_of(server) for server in servers]
    readings = read_targets(targets, with_resources=True)
    return [_record(*pair, by) for pair in zip(targets, readings, strict=True)]


def _record(target: Target, reading: Reading, by: Actor) -> Reading:
    if isinstance(reading, Catalogue):
        try:
            record_catalogue(target, reading, by=by)
        except UpstreamError as error:
            reading = error
    if isinstance(reading, UpstreamError):
        record_failure(target, reading)
    return reading


def sync_remote_servers() -> None:
    """Those that have been read before. A process is read by the worker that runs it."""
    servers = Server.objects.select_related("tenant").exclude(revision="")
    sync_servers([server for server in servers if not server.spec.get("command")], by=DOORWARD)


async def _read_all(targets: Sequence[Target], skipped: frozenset[str]) -> list[Reading]:
    pool, turn = Pool(), asyncio.Semaphore(AT_ONCE)

    async def read(target: Target) -> Reading:
        try:
            async with turn:
                return await read_afresh(pool, target, skipped)
        except UpstreamError as error:
            return error

    try:
        return await asyncio.gather(*map(read, targets))
    finally:
        await pool.close()
