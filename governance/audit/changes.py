"""Recording what an actor did, in the transaction that does it."""

from django.db.models import F

from governance.audit import chain, records
from governance.jsontext import Json
from governance.models import Generation, Tenant, User

Actor = User | str
"""A signed-in user, or the name of the operator's command line or of Doorward itself."""

DOORWARD = "system:doorward"


def record(tenant: Tenant, event: str, by: Actor, **fields: Json) -> None:
    chain.append([records.entry(tenant.name, event, actor=str(by), **fields)])


def record_change(tenant: Tenant, event: str, by: Actor, **fields: Json) -> None:
    """Record something that the call path must learn of."""
    record(tenant, event, by, **fields)
    announce_change()


def announce_change() -> None:
    if not Generation.objects.update(number=F("number") + 1):
        Generation.objects.create(pk=1, number=1)
