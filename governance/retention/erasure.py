"""Taking what was pruned out of SQLite's files, where deleting a row leaves it readable."""

import time
from contextlib import suppress

from django.conf import settings
from django.db import OperationalError
from filelock import Timeout

from governance import system
from governance.audit import index, sqlite
from governance.db import database
from governance.db.lock_release import short_transaction
from governance.errors import Problem

QUICK_VACUUM_BYTES = 64 * 1024 * 1024
"""VACUUM holds the write lock throughout, so beside a gateway only a small file gets one."""
CHECKPOINT_ATTEMPTS = 40
CHECKPOINT_WAIT_MS = 100


class Unfinished(Problem):
    """The rows are deleted, but their bytes may still be in a file."""


def erase() -> bool:
    """Returns whether the file was rewritten whole. If not, only freed space was zeroed."""
    try:
        with system.lock(settings.HOME / "erase.lock"):
            _rebuild_index()
            rewritten = _vacuum()
            _empty_log()
    except OperationalError as error:
        raise Unfinished(str(error)) from None
    return rewritten


def _rebuild_index() -> None:
    """FTS5 keeps the words of a deleted row until it merges them away.

    Its `optimize` would merge them, but in SQLite 3.40 repeated runs of it corrupt the index.
    """
    copied = None
    while True:
        with short_transaction():
            indexed = index.indexed()
            if copied is None or copied > indexed:  # `audit reindex` has begun meanwhile
                sqlite.begin_copy()
                copied = 0
            if low := index.first_id_after(copied, indexed):
                copied = index.batch_end(low, min(indexed, low + sqlite.SPAN))
                sqlite.add_to_copy(low, copied)
            if not index.first_id_after(copied, indexed):
                sqlite.replace_with_copy()
                return


def _vacuum() -> bool:
    pages = _pragma("page_count") - _pragma("freelist_count")
    if pages * _pragma("page_size") <= QUICK_VACUUM_BYTES:
        database.first_value("VACUUM")
        return True
    with suppress(Timeout), system.lock(settings.HOME / "serve.lock", wait=False):
        database.first_value("VACUUM")
        return True
    return False


def _empty_log() -> None:
    """Truncate the WAL, in short attempts: writers are blocked while one waits for readers."""
    usual = _pragma("busy_timeout")
    _pragma(f"busy_timeout={CHECKPOINT_WAIT_MS}")
    try:
        for _ in range(CHECKPOINT_ATTEMPTS):
            if not _pragma("wal_checkpoint(TRUNCATE)"):
                return
            time.sleep(CHECKPOINT_WAIT_MS / 1000)
    finally:
        _pragma(f"busy_timeout={usual}")
    raise Unfinished("another process is still reading them")


def _pragma(text: str) -> int:
    return int(database.first_value(f"PRAGMA {text}"))
