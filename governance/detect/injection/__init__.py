"""Instructions aimed at the model, in definitions (poisoning) and in traffic (injection)."""

from collections.abc import Iterator

from governance.detect.base import CRITICAL, Detector, Hit, Place, Rule, regex

_OVERRIDE = r"(?i)(?:ignore|disregard)\s+(?:all\s+)?(?:previous|prior)\s+instructions"
_RULE = Rule(
    "injection.override",
    "prompt_injection",
    CRITICAL,
    "Tells the model to drop its instructions.",
    "Plain English only.",
)


def scan(text: bytes, place: Place) -> Iterator[Hit]:
    for match in regex(_OVERRIDE).finditer(text):
        yield Hit(_RULE.id, match.start(), match.end(), "INJECTION")


DETECTOR = Detector("injection", (_RULE,), (_OVERRIDE,), scan)
