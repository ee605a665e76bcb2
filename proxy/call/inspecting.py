"""Applying an agent's policy to what the detectors find, in either direction."""

import asyncio
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypeVar, TypeVarTuple

from governance import jsontext
from governance.detect import RULES, Finding, Inspection, Treatment, inspect
from governance.detect.base import Kind, Place
from governance.detect.engine import Action, Patterns
from governance.detect.examples import reads_as_words
from governance.detect.fields import with_leaves
from governance.detect.markers import SECRET, untagged
from governance.jsontext import Json
from governance.limits import token_estimate
from governance.masks.places import is_file_writer
from governance.policy.decisions import OUTBOUND, CompiledPolicy
from proxy.call.state import Call
from proxy.refusals import Blocked
from proxy.snapshot.config import AgentView, PinView
from toolregistry.upstream.scrubbing import Scrubber

INLINE_BYTES = 64 * 1024
NOTHING = frozenset[str]()
ACTION_OF: dict[str, Kind] = {"secret": "secrets", "pii": "pii"}
"""The key of `inspection` for a category; the rest are `injection`."""
PROTOCOL_KEYS = frozenset({"type", "mimeType", "resultType", "role", "level"})
MAX_REPEATED = 100
"""Secrets that are looked for without their context. Each costs a pass over the answer."""
RARE_LENGTH = 16
"""Shorter words may also be the name of a database or a user."""

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


def screened(call: Call, value: Json, place: Place, root: str = "") -> Json:
    """What may pass of a value, which is the value itself unless something is masked."""
    found = examine(call, value, place, root)
    if place == "request" and maskable(call, found.findings):
        found = found._replace(blocked=True)  # The answer to a question cannot wait for approval.
    passed = enforced(call, value, found)
    return _without_repeats(call, passed) if place == "result" and call.enforcing else passed


def enforced(call: Call, value: Json, found: Inspection) -> Json:
    if call.enforcing:
        if found.blocked:
            raise Blocked(found.findings, ran=call.forwarded, wrote=call.forwarded and call.writes)
        return found.value
    if found.blocked:
        call.would("inspection", Blocked.CODE)
    return value


def examine(call: Call, value: Json, place: Place, root: str, subject: str = "") -> Inspection:
    """Inspect part of a call, and note the findings for its record."""
    to_agent, patterns = place != "request", call.agent.tenant.pii_patterns
    wrote = place == "result" and call.forwarded and call.writes
    treatment = _treatment(call.agent.policy, patterns, waived(call, subject), wrote)
    if place == "request" and not call.forwarded and writes_local_files(call):
        treatment = treatment.whole_or_not_at_all()  # A marker would be saved in the file.
    mask = call.masks.mask if to_agent and call.enforcing else untagged
    found = inspect(value, place, treatment, root, mask)
    if found.findings:
        call.note(found.findings)
        reaches_agent = to_agent and not (found.blocked and call.enforcing)
        if reaches_agent and any(f.category not in ACTION_OF for f in found.findings):
            call.notes["warned"] = True  # of injection, which makes its source untrusted
    return found


def waived(call: Call, subject: str = "") -> frozenset[str]:
    if not (policy := call.agent.policy).spec.exceptions:
        return NOTHING
    return policy.waived(subject or call.subject, call.pin.offered_hash if call.pin else None)


def maskable(call: Call, findings: Iterable[Finding]) -> list[Finding]:
    """The secrets known only by their context, unless the policy redacts them or lets them pass."""
    guarded = call.agent.policy.spec.inspection.secrets == "block"
    return [f for f in findings if guarded and f.rule in RULES and RULES[f.rule].masked]


def writes_local_files(call: Call) -> bool:
    places = call.masks.places
    return bool(
        places
        and all(place.is_local and place.content for place in places)
        and call.pin
        and is_file_writer(call.pin.name)
        and call.server
        and call.server.target.is_on_this_host
        and OUTBOUND not in call.terms.labels
    )


def _without_repeats(call: Call, value: Json) -> Json:
    """A secret is masked also where it stands without the context that gave it away.

    A plain word may be a user's name too, so in a whole file it is left where it is no password.
    """
    masks = call.masks
    found = [text for label, text in masks.issued if label == SECRET]
    unnamed = [text for text in masks.known_secrets if call.writes or text not in found]
    rare = [text for text in found if len(text) >= RARE_LENGTH or not reads_as_words(_utf8(text))]
    if not (secrets := [*unnamed, *rare][:MAX_REPEATED]):
        return value
    scrub, texts = Scrubber(secrets, SECRET, words=True), jsontext.leaves(value)
    own = (
        (p, t) for p, t in texts if isinstance(t, str) and not PROTOCOL_KEYS.intersection(p[-1:])
    )
    return with_leaves(value, {path: scrub.text(text, masks.mask) for path, text in own})


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def objections(agent: AgentView, pin: PinView) -> list[Finding]:
    """The findings in a definition that keep it from this agent."""
    if not pin.findings:
        return []
    waived = agent.policy.waived(pin.subject, pin.offered_hash)
    actions = agent.policy.spec.inspection
    return [
        finding
        for finding in pin.findings
        if finding.severity == "critical" and finding.rule not in waived
        if getattr(actions, ACTION_OF.get(finding.category, "injection")) in ("block", "redact")
    ]


def size_of(value: Json) -> int:
    """Exact for a value that is small enough to inspect on the event loop."""
    return token_estimate.size(value, enough=INLINE_BYTES)


async def without_stalling(size: int, work: Callable[[*Ts], T], *args: *Ts) -> T:
    """Do work whose cost grows with a size: in a thread, if that is large."""
    return await asyncio.to_thread(work, *args) if size > INLINE_BYTES else work(*args)


@lru_cache(maxsize=4096)
def _treatment(
    policy: CompiledPolicy, patterns: Patterns, waived: frozenset[str], wrote: bool
) -> Treatment:
    actions = policy.spec.inspection
    secrets: Action = "mask" if wrote and actions.secrets == "block" else actions.secrets
    return Treatment(actions.injection, secrets, actions.pii, patterns, waived)
