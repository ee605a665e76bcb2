"""The periodic jobs. `serve` runs them itself; Celery's beat can run the same table."""

from collections.abc import Callable
from typing import NamedTuple

from governance.approvals import lifecycle
from governance.audit import checkpoints
from governance.limits import budgets


class Job(NamedTuple):
    seconds: float
    run: Callable[[], None]


JOBS = {
    "expire-approvals": Job(5, lifecycle.sweep),
    "take-checkpoints": Job(3600, checkpoints.take_all),
    "forget-old-budgets": Job(3600, budgets.forget_old_windows),
}
