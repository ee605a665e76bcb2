"""Applying an agent's policy to what the detectors find, in either direction."""

import asyncio
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar, TypeVarTuple

from governance.detect import Finding, Inspection, Treatment, inspect
from governance.detect.base import Place
from governance.jsontext import Json
from governance.limits import tokens
from governance.policy.decisions import CompiledPolicy
from proxy.call import Call
from proxy.refusals import Blocked
from proxy.views import AgentView, PinView

INLINE_BYTES = 64 * 1024
NOTHING = frozenset[str]()
ACTION_OF = {"secret": "secrets", "pii": "pii"}
"""The key of `inspection` for a category; the rest are `injection`."""

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


def screened(call: Call, value: Json, place: Place, root: str = "") -> Json:
    """What may pass of a value, which is the value itself unless something is redacted."""
    found = examine(call, value, place, root)
    if call.enforcing:
        if found.blocked:
            raise Blocked(found.findings, ran=call.forwarded, wrote=call.forwarded and call.writes)
        return found.value
    if found.blocked:
        call.would("inspection", Blocked.CODE)
    return value


def examine(call: Call, value: Json, place: Place, root: str, subject: str = "") -> Inspection:
    """Inspect part of a call, and note the findings for its record."""
    policy, waived = call.agent.policy, NOTHING
    if policy.spec.exceptions:
        waived = policy.waived(subject or call.subject, call.pin.offered_hash if call.pin else None)
    found = inspect(value, place, _treatment(policy, call.agent.tenant.pii_patterns, waived), root)
    if found.findings:
        call.note(found.findings)
        reaches_agent = place != "request" and not (found.blocked and call.enforcing)
        if reaches_agent and any(f.category not in ACTION_OF for f in found.findings):
            call.notes["warned"] = True  # of injection, which makes its source untrusted
    return found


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
    return tokens.size(value, enough=INLINE_BYTES)


async def without_stalling(size: int, work: Callable[[*Ts], T], *args: *Ts) -> T:
    """Do work whose cost grows with a size: in a thread, if that is large."""
    return await asyncio.to_thread(work, *args) if size > INLINE_BYTES else work(*args)


@lru_cache(maxsize=4096)
def _treatment(
    policy: CompiledPolicy, patterns: tuple[tuple[str, str], ...], waived: frozenset[str]
) -> Treatment:
    actions = policy.spec.inspection
    return Treatment(actions.injection, actions.secrets, actions.pii, patterns, waived)
