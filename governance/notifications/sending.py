"""Emptying the outbox. Each channel has threads of its own, so a hung one holds up no other."""

import logging
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from django.db import Error, connection
from django.utils.module_loading import import_string

from governance.access.roles import Right, require
from governance.audit.changes import Actor
from governance.errors import Problem
from governance.models import Channel, Policy
from governance.notifications import outbox
from governance.notifications.messages import Message, NotSent
from governance.vault import BrokenSeal

logger = logging.getLogger(__name__)

THREADS_PER_CHANNEL = 4
THREADS_PER_TENANT = 128

SENDERS = {
    "desktop": "desktop.show",
    "webhook": "posting.webhook",
    "slack": "posting.slack",
    "email": "mail.send",
}
"""Imported on first use, since most gateways need one at most."""

_running: dict[threading.Thread, tuple[int, int]] = {}
"""The tenant and channel of each thread. Only `send_due` touches it."""


def send_due() -> None:
    """Start sending what is due, without waiting for any receiver."""
    for thread in [thread for thread in _running if not thread.is_alive()]:
        del _running[thread]
    if outbox.is_empty():
        return
    tenants = Counter(tenant for tenant, _ in _running.values())
    channels = Counter(channel for _, channel in _running.values())
    for tenant, channel in list(outbox.due().values_list("approval__tenant", "channel")):
        if channels[channel] < THREADS_PER_CHANNEL and tenants[tenant] < THREADS_PER_TENANT:
            tenants[tenant] += 1
            channels[channel] += 1
            # A daemon, since stopping must not wait for a receiver; the lease covers the loss.
            thread = threading.Thread(target=_work, args=[channel], name="notify", daemon=True)
            _running[thread] = tenant, channel
            thread.start()


def _work(channel_id: int) -> None:
    try:
        drain(channel_id)
    except Error as error:
        logger.error("the database failed: %r", error)
    finally:
        connection.close()


def drain(channel_id: int) -> None:
    while (row := outbox.claim(channel_id)) and row.channel:
        if not connection.in_atomic_block:
            connection.close()  # rather than hold it while a receiver hangs
        outbox.finish_attempt(row, attempt(row.channel, Message.of(row)))


def attempt(channel: Channel, message: Message) -> NotSent | None:
    try:
        import_string(f"{__package__}.{SENDERS[channel.kind]}")(channel, message)
    except NotSent as failure:
        return failure
    except BrokenSeal as broken:
        return NotSent(str(broken))
    except Exception as error:  # Its text could quote the address.
        return NotSent(f"sending raised {type(error).__name__}")
    return None


def send_test(policy: Policy, *, by: Actor) -> list[tuple[Channel, NotSent | None]]:
    """Try each channel once, past the outbox. Call it outside any transaction."""
    require(by, policy.tenant, Right.MANAGE)
    if not (channels := list(policy.channels.all())):
        raise Problem(f"the policy {policy} has no 'approval.notify'")
    messages = [Message.sample(policy) for _ in channels]
    with ThreadPoolExecutor(len(channels)) as threads:
        return list(zip(channels, threads.map(attempt, channels, messages), strict=True))
