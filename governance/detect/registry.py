"""The detectors, in order: where spans start together, the earlier detector's label is used."""

from governance.detect import injection
from governance.detect.base import WARNING, Detector, Rule

DETECTORS: tuple[Detector, ...] = (injection.DETECTOR,)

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
