"""Taking known credentials out of what a server says, and leaving ordinary text alone."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from urllib.parse import quote

from governance import jsontext
from governance.detect.markers import CREDENTIAL, MARKER, Mask, untagged
from governance.detect.strings import replaced, strings_in
from governance.jsontext import Json

SHORTEST = 6
"""A shorter value is too likely to occur by chance for scrubbing to leave results intact."""

_ORDINARY = re.compile(r"[A-Za-z][a-z]{,11}|[A-Z]{,12}|\d{,8}")
"""A word or a number, which text also holds where it means no password."""
_BEFORE_A_PASSWORD = re.compile(
    r"""(?i)(?:(?:pass\w*|pwd|secret|token|key|auth\w*|credential)[\\"']*"""
    r"""(?:\s*(?:[:=]|=>|is)\s*|\s+(?=\\?["']))[\\"']*"""
    r"""|bearer |--pass\w* |\s-p ?)\Z"""
)
_LOOK_BACK = 40


class Scrubber:
    def __init__(
        self, credentials: Iterable[str], label: str = CREDENTIAL, words: bool = False
    ) -> None:
        """With `words`, an ordinary word or number is scrubbed wherever it stands alone."""
        spellings = {
            spelling
            for value in credentials
            if len(value) >= SHORTEST
            for spelling in (value, quote(value, "", errors="replace"), jsontext.dumps(value)[1:-1])
        }
        self._spellings = sorted(spellings, key=len, reverse=True)
        self._label, self._words = label, words

    @property
    def spellings(self) -> Sequence[str]:
        return self._spellings

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join([MARKER.pattern, *map(re.escape, self._spellings)]))

    def text(self, text: str, mask: Mask = untagged) -> str:
        def scrubbed(found: re.Match[str]) -> str:
            ordinary = _ORDINARY.fullmatch(found[0]) and not _is_used_as_password(
                found, self._words
            )
            return found[0] if ordinary or MARKER.match(found[0]) else mask(self._label, found[0])

        if any(spelling in text for spelling in self._spellings):
            return self._pattern.sub(scrubbed, text)
        return text

    def value(self, value: Json, mask: Mask = untagged) -> Json:
        if not (self._spellings and self._may_be_among(strings := strings_in(value))):
            return value
        texts = dict.fromkeys(strings)
        changes = {old: new for old in texts if (new := self.text(str(old), mask)) != str(old)}
        return replaced(value, changes) if changes else value

    def found_in(self, value: Json) -> set[str]:
        """The spellings that scrubbing would replace."""
        found: dict[str, str] = {}
        self.value(value, lambda label, text: found.setdefault(text, label))
        return set(found)

    def _may_be_among(self, strings: list[str]) -> bool:
        return any(map("\0".join(strings).__contains__, self._spellings))


def _is_used_as_password(found: re.Match[str], anywhere: bool) -> bool:
    text, (start, end) = found.string, found.span()
    if text[start - 1 : start] == ":" and text[end : end + 1] == "@":
        return True
    named = _BEFORE_A_PASSWORD.search(text, max(start - _LOOK_BACK, 0), start)
    alone = anywhere and not text[start - 1 : start].isalnum()
    return bool(named or alone) and not text[end : end + 1].isalnum()
