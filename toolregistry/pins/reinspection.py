"""Keeping stored findings in step with the detectors, which an upgrade may have changed."""

from django.db import transaction

from governance.audit.changes import DOORWARD
from governance.db.locks import lock_tenant
from toolregistry.models import Server, Version
from toolregistry.pins.findings import as_stored, detectors_hash, published
from toolregistry.pins.reevaluation import reevaluate
from toolregistry.pins.transitions import PINS_PER_TRANSACTION, Changes


def reinspect() -> None:
    stale = Version.objects.exclude(detectors=detectors_hash())
    for server in Server.objects.filter(pk__in=stale.values("pin__server")):
        own, moved = stale.filter(pin__server=server).select_related("pin"), False
        while batch := list(own[:PINS_PER_TRANSACTION]):
            moved |= _inspect(server, batch)
        if moved:
            reevaluate(server, DOORWARD)


def _inspect(server: Server, versions: list[Version]) -> bool:
    """Returns whether the findings in an offered version changed."""
    found = {version: as_stored(published(version.pin, version)) for version in versions}
    differing = [v for v, columns in found.items() if columns["findings"] != v.findings]
    with transaction.atomic():
        lock_tenant(server.tenant.name)
        Version.objects.filter(pk__in=[v.pk for v in versions]).update(detectors=detectors_hash())
        for version in differing:
            Version.objects.filter(pk=version.pk).update(**found[version])
        changes = Changes(server.tenant, DOORWARD)
        offered = server.pins.filter(current__in=differing).select_related("current")
        for pin in offered:
            changes.note(pin, "pin.inspected")
        changes.write()
    return bool(offered)
