"""A cluster's Celery worker and beat."""

import os
import signal
import subprocess
from contextlib import contextmanager


@contextmanager
def running_jobs(doorward, env, log):
    with log.open("a") as output:
        command = [*doorward, "cluster", "worker", "--beat"]
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output, process_group=0)
    try:
        yield process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
