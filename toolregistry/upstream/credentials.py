"""Telling which of a server's settings are credentials, and keeping them out of what it says."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import parse_qsl, quote, unquote

from governance import jsontext
from governance.jsontext import Json

MASK = "[REDACTED:CREDENTIAL]"
SHORTEST = 6
"""A shorter value is too likely to occur by chance for scrubbing to leave results intact."""

_SECRET_NAME = re.compile(
    r"(?i)(token|secret|passw(or)?d|passphrase|credentials?|cookie|authorization|signature|apikey"
    r"|(^|[-_])(key|auth|pat|pass|pwd|sig|dsn))($|[-_](?!(file|path|dir|url|id)$))"
)
_RANDOM_LOOKING = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[A-Za-z0-9_+=-]{24,}")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_SCHEME = re.compile(r"(?i)^(bearer|basic|token|apikey) +")


def credentials_in(name: str, value: str) -> Iterator[str]:
    """The parts of a header, variable or option that are secret."""
    if _SECRET_NAME.search(name) or _SCHEME.match(value) or _RANDOM_LOOKING.fullmatch(value):
        yield _SCHEME.sub("", value)
    for password in _URL_PASSWORD.findall(value):
        yield from (password, unquote(password))
    if "://" in value:
        for key, item in parse_qsl(value.partition("?")[2]):
            if _SECRET_NAME.search(key):
                yield item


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
        return jsontext.map_strings(value, self.text) if self._spellings else value
