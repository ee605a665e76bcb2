"""Bringing the stored pins in line with what a server was seen to offer."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from governance import jsontext
from governance.audit.changes import Actor, announce_change
from governance.db.locks import lock_tenant
from governance.detect import sanitize
from governance.jsontext import Object
from governance.net.errors import Lost, TooLarge, UpstreamError
from governance.offload.pool import from_thread, size_of
from governance.offload.process import Ended, Overrun
from governance.text import printable
from toolregistry import profiles
from toolregistry.access import target_of
from toolregistry.models import Pin, Server, Version
from toolregistry.pins.automatic import AutoPinner
from toolregistry.pins.definitions import NAMELESS, TOOL, Catalogue, Definition
from toolregistry.pins.findings import LOOKALIKE, as_stored, published
from toolregistry.pins.lookalikes import lookalikes_of
from toolregistry.pins.transitions import PINS_PER_TRANSACTION, Changes, change_pins
from toolregistry.upstream.target import Target

MAX_WARNINGS = 5
CHARACTERS_PER_TRANSACTION = 256 * 1024
EXAMINING_WEIGHT = 1 / 4
"""An ordinary server's definitions are not worth starting another process for."""

Key = tuple[str, str]


class _Offer(NamedTuple):
    key: Key
    position: int = 0
    columns: Object | None = None
    """Of its version. None if it is no longer offered."""
    is_lookalike: bool = False


def record_catalogue(target: Target, catalogue: Catalogue, *, by: Actor) -> None:
    """Write the differences, in short transactions so that a large server stalls no call."""
    server = _still_current(target)
    if server is None:
        return
    _record_profile(server, catalogue)
    _reconsider_invalid(server, by)
    for offers in _batches(_differences(server, catalogue)):
        if not change_pins(server.tenant, by, partial(_note_offers, target, offers)):
            return

    with transaction.atomic():
        lock_tenant(server.tenant.name)
        if (server := _still_current(target)) is None:
            return
        unlisted = {kind: why for kind, why in server.unlisted.items() if kind in catalogue.skipped}
        unlisted |= {
            kind: _for_page(error.for_operator) for kind, error in catalogue.unlisted.items()
        }
        before = server.revision, server.capabilities, server.unlisted.keys()
        if before != (catalogue.revision, catalogue.capabilities, unlisted.keys()):
            announce_change(server.tenant)
        Server.objects.filter(pk=server.pk).update(
            revision=catalogue.revision,
            capabilities=catalogue.capabilities,
            read_at=timezone.now(),
            error="",
            unlisted=unlisted,
            warnings=sorted(
                dict.fromkeys(catalogue.warnings), key=lambda said: NAMELESS not in said
            )[:MAX_WARNINGS],
        )


def record_unchanged(target: Target) -> None:
    """Note that a server was read, and offers what it did before."""
    if server := _still_current(target):
        read_before = Server.objects.filter(pk=server.pk).exclude(read_at=None)
        read_before.update(read_at=timezone.now(), error="")


def record_failure(target: Target, error: UpstreamError) -> None:
    """Note that a server could not be read. Its pins stand."""
    if server := _still_current(target):
        Server.objects.filter(pk=server.pk).update(error=_for_page(error.for_operator))


def record_crash(target: Target, error: UpstreamError, in_a_row: int) -> None:
    """The target may be one agent's, so it is not compared with the server's own."""
    tenant, _, name = target.name.partition("/")
    Server.objects.filter(tenant__name=tenant, name=name).update(
        crash=_for_page(error.detail or str(error)), crashed_at=timezone.now(), crashes=in_a_row
    )


def _for_page(text: str) -> str:
    return printable(sanitize(text), 4000, keep="\n")


def _record_profile(server: Server, catalogue: Catalogue) -> None:
    """This comes first, since a lockfile that pins a tool accepts the profile with it."""
    tools = {d.name: d.body for d in catalogue.definitions.values() if d.kind == TOOL}
    profile = profiles.recognise(tools)
    if profile != server.profile and (profile or catalogue.has_all(TOOL)):
        with transaction.atomic():
            lock_tenant(server.tenant.name)
            Server.objects.filter(pk=server.pk).update(profile=profile)
            announce_change(server.tenant)


def _reconsider_invalid(server: Server, by: Actor) -> None:
    """An upgrade may have taught Doorward to serve what it could not."""
    invalid = server.pins.filter(status=Pin.Status.INVALID).select_related("current")
    for pin in invalid:
        assert pin.current
        problem, warnings = published(pin, pin.current).validity()
        if not problem:
            Version.objects.filter(pk=pin.current.pk).update(
                problem="", warnings=sanitize(warnings)
            )
            change_pins(server.tenant, by, partial(_note_valid, invalid.filter(pk=pin.pk)))


def _note_valid(pins: QuerySet[Pin], changes: Changes) -> None:
    for pin in pins.all():
        changes.note(pin, "pin.inspected")
        AutoPinner(pin.server, changes).pin_if_allowed(pin)


def _still_current(target: Target) -> Server | None:
    """The server, unless it was changed or removed while it was being read."""
    tenant, _, name = target.name.partition("/")
    server = Server.objects.select_related("tenant").filter(tenant__name=tenant, name=name).first()
    return server if server and target_of(server).fingerprint == target.fingerprint else None


def _differences(server: Server, catalogue: Catalogue) -> Iterator[_Offer]:
    seen = {(k, n): h for k, n, h in server.pins.values_list("kind", "name", "current__hash")}
    new_tools = (key[1] for key in catalogue.definitions if key[0] == TOOL and key not in seen)
    alike = {(TOOL, name) for name in lookalikes_of(server, new_tools)}
    listed = enumerate(catalogue.definitions.values())
    news = {position: new for position, new in listed if seen.get(new.key) != new.hash}
    examined = _examined(server.tenant.name, list(news.values()))
    for (position, definition), columns in zip(news.items(), examined, strict=True):
        yield _Offer(definition.key, position, columns, definition.key in alike)
    missing = (key for key, hash in seen.items() if hash and key not in catalogue.definitions)
    yield from (_Offer(key) for key in missing if catalogue.has_all(key[0]))


def _batches(offers: Iterable[_Offer]) -> Iterator[list[_Offer]]:
    batch, size = list[_Offer](), 0
    for offer in offers:
        batch.append(offer)
        size += len(offer.columns["text"]) if offer.columns else 0
        if len(batch) == PINS_PER_TRANSACTION or size > CHARACTERS_PER_TRANSACTION:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _examined(tenant: str, definitions: list[Definition]) -> list[Object]:
    size = size_of([definition.body for definition in definitions])
    try:
        return from_thread(tenant, int(size * EXAMINING_WEIGHT), _examine_all, definitions)
    except Overrun as limit:
        raise TooLarge(f"checking the server's definitions takes more than {limit}") from None
    except Ended as error:
        raise Lost("the server's definitions could not be checked", str(error)) from None


def _examine_all(definitions: list[Definition]) -> list[Object]:
    return list(map(_examine, definitions))


def _examine(definition: Definition) -> Object:
    """The columns of its version."""
    problem, warnings = definition.validity()
    return as_stored(definition) | {
        "hash": definition.hash,
        "text": jsontext.dumps(definition.body),
        "claims_read_only": definition.claims_read_only,
        "problem": sanitize(problem),
        "warnings": sanitize(warnings),
    }


def _note_offers(target: Target, offers: list[_Offer], changes: Changes) -> bool:
    """False if the server is no longer the one that was read."""
    if (server := _still_current(target)) is None:  # which may have another lockfile now
        return False
    named = server.pins.filter(kind__in=Pin.Kind.values, name__in=[o.key[1] for o in offers])
    pins = {(pin.kind, pin.name): pin for pin in named.select_related("current", "approved")}
    hashes = [offer.columns["hash"] for offer in offers if offer.columns]
    earlier = Version.objects.filter(pin__in=pins.values(), hash__in=hashes)
    versions = {(version.pin_id, version.hash): version for version in earlier}
    pinner = AutoPinner(server, changes)
    for (kind, name), position, columns, is_lookalike in offers:
        pin = pins.get((kind, name)) or Pin(server=server, kind=kind, name=name, position=position)
        if (pin.current and pin.current.hash) == (columns and columns["hash"]):
            continue  # Another process was first.
        if columns:
            pin.current = versions.get((pin.pk, columns["hash"])) or Version(pin=pin, **columns)
        else:
            pin.current = None
        pin.lock = pinner.lock_status(pin, pin.current)
        verb = "added" if pin.pk is None else "changed" if columns else "removed"
        changes.note(pin, f"pin.{verb}", [LOOKALIKE] if is_lookalike else [])
        pinner.pin_if_allowed(pin)
    return True
