import secrets
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection

from doorward import home
from doorward.exit_codes import CHECK_FAILED
from doorward.management import base
from doorward.operations import sqlite_to_postgres
from governance import keyring
from governance.audit import verify
from governance.errors import Problem


class Command(base.WithActions):
    help = "Set up an installation on PostgreSQL and Redis, and run its periodic jobs."
    needs_database = False  # or a forgotten DATABASE_URL would make an embedded installation

    def add_arguments(self, parser: CommandParser) -> None:
        keys, _, worker, _, move = self.actions(
            parser, self.secrets, self.migrate, self.worker, self.beat, self.move
        )
        keys.add_argument(
            "--from", dest="source", type=Path, metavar="HOME", help="take an embedded one's keys"
        )
        worker.add_argument("--beat", action="store_true", help="also run the schedule")
        move.add_argument("source", type=Path, metavar="HOME", help="its DOORWARD_HOME")

    def secrets(self, source: Path | None, **options: Any) -> None:
        """Print new keys and passwords, as the lines of an .env file."""
        values = {keyring.variable(name): secrets.token_hex(32) for name in keyring.NAMES}
        if source:
            values |= sqlite_to_postgres.keys_of(source)
        values |= {name: secrets.token_hex(24) for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD")}
        self.say("\n".join(f"{name}={value}" for name, value in values.items()))

    def migrate(self, **options: Any) -> None:
        """Create the database's tables, or bring them up to date."""
        _prepare()
        self.say("The database is up to date.")

    def worker(self, beat: bool, **options: Any) -> None:
        """Run the periodic jobs, as a Celery worker."""
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        _celery("worker", *alone, *["--beat"] * beat)

    def beat(self, **options: Any) -> None:
        """Tell the workers when each job is due, as Celery's beat."""
        _celery("beat")

    def move(self, source: Path, **options: Any) -> None:
        """Copy a stopped embedded installation into this empty database, and retire it."""
        _prepare()
        try:
            chains = sqlite_to_postgres.move(source)
        except verify.Broken as broken:
            self.note(f"Nothing was moved, because a chain does not verify: {broken}")
            sys.exit(CHECK_FAILED)
        self.table(["TENANT", "LAST RECORD", "HASH"], [(c.tenant, c.seq, c.hash) for c in chains])
        self.note(f"Moved. Every chain verifies, and {source} will not start again.")


def _prepare() -> None:
    if not settings.CLUSTER:
        raise Problem("this needs a cluster: set DATABASE_URL and REDIS_URL")
    home.prepare()


def _celery(*arguments: str) -> None:
    _prepare()
    connection.close()  # `--beat` forks
    from doorward.celery import app  # slow to import, so not for --help

    if status := app.start(["--quiet", *arguments]):
        sys.exit(status)
