"""The periodic jobs as Celery tasks: `celery -A doorward.celery worker --beat`."""

import os

import django
from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "doorward.settings")
django.setup()

from doorward.jobs import JOBS

app = Celery("doorward")
app.config_from_object("django.conf:settings", namespace="CELERY")

for name, job in JOBS.items():
    app.task(name=name, ignore_result=True)(job.run)
app.conf.beat_schedule = {
    name: {"task": name, "schedule": job.seconds} for name, job in JOBS.items()
}
