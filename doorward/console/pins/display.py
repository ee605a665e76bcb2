"""A pin as its reviewer is shown it, on its own page and among others."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from governance import jsontext
from governance.detect import RULES, Finding
from toolregistry.models import Pin, Version
from toolregistry.pins import effects, labels
from toolregistry.pins.diffs import Change, differences
from toolregistry.pins.findings import EXPLANATIONS, exceptions_for, findings_of
from toolregistry.pins.lookalikes import Lookalike

HISTORY = 20


class PinDisplay(NamedTuple):
    pin: Pin
    findings: list[tuple[Finding, str]]
    """Each with what its rule looks for."""
    lookalikes: list[Lookalike]
    suggestion: effects.Suggestion | None
    proposed: str
    """The effect that the form preselects. A mere `suggestion` never makes it "reads"."""
    flow: Sequence[labels.Label] = ()


class PastVersion(NamedTuple):
    version: Version
    changes: list[Change] | None
    """From the version seen before it. None for the first."""
    findings: list[tuple[Finding, str]]


def shown(pin: Pin, lookalikes: dict[str, list[Lookalike]]) -> PinDisplay:
    found = explained(findings_of(pin))
    if pin.kind != Pin.Kind.TOOL or pin.current is None:
        return PinDisplay(pin, found, [], None, "")
    tool = pin.current.definition
    # A reviewer's "mutates" carries over to a new version; "reads" must be confirmed again.
    stands = pin.approved_id == pin.current_id or pin.effect == Pin.Effect.MUTATES
    hinted = Pin.Effect.READS if pin.current.claims_read_only else Pin.Effect.MUTATES
    proposed = pin.effect if stands and pin.effect else hinted
    suggestion = None if effects.is_annotated(tool) else effects.suggest(tool)
    return PinDisplay(
        pin, found, lookalikes.get(pin.name, []), suggestion, proposed, labels.suggest(tool)
    )


def history(pin: Pin) -> list[PastVersion]:
    """The latest versions, newest first."""
    return [
        PastVersion(
            version,
            differences(earlier.definition, version.definition) if earlier else None,
            explained([Finding(**finding) for finding in version.findings]),
        )
        for version, earlier in pairwise([*pin.versions.all()[: HISTORY + 1], None])
        if version
    ][:HISTORY]


def exceptions_to_paste(pin: Pin) -> str:
    lines = []
    for exception in exceptions_for(pin, pin.current) if pin.current else ():
        first, *rest = (f"{key}: {jsontext.dumps(value)}" for key, value in exception.items())
        lines += [f"  - {first}", *(f"    {line}" for line in rest)]
    return "\n".join(["exceptions:", *lines]) if lines else ""


def explained(findings: list[Finding]) -> list[tuple[Finding, str]]:
    return [
        (
            found,
            RULES[found.rule].summary if found.rule in RULES else EXPLANATIONS.get(found.rule, ""),
        )
        for found in findings
    ]
