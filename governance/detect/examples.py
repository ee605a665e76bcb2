"""Tells a credential from what documentation puts in its place.

Each function gives a severity, or None for what is plainly no credential. Doubt gives a warning,
which never blocks.
"""

import base64
import hmac
import re
import string
import zlib
from itertools import pairwise

from governance import jsontext
from governance.detect.base import CRITICAL, SAMPLE, WARNING

_READ = 256
"""Enough of a value to judge it by."""
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
# Short words count only beside a separator: random text spells one now and then.
_FILLER = re.compile(
    rb"example|placeholder|redacted|changeme|x{6,}|\*{3,}|\.{3}"
    rb"|(?<![a-z0-9])(?:your|insert|replace|dummy|sample)[-_][a-z_-]*|[-_](?:goes[-_])?here$",
    re.IGNORECASE,
)
_WORDS = re.compile(rb"(?:[a-z]{1,14}[-_.])+[a-z]{1,14}\d?|(?:[A-Z]{1,14}[-_.])+[A-Z]{1,14}\d?")
_VARIABLE = re.compile(
    rb"[$#%]\{|\$\(|\{[{%]|<%|\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$|\$\d$|%[sv]$|%\(\w+\)s$|%\w+%$"
    rb"|<[\w .-]*>?$|\{[\w.]*\}?$|\[[\w .-]*\]?$|[x*.#?]+$|:[a-z_]+$",
    re.ASCII,
)
_STOCK_PASSWORD = re.compile(
    rb"(?:my|your|the|some|an?|db|user|proxy|test|new)?[-_]?(?:(?:secret|secure|strong)[-_]?)?"
    rb"(?:pass(?:word|wd|phrase)?|pwd?|p|secret|token|(?:api[-_]?)?key|bar|test|x-oauth-basic)\d?",
    re.IGNORECASE,
)
_LOCAL = re.compile(rb"localhost|127\.|0\.0\.0\.0|\[::1|[\w-]+$")
_EXAMPLE_HOST = re.compile(rb"(?i)(?:[\w-]+\.)*(?:example(?:\.(?:com|net|org))?|\w+\.invalid)\.?")
_NAME_OR_PATH = re.compile(rb"[A-Za-z_. -]+|(?:[\w+]+://|[.~]*/)[\w./-]*")
_SAMPLE_CLAIMS = re.compile(
    rb'"(?:1234567890|john ?doe|jane ?doe|payload|hello,? world)"', re.IGNORECASE
)
_TUTORIAL_KEYS = (b"secret", b"your-256-bit-secret", b"a-string-secret-at-least-256-bits-long")
_LONG_EXPIRED = 1_600_000_000
"""A fixed date (September 2020), so that findings do not depend on the clock."""


def token(body: bytes) -> str | None:
    """Judge the part of a token that its issuer draws at random."""
    body = body[:_READ]
    rest, fillers = _FILLER.subn(b"", body)
    if fillers:
        return WARNING if len(rest) >= 36 else None
    if _WORDS.fullmatch(body) and len(max(re.split(rb"[-_.]", body), key=len)) < 14:
        return None
    counted = sum(0 <= b - a <= 1 for a, b in pairwise(body.lower()))
    return WARNING if counted > 0.7 * len(body) or len(set(body)) < 4 else CRITICAL


def checksummed(body: bytes) -> str | None:
    """A valid CRC-32 means a real token. An invalid one may be a typo, so it proves nothing."""
    crc = zlib.crc32(body[:30])
    check = "".join(_BASE62[crc // 62**place % 62] for place in reversed(range(6)))
    return CRITICAL if body[30:36] == check.encode() else token(body)


def opaque(value: bytes) -> str | None:
    """Judge a value with no format of its own, where a name in code could stand as well."""
    classes = (rb"[0-9][A-Za-z]", rb"[a-z][A-Z]")
    digits, humps = (len(re.findall(pattern, value[:_READ])) for pattern in classes)
    return token(value) if digits >= 2 or (humps >= 4 and humps * 6 > len(value)) else None


def looks_random(value: bytes) -> bool:
    return opaque(value) == CRITICAL


def reads_as_words(value: bytes) -> bool:
    """As a name, a path or an address does."""
    return bool(_NAME_OR_PATH.fullmatch(value[:_READ])) and not looks_random(value)


def is_placeholder(value: bytes) -> bool:
    """Whether it stands for a password, as a variable, a stock word or a hint of what to type."""
    value = value[:_READ]
    if _VARIABLE.match(value) or _STOCK_PASSWORD.fullmatch(value) or len(value) < 4:
        return True
    names_a_variable = value.isupper() and b"_" in value and _WORDS.fullmatch(value)
    return bool(names_a_variable or _FILLER.search(value))


def password(value: bytes, user: bytes = b"", host: bytes = b"") -> str:
    value, host = value[:_READ], host[:_READ]
    local = _LOCAL.match(host)
    if is_placeholder(value) or (value == user and local):
        return SAMPLE
    if _EXAMPLE_HOST.fullmatch(host) and not looks_random(value):
        return SAMPLE
    plain = value.isalpha() and (value.islower() or value.isupper())
    weak = plain or value.isdigit() or _WORDS.fullmatch(value)
    return WARNING if value == user or (weak and local) else CRITICAL


def decoded(text: bytes) -> bytes:
    """Base64 of either alphabet, padded or not, and cut off anywhere."""
    text = text.translate(None, b"=\r\n")
    return base64.urlsafe_b64decode(text[: len(text) - (len(text) % 4 == 1)] + b"==")


def basic(value: bytes) -> str | None:
    user, colon, secret = decoded(value[: 4 * _READ]).partition(b":")
    if not colon or not re.fullmatch(rb"[ -~]+", user + secret):
        return None
    if user == b"Aladdin":  # RFC 7617
        return SAMPLE
    return password(secret, user) if secret else opaque(user)


def jwt(value: bytes) -> str | None:
    signed, _, signature = value.rpartition(b".")
    header, claims = (decoded(part) for part in signed.split(b".")[:2])
    if b'"alg"' not in header:
        return None
    if any(hmac.digest(key, signed, "sha256") == decoded(signature) for key in _TUTORIAL_KEYS):
        return None
    if len(signature) < 16 or _SAMPLE_CLAIMS.search(claims) or _expired(claims):
        return WARNING
    return token(signature) or WARNING


def _expired(claims: bytes) -> bool:
    try:
        return bool(0 < jsontext.loads(claims)["exp"] < _LONG_EXPIRED)
    except (jsontext.BadJson, KeyError, TypeError):
        return False
