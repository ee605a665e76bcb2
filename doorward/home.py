"""The folder that holds an installation's state."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from governance import system
from governance.errors import Problem
from toolregistry.pins.reinspection import reinspect

DATABASE_FILE = "doorward.sqlite3"
MOVED_FILE = "moved-to-cluster"


def prepare() -> None:
    """Create the home and bring its database up to date. Safe to run beside a server."""
    if settings.CLUSTER_FAULTS:
        heading = "DATABASE_URL or REDIS_URL is set, so this is a cluster, and:"
        raise Problem("\n  ".join([heading, *settings.CLUSTER_FAULTS]))
    try:
        system.make_private_folder(settings.HOME, parents=True)
        if settings.CLUSTER:
            if _is_behind():
                with connection.patient():  # type: ignore[attr-defined]
                    _migrate()
            reinspect()
            return
        if (settings.HOME / MOVED_FILE).exists():
            raise Problem(
                f"{settings.HOME} has moved to a cluster: set DATABASE_URL and REDIS_URL. "
                f"To go back to it as it was then, stop the cluster and delete {MOVED_FILE} there"
            )
        with system.lock(settings.HOME / "migrate.lock"):
            database = settings.HOME / DATABASE_FILE
            if not database.exists():
                system.touch_private(database)  # SQLite gives its journal the same mode.
            _migrate()
            reinspect()
    except OSError as error:
        raise Problem(f"cannot use {settings.HOME} as DOORWARD_HOME: {error.strerror}") from None


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _migrate() -> None:
    if _is_behind():
        call_command("migrate", verbosity=0, skip_checks=True)
