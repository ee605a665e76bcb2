"""The folder that holds an installation's state."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from governance.errors import Problem
from toolregistry.pins.reinspection import reinspect


def prepare() -> None:
    """Create the home and bring its database up to date. Safe to run beside a server."""
    try:
        settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(settings.HOME / "migrate.lock", mode=0o600):
            database = settings.HOME / "doorward.sqlite3"
            if not database.exists():
                database.touch(mode=0o600)  # SQLite gives its journal the same mode.
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, skip_checks=True)
            reinspect()
    except OSError as error:
        raise Problem(f"cannot use {settings.HOME} as DOORWARD_HOME: {error.strerror}") from None
