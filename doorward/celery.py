"""A cluster's periodic jobs as Celery tasks, which `doorward cluster worker` and `beat` run."""

import logging
import os
import threading

import django
from celery import Celery, beat, signals
from django.conf import settings
from django.db import Error, connection

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "doorward.settings")
django.setup()

from doorward.jobs import CLUSTER_JOBS
from governance import system
from governance.limit_settings import LIMITS

logger = logging.getLogger(__name__)
# At INFO it would log three lines for each run of each job.
logging.getLogger("celery").setLevel(max(logging.WARNING, logging.root.level))

SHORTEST_PERIOD = 0.5
SHORTEST_WAIT = 30
"""Seconds that a run may wait in the queue before it is dropped: the next does the same work."""

# Without Celery's help for Django, which would reconnect to the database for every task.
app = Celery("doorward", fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL,
    broker_connection_max_retries=None,
    broker_transport_options={
        "global_keyprefix": "doorward:celery:",
        "socket_timeout": LIMITS.store_seconds,
        "socket_connect_timeout": LIMITS.store_seconds,
    },
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    # Celery warns if this is unset. No task here is affected by it.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    # Notifications are sent by threads that outlive their task. And one for each job means that
    # no job waits for another.
    worker_pool="threads",
    worker_concurrency=len(CLUSTER_JOBS),
    beat_scheduler="doorward.celery:Scheduler",
    beat_schedule={
        name: {
            "task": name,
            "schedule": max(job.seconds, SHORTEST_PERIOD),
            "options": {"expires": max(job.seconds, SHORTEST_WAIT)},
        }
        for name, job in CLUSTER_JOBS.items()
    },
)


class Scheduler(beat.Scheduler):  # type: ignore[misc]
    """The schedule is fixed, so it needs no file. An outage is one line in the log."""

    _failing = False

    def apply_entry(self, entry: beat.ScheduleEntry, producer: object = None) -> None:
        try:
            self.apply_async(entry, producer=producer, advance=False)
        except beat.SchedulingError as error:
            if not self._failing:
                logger.error("no job can be queued: %s", error)
            self._failing = True
        else:
            self._failing = False


_running = {name: threading.Lock() for name in CLUSTER_JOBS}


def _register(name: str) -> None:
    def run() -> None:
        if not _running[name].acquire(blocking=False):
            return
        try:
            CLUSTER_JOBS[name].run()
            _touch_health_file("worker")
        except Error as error:
            logger.error("%s: the database failed: %r", name, error)
            connection.close()
        finally:
            _running[name].release()

    app.task(name=name)(run)


def _touch_health_file(part: str) -> None:
    """The container's health check looks at this file's age."""
    system.touch_private(settings.HOME / f"{part}.alive")


def _on_publish(**_: object) -> None:
    _touch_health_file("beat")


def _keep_our_logging(**_: object) -> None:
    """Connecting any handler stops Celery from replacing our logging, which redacts secrets."""


for _name in CLUSTER_JOBS:
    _register(_name)
signals.after_task_publish.connect(_on_publish)
signals.setup_logging.connect(_keep_our_logging)
