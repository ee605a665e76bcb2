"""What a policy's patterns, as typed so far, would make of a tenant's tools."""

from collections.abc import Mapping
from typing import NamedTuple

from pydantic import ValidationError

from governance.policy.decisions import CompiledPolicy
from governance.policy.patterns import Patterns
from governance.policy.schema import PolicySpec
from toolregistry.models import Pin

SHOWN = 200
TONES = {"runs": "good", "asks": "wait", "not pinned": "quiet", "denied": "bad"}


class Matches(NamedTuple):
    total: int
    allowed: int
    tools: list[tuple[str, str, str]]
    """The first of those that a pattern allows, each with its fate and that fate's tone."""
    more: int
    idle: list[str]
    """Patterns that match nothing, which is often a misspelling."""


def matches(tenant: str, patterns: Mapping[str, list[str]]) -> Matches:
    offered = Pin.objects.filter(server__tenant__name=tenant).exclude(current=None)
    pins = list(
        offered.exclude(kind=Pin.Kind.INSTRUCTIONS)
        .select_related("server", "approved")
        .defer("server__sealed", "server__lock", "approved__text")
        .order_by("server__name", "-kind", "name")
    )
    sound = {key: list(filter(_is_sound, globs)) for key, globs in patterns.items()}
    policy, allow = CompiledPolicy(PolicySpec.model_validate(sound)), Patterns(sound["allow"])
    subjects = [pin.subject for pin in pins]
    fates = [(s, _fate(pin, policy)) for s, pin in zip(subjects, pins, strict=True) if s in allow]
    idle = [
        glob
        for glob in dict.fromkeys(glob for globs in patterns.values() for glob in globs)
        # Resources are not pinned, so there is no list to match them against.
        if "/resource:" not in glob and not any(map(Patterns([glob]).__contains__, subjects))
    ]
    return Matches(
        total=len(pins),
        allowed=len(fates),
        tools=[(subject, fate, TONES[fate]) for subject, fate in fates[:SHOWN]],
        more=max(0, len(fates) - SHOWN),
        idle=idle,
    )


def _fate(pin: Pin, policy: CompiledPolicy) -> str:
    terms = policy.terms(pin.subject)
    if not terms.allowed:
        return "denied"
    if pin.status != Pin.Status.PINNED:
        return "not pinned"
    return "asks" if (not pin.reads_only if terms.mutating is None else terms.mutating) else "runs"


def _is_sound(glob: str) -> bool:
    try:
        PolicySpec(allow=[glob])
    except ValidationError:
        return False
    return True
