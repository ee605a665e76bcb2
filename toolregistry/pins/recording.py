"""Bringing the stored pins in line with what a server was seen to offer."""

from django.db import transaction
from django.utils import timezone

from governance import jsontext
from governance.audit.changes import Actor, announce_change
from governance.text import printable
from toolregistry.models import Pin, Server, Version
from toolregistry.pins.definitions import Catalogue, Definition
from toolregistry.pins.review import settle
from toolregistry.servers import target_of
from toolregistry.upstream.errors import UpstreamError
from toolregistry.upstream.target import Target

MAX_WARNINGS = 5
CHANGES_PER_TRANSACTION = 100


def record_catalogue(target: Target, catalogue: Catalogue, *, by: Actor) -> None:
    """Write the differences, in short transactions so that a large server stalls no call."""
    server = _still_current(target)
    if server is None:
        return
    seen = {(k, n): h for k, n, h in server.pins.values_list("kind", "name", "current__hash")}
    changes: list[tuple[tuple[str, str], int, Definition | None]] = [
        (key, position, definition)
        for position, (key, definition) in enumerate(catalogue.definitions.items())
        if seen.get(key) != definition.hash
    ]
    if catalogue.complete:
        changes += [(k, 0, None) for k, h in seen.items() if h and k not in catalogue.definitions]
    for start in range(0, len(changes), CHANGES_PER_TRANSACTION):
        with transaction.atomic():
            for key, position, definition in changes[start : start + CHANGES_PER_TRANSACTION]:
                _record(server, key, position, definition, by)

    with transaction.atomic():
        if (server.revision, server.capabilities) != (catalogue.revision, catalogue.capabilities):
            announce_change()
        Server.objects.filter(pk=server.pk).update(
            revision=catalogue.revision,
            capabilities=catalogue.capabilities,
            read_at=timezone.now(),
            error="\n".join(list(dict.fromkeys(catalogue.warnings))[:MAX_WARNINGS]),
        )


def record_failure(target: Target, error: UpstreamError) -> None:
    """Note that a server could not be read. Its pins stand."""
    if server := _still_current(target):
        said = printable(error.for_operator, 4000, keep="\n")
        Server.objects.filter(pk=server.pk).update(error=said)


def _still_current(target: Target) -> Server | None:
    """The server, unless it was changed or removed while it was being read."""
    tenant, _, name = target.name.partition("/")
    server = Server.objects.select_related("tenant").filter(tenant__name=tenant, name=name).first()
    return server if server and target_of(server).fingerprint == target.fingerprint else None


def _record(
    server: Server, key: tuple[str, str], position: int, definition: Definition | None, by: Actor
) -> None:
    pin, created = server.pins.get_or_create(
        kind=key[0], name=key[1], defaults={"position": position}
    )
    version = _version(pin, definition) if definition else None
    if pin.current == version:  # another process recorded it first
        return
    pin.current = version
    settle(pin, "pin.added" if created else "pin.changed" if version else "pin.removed", by)


def _version(pin: Pin, definition: Definition) -> Version:
    if known := pin.versions.filter(hash=definition.hash).first():
        return known
    problem, warnings = definition.fitness()
    return pin.versions.create(
        hash=definition.hash,
        text=jsontext.dumps(definition.body),
        claims_read_only=definition.claims_read_only,
        problem=problem,
        warnings=warnings,
    )
