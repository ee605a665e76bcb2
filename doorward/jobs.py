"""The periodic jobs. An embedded `serve` runs them itself, and a cluster's Celery worker does."""

from collections.abc import Callable
from typing import NamedTuple

from doorward.console.common import resending
from doorward.operations import audit_maintenance
from governance.approvals import lifecycle
from governance.audit import index
from governance.flow import conversations, provenance
from governance.limit_settings import LIMITS
from governance.limits import counters
from governance.masks import store
from governance.notifications import outbox, sending
from proxy.processes import last_used
from proxy.store import parts
from proxy.tasks import store as tasks
from toolregistry.pins import reevaluation, sync


class Job(NamedTuple):
    seconds: float
    run: Callable[[], None]


JOBS = {
    "expire-approvals": Job(5, lifecycle.sweep),
    "index-records": Job(2, index.catch_up),
    "finish-relocking": Job(60, reevaluation.finish_interrupted),
    "send-notifications": Job(0.25, sending.send_due),
    "end-notifications": Job(2, outbox.end_unwanted),
    "forget-old-notifications": Job(3600, outbox.forget_old),
    "verify-chains": Job(600, audit_maintenance.verify_if_due),
    "prune-records": Job(3600, audit_maintenance.prune_if_due),
    "forget-old-budgets": Job(3600, counters.forget_old_windows),
    "forget-old-sightings": Job(3600, provenance.forget_old),
    "forget-old-announcements": Job(3600, conversations.forget_old_announcements),
    "forget-old-processes": Job(3600, last_used.forget_old),
    "forget-masked-values": Job(600, store.forget_expired),
    "forget-old-forms": Job(600, resending.forget_old),
    "forget-abandoned-parts": Job(3600, parts.forget_abandoned),
    "forget-old-tasks": Job(600, tasks.forget_expired),
}
CLUSTER_JOBS = JOBS | {"sync-servers": Job(LIMITS.sync_seconds, sync.sync_remote_servers)}
"""An embedded gateway needs no `sync-servers`: it reads servers over its own connections."""
