"""A pin's findings, and whether a tenant's policies have exceptions for them."""

import hashlib
import re
from functools import cache, cached_property
from pathlib import Path

from governance import detect
from governance.decide.guards.pin import RUG_PULL
from governance.detect import Finding
from governance.jsontext import Object
from governance.models import Tenant
from governance.policy.decisions import CompiledPolicy
from governance.policy.schema import PolicySpec
from toolregistry.models import Pin, Version
from toolregistry.models.pins import subject_of
from toolregistry.pins.definitions import Definition

FIRST_USE = Finding("pin.first_use", "rug_pull", "warning", "definition")
LOOKALIKE = Finding("pin.lookalike", "tool_poisoning", "warning", "name")
EXPLANATIONS = {
    RUG_PULL.rule: "It is not the definition that was approved.",
    FIRST_USE.rule: "It was pinned when first seen, and nobody has reviewed it.",
    LOOKALIKE.rule: "A tool on another server has a name like it.",
}


@cache
def detectors_hash() -> str:
    """A hash of the detectors' source, which shows when stored findings are out of date."""
    folder, digest = Path(detect.__file__).parent, hashlib.sha256()
    for file in sorted(folder.rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(file.read_bytes())
    return digest.hexdigest()


def as_stored(definition: Definition) -> Object:
    """The columns of a version that hold its findings."""
    return {"findings": [f._asdict() for f in definition.findings], "detectors": detectors_hash()}


def published(pin: Pin, version: Version) -> Definition:
    body = version.definition
    return Definition(pin.kind, body.get("name", ""), body)


def findings_of(pin: Pin) -> list[Finding]:
    """Those in the offered version, and those of the pin's own history."""
    if pin.current is None:
        return []
    found = [Finding(**finding) for finding in pin.current.findings]
    if not pin.offer_is_approved:
        if pin.approved_id or pin.lock == Pin.Lock.DIFFERS:
            found.insert(0, RUG_PULL)
    elif pin.basis == Pin.Basis.FIRST_USE:
        found.append(FIRST_USE)
    return found


def critical_rules(version: Version) -> list[str]:
    return sorted({found["rule"] for found in version.findings if found["severity"] == "critical"})


def exceptions_for(pin: Pin, version: Version) -> list[Object]:
    """What a policy must say to waive this version's critical findings, and no later one's."""
    tools = pin.subject if re.fullmatch(r"[\w./:-]+", pin.name) else f"{pin.server.name}/*"
    return [
        {"rule": rule, "tools": tools, "sha256": version.hash, "reason": "say why this is safe"}
        for rule in critical_rules(version)
    ]


class Waivers:
    def __init__(self, tenant: Tenant) -> None:
        self._specs = list(tenant.policies.values_list("spec", flat=True))

    def cover(self, pin: Pin) -> bool:
        """Whether the offered version has no critical finding, under one policy at least."""
        assert pin.current
        if not (rules := critical_rules(pin.current)):
            return True
        subject = subject_of(pin.server.name, pin.kind, published(pin, pin.current).name)
        return any(p.waived(subject, pin.current.hash).issuperset(rules) for p in self._policies)

    @cached_property
    def _policies(self) -> list[CompiledPolicy]:
        specs = (spec for spec in self._specs if "exceptions" in spec)
        return [CompiledPolicy(PolicySpec.model_validate(spec)) for spec in specs]
