"""Secrets behind base64 or percent-encoding. The whole encoded run is redacted."""

import base64
import re
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import unquote_to_bytes

from governance.detect import examples, named, secrets
from governance.detect.automata import Match, Matcher, matcher
from governance.detect.base import CRITICAL, SAMPLE, WARNING, Hit, Rule
from governance.detect.issuers import TOKENS
from governance.detect.markers import SECRET
from governance.detect.pieces import WHOLE
from governance.detect.regex_detectors import detector, hit_on

ENCODED = Rule(
    "secret.encoded",
    "secret",
    CRITICAL,
    "A secret inside percent-encoding, or a prefixed token, key block or URL inside base64.",
    "One layer of each; in base64, no prefix under four characters.",
    masked=True,
)
_PLAIN = (*secrets.DETECTORS, *named.DETECTORS)
_RISING = (SAMPLE, None, WARNING, CRITICAL)
"""A hit without a severity is a cursor."""


_PREFIXES = (p for tokens in TOKENS.values() for token in tokens for p in token.prefixes.split())
_SCHEMES = ("postgres", "mysql:", "mongodb", "redis:", "rediss:", "amqp")
_SIGNS = (
    *_PREFIXES,
    *_SCHEMES,
    "PRIVATE KEY",
    "eyJhbG",
    "eyJ0eX",
    "secret_access",
    "SECRET_ACCESS",
)


def _spellings(sign: str) -> Iterator[str]:
    """The base64 characters that a text alone decides, at each of its three alignments."""
    for shift in range(3):
        data = bytes(shift) + sign.encode()
        yield base64.b64encode(data).decode()[(0, 2, 3)[shift] : len(data) * 4 // 3]


@cache
def _triggered() -> Matcher:
    return matcher(plain.triggers[0] for plain in _PLAIN)


def _inside(text: bytes) -> dict[bytes, str | None]:
    """The secrets in a text, with their severities."""
    detectors = (_PLAIN[number] for number in _triggered()(text))
    hits = (hit for plain in detectors for hit in plain.scan(text, "result", WHOLE))
    ranked = sorted(hits, key=lambda hit: _RISING.index(hit.severity))
    return {text[hit.start : hit.end]: hit.severity for hit in ranked}


def _worst(match: Match, severities: Iterable[str | None]) -> Iterator[Hit]:
    if severity := max(severities, key=_RISING.index, default=None):
        yield hit_on(ENCODED, match, 0, SECRET, severity)


def _in_base64(text: bytes, match: Match) -> Iterator[Hit]:
    # A path or a name may run into the encoded text, so it may start at any character.
    readings = (examples.decoded(match[0][skip:]) for skip in range(4))
    return _worst(match, (found for data in readings for found in _inside(data).values()))


def _in_percent(text: bytes, match: Match) -> Iterator[Hit]:
    run = match[0]
    if len(run) < 20 or not (found := _inside(unquote_to_bytes(run.replace(b"+", b" ")))):
        return iter(())
    # What shows without decoding, with the name before it, has its own rule.
    start, end = match.span()
    seen = _inside(text[max(start - 64, 0) : end + 64])
    return _worst(match, (severity for secret, severity in found.items() if secret not in seen))


_SPELT = "|".join(re.escape(s) for sign in _SIGNS if len(sign) > 3 for s in _spellings(sign))
_RUN = r"[\w+/-]"
_ESCAPE = "%[2-7][0-9A-Fa-f]"

DETECTORS = (
    detector(
        "secrets",
        ENCODED,
        _SPELT,
        rf"{_RUN}*(?:{_SPELT}){_RUN}{{12,}}(?:\r?\n{_RUN}{{16,}})*(?:\r?\n{_RUN}+=)?=*",
        _in_base64,
    ),
    detector("secrets", ENCODED, _ESCAPE, rf"[\w.~+%-]*{_ESCAPE}[\w.~+%-]*", _in_percent),
)
