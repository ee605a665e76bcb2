"""Telling which of a server's settings are credentials, and keeping them out of what it says."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from governance import jsontext
from governance.detect.strings import Blob, replaced, strings_in
from governance.jsontext import Json

MASK = "[REDACTED:CREDENTIAL]"
SHORTEST = 6
"""A shorter value is too likely to occur by chance for scrubbing to leave results intact."""

_SECRET_NAME = re.compile(
    r"(?i)(token|secret|passw(or)?d|passphrase|credentials?|cookie|authorization|signature|apikey"
    r"|(^|[-_])(key|auth|pat|pass|pwd|sig|dsn))"
    r"($|[-_](?!(file|path|dir|url|uri|id|name|user|username|type|mode|method|limit)$))"
)
_FIELD_SETTING = re.compile(
    r"(?i)(.*[-_])?(sort|partition|primary|foreign|cache|project|space)[-_]key=[a-z_.]{1,24}"
)
"""A name and value such as `SORT_KEY=created_at`. Some services call a secret a primary key too."""
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PAIR = re.compile(
    r"""(?<![\w{-])(?=([\w-]+)["']?\s*[:=]\s*"""
    r"""(?:"([^"]*)"|'([^']*)'|((?i:(?:bearer|basic|token) +)?[^\s"'&;,]+)))"""
)
"""`name=value` or `name: value` within a text: a query, a header as an option, or JSON."""
_RANDOM_LOOKING = re.compile(
    # The unbroken run tells a key from a hyphenated name with a version in it.
    r"(?=.*[0-9])(?=.*[A-Za-z])(?=.*[A-Za-z0-9]{12})(?!-)[A-Za-z0-9_+-]{24,}=*"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SCHEME = re.compile(r"(?i)^(bearer|basic|token|apikey) +")


def credentials_in(name: str, value: str) -> Iterator[str]:
    """The parts of a header, variable or option that are secret, as written and as decoded."""
    if _is_secret(name, value):
        yield _SCHEME.sub("", value)
        return
    parts = _URL_PASSWORD.findall(value)
    for key, *spellings in _PAIR.findall(value):
        if (item := "".join(spellings)) and not item.startswith("//") and _is_secret(key, item):
            parts.append(_SCHEME.sub("", item))
    if "://" in value:  # Some hosted servers take their key as a step of the path.
        steps = re.split("[?#]", value)[0].split("/")[3:]
        parts += filter(_RANDOM_LOOKING.fullmatch, steps)
    for part in parts:
        yield from (part, unquote(part))


def is_plain_word(secret: str, text: str) -> bool:
    """Whether it is a URL's password that the URL gives away, as `postgres:postgres@` does."""
    before = re.search(rf"[\w+]{{1,32}}://[^/:@\s]*(?=:{re.escape(secret)}@)", text)
    return bool(before and secret in before[0]) and secret.isalpha() and len(secret) <= 12


def _is_secret(name: str, value: str) -> bool:
    name = _WORD_START.sub("_", name)
    named = _SECRET_NAME.search(name) and not _FIELD_SETTING.fullmatch(f"{name}={value}")
    return bool(named or _SCHEME.match(value) or _RANDOM_LOOKING.fullmatch(value))


class Scrubber:
    def __init__(self, credentials: Iterable[str]) -> None:
        spellings = {
            spelling
            for value in credentials
            if len(value) >= SHORTEST
            for spelling in (value, quote(value, "", errors="replace"), jsontext.dumps(value)[1:-1])
        }
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def value(self, value: Json) -> Json:
        if not self._spellings:
            return value
        value = jsontext.map_strings(value, self.text)
        blobs = (text for text in strings_in(value) if isinstance(text, Blob))
        changes: dict[str, str] = {b: new for b in blobs if (new := self.text(b)) != str(b)}
        return replaced(value, changes) if changes else value
