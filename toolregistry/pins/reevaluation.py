"""Letting a server's pins follow its lockfile, its `pinning` and its tenant's exceptions.

What a lockfile withdraws commits with it. The rest can wait, and may be thousands, so they move
afterwards in short transactions.
"""

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial

from django.db.models import Q

from governance.audit.changes import DOORWARD, Actor
from toolregistry.models import Pin, Server
from toolregistry.pins.automatic import WAITING, AutoPinner
from toolregistry.pins.transitions import PINS_PER_TRANSACTION, Changes, change_pins


def unsettled(tenants: Collection[str]) -> list[Server]:
    """Their servers that have a pin which may move."""
    pins = Pin.objects.filter(Q(lock_is_stale=True) | Q(status__in=WAITING))
    servers = Server.objects.filter(tenant__name__in=tenants, pk__in=pins.values("server"))
    return list(servers.select_related("tenant"))


def withdraw_uncovered(server: Server, by: Actor) -> Counter[str]:
    """In the transaction that stores its lockfile. Counts like `reevaluate`."""
    pinner = AutoPinner(server, changes := Changes(server.tenant, by))
    moved = pinner.reevaluate(pinner.uncovered())
    changes.write()
    return moved


def reevaluate(server: Server, by: Actor) -> Counter[str]:
    """Counts the pins that moved, by their new status."""
    due = AutoPinner(server, Changes(server.tenant, by)).due()
    ids, moved = list(due.values_list("pk", flat=True)), Counter[str]()
    for start in range(0, len(ids), PINS_PER_TRANSACTION):
        plan = partial(_plan, server.pk, ids[start : start + PINS_PER_TRANSACTION])
        moved += change_pins(server.tenant, by, plan)
    return moved


def foresee(server: Server, by: Actor) -> Callable[[], Counter[str]]:
    """Counts as `reevaluate` would under the settings of now, even once those are rolled back."""
    pinner = AutoPinner(server, Changes(server.tenant, by))
    new_lock = server.pins.filter(lock_is_stale=True).exists()
    pins = server.pins.all() if new_lock else pinner.due()
    return partial(pinner.reevaluate, pins, new_lock=new_lock)


def finish_interrupted() -> None:
    """For an `apply` that was killed after it had stored a lockfile."""
    stale = Pin.objects.filter(lock_is_stale=True)
    for server in Server.objects.filter(pk__in=stale.values("server")):
        reevaluate(server, DOORWARD)


def _plan(server_id: int, ids: list[int], changes: Changes) -> Counter[str]:
    if (server := Server.objects.filter(pk=server_id).first()) is None:
        return Counter()
    pinner = AutoPinner(server, changes)
    return pinner.reevaluate(pinner.due().filter(pk__in=ids))
