"""A disk cache of embeddings. If its file cannot be used, search is slower but still works."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from governance import system

logger = logging.getLogger(__name__)


class EmbeddingCache:
    """For one thread. Several threads and processes may each open the same file."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        if self._path:
            with self._closing_on_error():
                system.make_private_folder(self._path.parent, parents=True)
                self._db = sqlite3.connect(self._path, isolation_level=None)
                self._db.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                    "CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)"
                )
        return self

    def __exit__(self, *_: object) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def get(self, digest: bytes) -> bytes:
        """Empty if there is none."""
        if self._db:
            with self._closing_on_error():
                rows = self._db.execute("SELECT vector FROM vectors WHERE digest = ?", (digest,))
                return b"".join(vector for (vector,) in rows)
        return b""

    def put(self, digest: bytes, vector: bytes) -> None:
        if self._db:
            with self._closing_on_error():
                self._db.execute("REPLACE INTO vectors VALUES (?, ?)", (digest, vector))

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            logger.warning("Embeddings are not being kept in %s: %s", self._path, error)
            self.__exit__()
