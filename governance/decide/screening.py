"""What may pass of a server's words: an answer, a notice, a question or a definition."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from governance import jsontext
from governance.decide.inputs import Facts, Pin
from governance.detect import RULES, Finding, Treatment, inspect
from governance.detect.base import Kind, Place
from governance.detect.engine import Action, Patterns
from governance.detect.examples import reads_as_words
from governance.detect.fields import with_leaves
from governance.detect.markers import SECRET, Mask
from governance.detect.passages import LetThrough
from governance.jsontext import Json
from governance.masks.masks import Issued, Masks
from governance.masks.scrubbing import Scrubber
from governance.policy.decisions import CompiledPolicy

NOTHING = frozenset[str]()
ACTION_OF: dict[str, Kind] = {"secret": "secrets", "pii": "pii"}
"""The key of `inspection` for a category; the rest are `injection`."""
PROTOCOL_KEYS = frozenset({"type", "mimeType", "resultType", "role", "level"})
MAX_REPEATED = 100
"""Secrets that are looked for without their context. Each costs a pass over the answer."""
RARE_LENGTH = 16
"""Shorter words may also be the name of a database or a user."""


class Screened(NamedTuple):
    value: Json
    """To pass on, unless it is `blocked`."""
    findings: tuple[Finding, ...]
    blocked: bool
    would_block: bool
    """Under `monitor`, which neither blocks nor masks."""
    warned: bool
    """Whether a finding of injection reaches the agent, which makes its source untrusted."""
    masked: Issued


def screen(
    value: Json,
    place: Place,
    subject: str,
    facts: Facts,
    *,
    root: str = "",
    wrote: bool = False,
    masked: Issued | None = None,
) -> Screened:
    """Judge a result, a resource's `definition`, or the `request` that answers a server's question.

    `wrote` says that the call has changed something, so that its result is not lost over a secret.
    `masked` is what the call's earlier messages had masked.
    """
    issued, enforcing = dict(masked or {}), facts.policy.enforcing

    def mask(label: str, text: str) -> str:
        if (label, text) not in issued:
            issued[label, text] = facts.masks.marker(label, text)
        return issued[label, text]

    applied = treatment(subject, facts, wrote and place == "result")
    if place == "request":  # The answer to a question cannot wait for approval.
        passed, findings, blocked = inspect(value, place, applied, root)
        blocked = blocked or bool(maskable(facts.policy, findings))
    else:
        passed, findings, blocked = inspect(value, place, applied, root, mask)
    if passed is value and not (findings or blocked or issued or facts.masks.known_secrets):
        return Screened(value, (), False, False, False, issued)
    injected = place != "request" and any(f.category not in ACTION_OF for f in findings)
    if not enforcing:
        return Screened(value, findings, False, blocked, injected, {})
    if place == "result" and not blocked:
        passed = _without_repeats(passed, _secrets(facts.masks, issued, wrote), mask)
    return Screened(passed, findings, blocked, False, injected and not blocked, issued)


def objections(policy: CompiledPolicy, pin: Pin) -> list[Finding]:
    """The findings in a pinned definition that keep it from an agent."""
    if not pin.findings:
        return []
    excepted = policy.waived(pin.subject, pin.offered_hash)
    return [
        finding
        for finding in pin.findings
        if finding.severity == "critical" and finding.rule not in excepted
        if action_on(policy, finding) in ("block", "redact")
    ]


def action_on(policy: CompiledPolicy, finding: Finding) -> Action:
    action: Action = getattr(policy.spec.inspection, ACTION_OF.get(finding.category, "injection"))
    return action


def maskable(policy: CompiledPolicy, findings: Iterable[Finding]) -> list[Finding]:
    """The secrets known only by their context, unless the policy redacts them or lets them pass."""
    guarded = policy.spec.inspection.secrets == "block"
    return [f for f in findings if guarded and f.rule in RULES and RULES[f.rule].masked]


def waived(subject: str, facts: Facts) -> frozenset[str]:
    if not facts.policy.spec.exceptions:
        return NOTHING
    return facts.policy.waived(subject, facts.pin.offered_hash if facts.pin else None)


def treatment(subject: str, facts: Facts, wrote: bool = False) -> Treatment:
    usual = _treatment(facts.policy, facts.pii_patterns, waived(subject, facts), wrote)
    if facts.policy.spec.exceptions and (passages := facts.policy.passages(subject)):
        return replace(usual, let_through=LetThrough(passages, facts.keyed))
    return usual


@lru_cache(maxsize=4096)
def _treatment(
    policy: CompiledPolicy, patterns: Patterns, waived: frozenset[str], wrote: bool
) -> Treatment:
    actions = policy.spec.inspection
    secrets: Action = "mask" if wrote and actions.secrets == "block" else actions.secrets
    return Treatment(actions.injection, secrets, actions.pii, patterns, waived)


def _secrets(masks: Masks, issued: Issued, wrote: bool) -> list[str]:
    """Those to mask also where they stand without the context that gave them away.

    A plain word may be a user's name too, so in a whole file it is left where it is no password.
    """
    found = [text for label, text in issued if label == SECRET]
    unnamed = [text for text in masks.known_secrets if wrote or text not in found]
    rare = [
        text
        for text in found
        if len(text) >= RARE_LENGTH or not reads_as_words(text.encode(errors="surrogatepass"))
    ]
    return [*unnamed, *rare][:MAX_REPEATED]


def _without_repeats(value: Json, secrets: list[str], mask: Mask) -> Json:
    if not secrets:
        return value
    scrub, texts = Scrubber(secrets, SECRET, words=True), jsontext.leaves(value)
    own = (
        (p, t) for p, t in texts if isinstance(t, str) and not PROTOCOL_KEYS.intersection(p[-1:])
    )
    return with_leaves(value, {path: scrub.text(text, mask) for path, text in own})
