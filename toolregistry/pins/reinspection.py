"""Keeping stored findings in step with the detectors, which an upgrade may have changed."""

from django.db import transaction

from governance.audit.changes import DOORWARD
from toolregistry.models import Server, Version
from toolregistry.pins.automatic import AutoPinner
from toolregistry.pins.findings import as_stored, detectors_hash, published
from toolregistry.pins.transitions import save_change

VERSIONS_PER_TRANSACTION = 100


def reinspect() -> None:
    stale = Version.objects.exclude(detectors=detectors_hash()).select_related("pin")
    touched: set[int] = set()
    while batch := list(stale[:VERSIONS_PER_TRANSACTION]):
        found = [as_stored(published(version.pin, version)) for version in batch]
        with transaction.atomic():
            for version, columns in zip(batch, found, strict=True):
                Version.objects.filter(pk=version.pk).update(**columns)
                if columns["findings"] != version.findings:
                    version.pin.refresh_from_db()
                    if version.pin.current_id == version.pk:
                        save_change(version.pin, "pin.inspected", DOORWARD)
                        touched.add(version.pin.server_id)
    for id in touched:
        with transaction.atomic():
            for server in Server.objects.filter(pk=id):
                AutoPinner(server, DOORWARD).reevaluate()
