"""A call's masks in the store: looked up before its guards, and committed before its answer."""

from functools import partial
from typing import NamedTuple

from governance import jsontext, vault
from governance.detect.cursors import CURSOR, cursors_in
from governance.detect.markers import CREDENTIAL, INJECTION, PII_LABELS, SECRET
from governance.detect.strings import strings_in
from governance.jsontext import Json, Object
from governance.limit_settings import LIMITS
from governance.masks import revealing, store
from governance.masks.masks import CURSORS, Masks, Values, has_marker
from governance.masks.places import Place, places_in
from governance.masks.store import Stored
from governance.net import links
from governance.offload.lending import keep_packed
from governance.text import printable
from proxy.call import Call
from proxy.pipeline.screen import Screen
from proxy.store.thread import DatabaseThread
from proxy.store.writer import Writer
from toolregistry.wire.messages import Reply

MAX_PLACES = 200
"""A call that names more has none."""

Known = dict[str, dict[str, Stored]]


class Loaded(NamedTuple):
    masks: Masks
    known: Known
    """What is stored for the call, by address."""

    async def restored(self, call: Call) -> Object:
        """Its parameters with the values of its markers, which only the server may see."""
        if not self.masks.written:
            return call.params
        return call.params | {
            "arguments": await call.offload(_restored, self.masks, call.arguments)
        }


class ToKeep(NamedTuple):
    values: dict[str, Values]
    """By address."""
    lines: list[str]
    """Those that a person may have revealed."""


NO_MASKS, NOTHING_TO_KEEP = Loaded(Masks(), {}), ToKeep({}, [])


class Masker:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._thread = DatabaseThread("masks", LIMITS.store_seconds)

    async def load(self, call: Call) -> Loaded:
        places, addresses, marked = await call.offload(_wanted, call)
        if not (addresses or marked):
            return NO_MASKS
        known = await self._thread.run(partial(_load, call, addresses)) if addresses else {}
        if marked:
            return Loaded(await call.offload(_masks, call, places, known, call.params), known)
        return Loaded(_masks(call, places, known, None), known)

    async def keep(self, call: Call, loaded: Loaded, new: ToKeep, approval: Object | None) -> str:
        """Commit what the markers in an answer stand for, before the agent can send them back.

        Returns what the agent is to be told of that, if anything.
        """
        known, (found, lines) = loaded.known, new
        if not (found or lines):
            return ""
        queue = self._writer.of(call.agent.tenant.name)
        news = {a: v for a, v in found.items() if not store.is_current(known.get(a, {}), v)}
        if news:
            keyed = {_key(call, address): values for address, values in news.items()}
            merged = await self._thread.run(partial(store.merge, call.agent.id, keyed))
            await queue.run(partial(store.keep, call.agent.id, merged))
        if not lines:
            return ""
        tool, approval_id = printable(call.recorded_subject, 2000), (approval or {}).get("id")
        keep = partial(revealing.keep, call.agent.id, call.id, tool, approval_id, lines)
        url = links.masked_result_url(await queue.run(keep))
        if call.method != "tools/call":
            return ""
        return (
            "Doorward masked a secret in this result. The call ran, so there is no need to repeat "
            f"it. For a day, whoever approved it can reveal the secret at {url}"
        )

    def close(self) -> None:
        self._thread.close()


def masks_of(call: Call) -> Masks:
    """Like `Masker.load`, for code that may wait for the database."""
    places, addresses, _ = _wanted(call)
    return _masks(call, places, _load(call, addresses), call.params)


def _wanted(call: Call) -> tuple[list[Place], list[str], bool]:
    """A call's places, the addresses to look up, and whether it may hold a marker."""
    text = "\0".join(strings_in(call.params))
    if not call.server:
        return [], [], has_marker(text)
    places = []
    if call.method == "resources/read":
        places = places_in({"uri": call.params["uri"]})
    elif call.method == "tools/call" and call.pin:
        schema = call.pin.definition.body.get("inputSchema")
        declared = schema.get("properties") if isinstance(schema, dict) else None
        places = places_in(call.arguments, declared if isinstance(declared, dict) else None)
    places = places if len(places) <= MAX_PLACES else []
    may_page = ".ey" in text or ".ew" in text
    return places, [place.address for place in places] + [CURSORS] * may_page, has_marker(text)


def _load(call: Call, addresses: list[str]) -> Known:
    keys = {_key(call, address): address for address in addresses}
    return {keys[key]: stored for key, stored in store.load(call.agent.id, keys).items()}


def _masks(call: Call, places: list[Place], known: Known, marked: Object | None) -> Masks:
    values = {a: {marker: s.text for marker, s in stored.items()} for a, stored in known.items()}
    labels = _labels(call) if marked else ()
    return Masks(places, values, partial(_digest, call.agent.id), marked, labels)


def _digest(agent_id: int, text: Json) -> str:
    return vault.mac("mask", jsontext.dumps([agent_id, text]))


def _labels(call: Call) -> set[str]:
    """Those that this agent's results can be given.

    In a stored call, a marker without a tag is Doorward's own redaction of an argument.
    """
    if call.resumes:
        return set()
    actions, labels = call.agent.policy.spec.inspection, {SECRET, CREDENTIAL}
    if actions.injection == "redact":
        labels.add(INJECTION)
    if actions.pii == "redact":
        labels |= PII_LABELS | {label for label, _ in call.agent.tenant.pii_patterns}
    return labels


def _restored(masks: Masks, arguments: Json) -> Json:
    keep_packed(restored := masks.restored(arguments))
    return restored


def to_keep(screen: Screen, raw: Reply, masked: Reply, wrote: bool) -> ToKeep:
    masks = screen.facts.masks
    if not (masks.places or screen.findings or screen.masked):
        return NOTHING_TO_KEEP
    found = masks.to_keep(masked, screen.masked) if masks.places else {}
    if any(finding.rule == CURSOR.id for finding in screen.findings):
        found[CURSORS] = dict.fromkeys(map(jsontext.digest, cursors_in(masked)), "")
    if not (wrote and (secrets := masks.new_secrets(screen.masked))):
        return ToKeep(found, [])
    sent = "\0".join(strings_in(screen.call.params))
    new = [secret for secret in secrets if secret not in sent]
    return ToKeep(found, revealing.excerpts(raw, new))


def _key(call: Call, address: str) -> str:
    assert call.server
    target = call.server.target_for(call.agent)
    return vault.mac("place", f"{target.name}:{target.fingerprint}:{address}")
