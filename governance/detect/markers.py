"""The text that stands where something was taken out."""

import re
from collections.abc import Callable

SECRET, CREDENTIAL = "SECRET", "CREDENTIAL"
"""The labels of what the detectors find, and of a server's own credentials."""
INJECTION = "INJECTION"
PII_LABELS = frozenset({"EMAIL", "PHONE", "CARD", "IBAN", "SSN", "NATIONAL_ID"})

START = "[REDACTED:"
START_BYTES = START.encode()
_TAG_LENGTH = 12
_LETTERS = str.maketrans("0123456789", "ghijklmnop")
"""A tag without digits is never taken for a phone or card number."""
MARKER = re.compile(rf"\[REDACTED:([A-Z][A-Z0-9_]*)(?::([a-p]{{{_TAG_LENGTH}}}))?\]")
_OURS = re.compile(
    rf"\[REDACTED:(?:{'|'.join([SECRET, CREDENTIAL, INJECTION, *sorted(PII_LABELS)])})"
    rf"(?::[a-p]{{{_TAG_LENGTH}}})?\]".encode()
)

Mask = Callable[[str, str], str]
"""From a label and the text that is taken out, to its marker."""


def tagged(label: str, hex_digest: str) -> str:
    return f"{START}{label}:{hex_digest[:_TAG_LENGTH].translate(_LETTERS)}]"


def untagged(label: str, text: str) -> str:
    return f"{START}{label}]"


def has_tagged(text: str) -> bool:
    return any(found[2] for found in MARKER.finditer(text))


def blanked(text: bytes) -> bytes:
    """With filler in place of our own markers, which in a link read like a slot to fill in."""
    return _OURS.sub(lambda found: b"x" * len(found[0]), text) if START_BYTES in text else text
