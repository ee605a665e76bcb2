"""The stdio process that a session last used of a server, kept as long as its budget would be."""

import time

from governance.limits.budgets import SESSION_KEPT_SECONDS
from governance.models import Counter


def swap(session_and_server: str, process_id: int) -> int | None:
    """Store this process's id, inside the caller's transaction. Returns the one before it."""
    key, expires = f"process:{session_and_server}", int(time.time()) + SESSION_KEPT_SECONDS
    before = Counter.objects.filter(key=key).values_list("requests", flat=True).first()
    Counter(key=key, requests=process_id, tokens=0, expires=expires).save()
    return before
