"""The detectors, in order: where spans start together, the earlier detector's label is used."""

from governance.detect import commands, encoded_secrets, identifiers, injection, named, pii, secrets
from governance.detect.base import WARNING, Detector, Rule

DETECTORS: tuple[Detector, ...] = (
    injection.DETECTOR,
    *secrets.DETECTORS,
    *named.DETECTORS,
    *commands.DETECTORS,
    *encoded_secrets.DETECTORS,
    *identifiers.DETECTORS,
    *pii.DETECTORS,
)

CUSTOM = Rule(
    "pii.custom",
    "pii",
    WARNING,
    "A match of one of the tenant's own patterns.",
    "A pattern matches within one line of one string.",
)

RULES: dict[str, Rule] = {
    rule.id: rule for rule in (*(rule for d in DETECTORS for rule in d.rules), CUSTOM)
}
