"""The whole database as one file, by each database's own means. Calls go on meanwhile."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection

from governance import system
from governance.errors import Problem


def place() -> str:
    name = connection.settings_dict["NAME"]
    return f"the database {name}" if settings.CLUSTER else str(settings.HOME)


def is_empty() -> bool:
    if settings.CLUSTER:
        return not connection.introspection.table_names()
    return not _sqlite_file().exists()


def dump(target: Path) -> None:
    system.touch_private(target)
    if settings.CLUSTER:
        _postgresql("pg_dump", "--format=custom", f"--file={target}")
        return
    try:
        with (
            closing(sqlite3.connect(_sqlite_file())) as live,
            closing(sqlite3.connect(target)) as copy,
        ):
            live.backup(copy)
    except sqlite3.Error as error:
        raise Problem(f"cannot copy the database: {error}") from None


def load(source: Path) -> None:
    """All of it or none."""
    if settings.CLUSTER:
        _postgresql("pg_restore", "--single-transaction", "--no-owner", "--no-acl", str(source))
        return
    file = _sqlite_file()
    # SQLite would apply a leftover WAL file to the restored database.
    if (journal := file.with_name(f"{file.name}-wal")).exists():
        raise Problem(f"{journal} is left from another database; move it away")
    source.replace(file)
    system.sync_folder(file.parent)


def _sqlite_file() -> Path:
    return Path(connection.settings_dict["NAME"])


def _postgresql(program: str, *arguments: str) -> None:
    from psycopg.conninfo import make_conninfo

    if not shutil.which(program):
        raise Problem(f"{program} is not installed; it comes with PostgreSQL's client programs")
    given = connection.settings_dict
    named = {"dbname": "NAME", "user": "USER", "host": "HOST", "port": "PORT"}
    options = {key: given[name] for key, name in named.items() if given[name]} | given["OPTIONS"]
    address = make_conninfo(**({"connect_timeout": 10} | options))
    # Not among the arguments, where every user of the host could read it.
    password = {"PGPASSWORD": given["PASSWORD"]} if given["PASSWORD"] else {}
    done = subprocess.run(
        [program, "--no-password", f"--dbname={address}", *arguments],
        env=os.environ | password,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise Problem(f"{program} failed: {done.stderr.strip()}")
