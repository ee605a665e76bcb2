"""What the name of a setting or a field says about its value."""

import re
from enum import Enum, auto
from functools import lru_cache

from governance.detect import examples
from governance.detect.base import SAMPLE, WARNING
from governance.text import words_of

KEYWORD = (
    r"(?:(?i:pass|pwd?|secret|token|key|credential|auth\b|salt|cookie|_pat\b|_pin|cv[cv]|otp)"
    r"|(?i:\bpin)|Pin)"
)
"""Every name that `kind_of` knows holds one of these."""


class Kind(Enum):
    PASSWORD = auto()
    """People choose it, so it may look like anything."""
    KEY = auto()
    """A secret, but code and prose also put a word or another name here."""
    UNCERTAIN = auto()
    """A secret only if it looks random."""


_VARIANT = re.compile(
    r"(?: (?:\d+|prod|production|dev|development|staging|test|local|base|b64|hex|plain|plaintext"
    r"|raw|value|confirm|confirmation|again|repeat|new|old))+$"
)
_NOT_SECRET = re.compile(
    r"^(?:has|is|use|show|hide|requires?|forgot|invalid|incorrect|missing|empty|without) "
    r"|\b(?:public|publishable|pub|site|idempotency|anon)\b.*key$"
    r"|\b(?:page|next|cursor|continuation|idempotency|confirmation) token$"
)
_PASSWORD = re.compile(r"(?:pass ?word|passwd|pass ?phrase|pass ?code|\w pwd|\w pw|requirepass)$")
_KEY = re.compile(
    r"(?:\bpass|\bpwd|secret|\b(?:pin|pin code|cvc|cvv|t?otp)"
    r"|\b(?:api|secret|access|private|signing|encryption|master|app|auth|license|admin) ?key"
    r"|\b(?:api|secret|access|private|refresh|o?auth|bearer|bot|personal|admin|session) ?token)$"
)
_UNCERTAIN = re.compile(r"^token$|\b(?:auth|salt|credentials?|cookie|key data)$")
_IN_CAPITALS = {
    Kind.PASSWORD: re.compile(
        r"(?:\w pass|(?:db|sql|pg|smtp|ssh|ftp|admin|root)pass|secret|(?:api|secret) ?key)$"
    ),
    Kind.KEY: re.compile(
        r"token$|\bpassword (?!.*\b(?:file|path|ur[il]|regex|pattern|hashers?|algorithm)$)"
    ),
    Kind.UNCERTAIN: re.compile(r"\w (?:key|pat)$"),
}
"""An environment variable's name is chosen with more care than a field's."""
_SHORTEST_KEY, _SHORTEST_RANDOM = 8, 16
_JOINED_WORDS = re.compile(rb"[A-Za-z]{1,12}\d{0,2}(?:[-_](?:[A-Za-z]{1,12}\d{0,2}|\d{1,5})){1,6}")
_PUBLIC_VALUE = re.compile(rb"0x[0-9a-fA-F]{40}$|arn:|pk_|dwc_|\w+_secret_")
"""A wallet's or AWS address, a publishable key, our confirmation token, a secret for browsers."""


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Kind | None:
    words = _VARIANT.sub("", words_of(name))
    if _NOT_SECRET.search(words):
        return None
    if _PASSWORD.search(words):
        return Kind.PASSWORD
    loud = [kind for kind, form in _IN_CAPITALS.items() if name.isupper() and form.search(words)]
    if Kind.PASSWORD in loud:
        return Kind.PASSWORD
    if Kind.KEY in loud or _KEY.search(words):
        return Kind.KEY
    return Kind.UNCERTAIN if loud or _UNCERTAIN.search(words) else None


def grade(kind: Kind, value: bytes) -> str | None:
    """The severity of a literal value under a name of this kind."""
    if not value:
        return None
    if kind is not Kind.PASSWORD and _PUBLIC_VALUE.match(value):
        return SAMPLE if kind is Kind.KEY else None
    if kind is Kind.UNCERTAIN:
        random = len(value) >= _SHORTEST_RANDOM and examples.looks_random(value)
        return WARNING if random else None
    if kind is Kind.KEY and (len(value) < _SHORTEST_KEY or _is_a_name(value)):
        return SAMPLE
    return SAMPLE if examples.is_placeholder(value) else WARNING


def _is_a_name(value: bytes) -> bool:
    """Such as that of a Kubernetes secret, or of a ticket."""
    return examples.reads_as_words(value) or bool(_JOINED_WORDS.fullmatch(value))
