"""A call's masks in the store: looked up before its guards, and committed before its answer."""

from functools import partial

from governance import jsontext, vault
from governance.detect.cursors import CURSOR, cursors_in
from governance.detect.markers import CREDENTIAL, INJECTION, PII_LABELS, SECRET
from governance.detect.strings import strings_in
from governance.limit_settings import LIMITS
from governance.masks import revealing, store
from governance.masks.masks import CURSORS, Masks, Values
from governance.masks.places import Place, places_in
from governance.masks.store import Stored
from governance.net import links
from governance.text import printable
from proxy.call.inspecting import size_of, without_stalling
from proxy.call.state import Call
from proxy.store.thread import Lane
from proxy.store.writer import Writer
from toolregistry.wire import eras
from toolregistry.wire.messages import Reply

MAX_PLACES = 200
"""A call that names more has none."""

Known = dict[str, dict[str, Stored]]


class Masker:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._lane = Lane("masks", LIMITS.store_seconds)

    async def before(self, call: Call) -> Known:
        """Give a call its masks. Returns what is stored for it, by address."""
        places, addresses = await without_stalling(call.client.size, _wanted, call)
        known = await self._lane.run(partial(_load, call, addresses)) if addresses else {}
        await without_stalling(call.client.size, _equip, call, places, known)
        return known

    async def after(self, call: Call, known: Known, raw: Reply, masked: Reply) -> Reply:
        """Commit what the markers in an answer stand for, before the agent can send them back."""
        if not (call.masks.places or call.masks.issued or call.findings):
            return masked
        if call.masks.issued:
            call.notes["masked"] = call.masks.counts
        found, lines = await without_stalling(size_of(masked), _to_keep, call, raw, masked)
        news = {a: v for a, v in found.items() if not store.is_current(known.get(a, {}), v)}
        if news:
            keyed = {_key(call, address): values for address, values in news.items()}
            await self._writer.run(partial(store.keep, call.agent.id, keyed))
        if not lines:
            return masked
        tool, approval = printable(call.recorded_subject, 2000), (call.approval or {}).get("id")
        keep = partial(revealing.keep, call.agent.id, call.id, tool, approval, lines)
        url = links.masked_result_url(await self._writer.run(keep))
        if call.method != "tools/call":
            return masked
        return eras.with_text(
            masked,
            "Doorward masked a secret in this result. The call ran, so there is no need to repeat "
            f"it. For a day, whoever approved it can reveal the secret at {url}",
        )

    def close(self) -> None:
        self._lane.close()


def equip(call: Call) -> None:
    """`Masker.before`, for code that may wait for the database."""
    places, addresses = _wanted(call)
    _equip(call, places, _load(call, addresses))


def _wanted(call: Call) -> tuple[list[Place], list[str]]:
    """A call's places, and the addresses to look up."""
    if not call.server:
        return [], []
    places = []
    if call.method == "resources/read":
        places = places_in({"uri": call.params["uri"]})
    elif call.method == "tools/call" and call.pin:
        schema = call.pin.definition.body.get("inputSchema")
        declared = schema.get("properties") if isinstance(schema, dict) else None
        places = places_in(call.arguments, declared if isinstance(declared, dict) else None)
    places = places if len(places) <= MAX_PLACES else []
    may_page = any(".ey" in text or ".ew" in text for text in strings_in(call.params))
    return places, [place.address for place in places] + [CURSORS] * may_page


def _load(call: Call, addresses: list[str]) -> Known:
    keys = {_key(call, address): address for address in addresses}
    return {keys[key]: stored for key, stored in store.load(call.agent.id, keys).items()}


def _equip(call: Call, places: list[Place], known: Known) -> None:
    values = {a: {marker: s.text for marker, s in stored.items()} for a, stored in known.items()}
    call.masks = Masks(
        places, values, lambda text: vault.mac("mask", jsontext.dumps([call.agent.id, text]))
    )
    call.masks.take(call.params, _labels(call))


def _labels(call: Call) -> set[str]:
    """Those that this agent's results can be given."""
    actions, labels = call.agent.policy.spec.inspection, {SECRET, CREDENTIAL}
    if actions.injection == "redact":
        labels.add(INJECTION)
    if actions.pii == "redact":
        labels |= PII_LABELS | {label for label, _ in call.agent.tenant.pii_patterns}
    return labels


def _to_keep(call: Call, raw: Reply, masked: Reply) -> tuple[dict[str, Values], list[str]]:
    """The values by address, and the lines that a person may have revealed."""
    found = call.masks.to_keep(masked)
    if any(finding.rule == CURSOR.id for finding in call.findings):
        found[CURSORS] = dict.fromkeys(map(jsontext.digest, cursors_in(masked)), "")
    if not (call.writes and (secrets := call.masks.new_secrets)):
        return found, []
    sent = "\0".join(strings_in(call.params))
    return found, revealing.excerpts(raw, [secret for secret in secrets if secret not in sent])


def _key(call: Call, address: str) -> str:
    assert call.server
    target = call.server.target_for(call.agent)
    return vault.mac("place", f"{target.name}:{target.fingerprint}:{address}")
