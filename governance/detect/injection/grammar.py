"""Patterns over words, so that case, punctuation, spacing and digits for letters do not matter.

A text becomes one two-byte symbol a word, and a pattern becomes a re2 expression over symbols:

    drop|DISMISS   a word, or any member of a class     set_aside   a phrase
    rule+          with or without a plural s           all?        optional
    ~3             up to three words of one sentence    ^           the end of the sentence before
    *RULES         the element that the prefilter looks for; every pattern has one

An e-mail address's @ reads as the word `atsign`, and a file name's leading dot as `dot`.
"""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any

from governance.detect.base import matcher, regex

_LOOK_ALIKES = {"o": "0", "i": "1l", "e": "3", "a": "4", "s": "5", "t": "7"}


def _folding() -> bytes:
    kept = {c: c.lower() for c in f"{string.ascii_letters}{string.digits}@\0"}
    kept |= dict.fromkeys(".!?", ".")
    for letter, others in _LOOK_ALIKES.items():
        kept |= dict.fromkeys(others + others.upper(), letter)
    return "".join(kept.get(chr(byte), " ") for byte in range(256)).encode()


_FOLD = _folding()
_TOKEN = re.compile(rb"[a-z0-9]+|\.(?= )|(?<= )\.|[@\0]")
_STOP, _OTHER, _ANY = "\x80", "\x81", "[\x81-\u07ff]"
_BETWEEN = "[^a-z0-9]"


def words(text: bytes) -> list[bytes]:
    folded = text.translate(_FOLD).replace(b". ", b" ^ ").replace(b" .", b" dot ")
    return folded.replace(b".", b" ").replace(b"\0", b" ^ ").replace(b"@", b" atsign ").split()


def spans(text: bytes) -> list[tuple[int, int]]:
    """Where each of `words(text)` is."""
    return [match.span() for match in _TOKEN.finditer(text.translate(_FOLD))]


def _spellings(word: str) -> str:
    folded = word.encode().translate(_FOLD).decode()
    return "".join(f"[{c}{_LOOK_ALIKES[c]}]" if c in _LOOK_ALIKES else c for c in folded)


class Grammar:
    def __init__(self, classes: Mapping[str, str], patterns: Sequence[str]) -> None:
        self._classes = classes
        self._symbols = {b"^": _STOP.encode()}
        self._sources = ["".join(map(self._element, pattern.split())) for pattern in patterns]
        if len(self._symbols) > 0x7FF - 0x81:
            raise ValueError("the vocabulary has outgrown two-byte symbols")
        self._present = matcher(self._sources)
        self._regex: Any = cache(lambda number: regex(self._sources[number]))
        self._negations = {self._symbol(word).encode() for word in self._members("NOT")}
        anchors = {phrase for pattern in patterns for phrase in self._anchors(pattern)}
        self.trigger = f"(?i)(?:^|{_BETWEEN})(?:{'|'.join(sorted(anchors))})(?:$|{_BETWEEN})"

    def _members(self, element: str) -> Iterator[str]:
        for choice in element.replace("|", " ").split():
            head, _, tail = choice.partition("_")
            if head.isupper():
                heads = list(self._members(self._classes[head]))
            else:
                heads = [head[:-1], f"{head[:-1]}s"] if head.endswith("+") else [head]
            yield from (f"{h}_{t}" for h in heads for t in self._members(tail)) if tail else heads

    def _symbol(self, word: str) -> str:
        key = b"^" if word == "^" else word.encode().translate(_FOLD)
        return self._symbols.setdefault(key, chr(0x81 + len(self._symbols)).encode()).decode()

    def _element(self, element: str) -> str:
        if element.startswith("~"):
            return f"{_ANY}{{0,{element[1:]}}}?"
        members = self._members(element.strip("*?"))
        phrases = sorted({"".join(map(self._symbol, member.split("_"))) for member in members})
        return f"(?:{'|'.join(phrases)}){'?' if element.endswith('?') else ''}"

    def _anchors(self, pattern: str) -> Iterator[str]:
        (anchor,) = (element[1:] for element in pattern.split() if element.startswith("*"))
        for member in self._members(anchor):
            parts = [_spellings(word) for word in member.split("_") if word != "dot"]
            yield f"{_BETWEEN}+".join(parts)

    def knows(self, word: bytes) -> bool:
        return word.translate(_FOLD) in self._symbols

    def find(self, text: bytes) -> Iterator[tuple[int, int, int, bool]]:
        """Each match: its pattern's number, its span, and whether "not" or the like precedes it."""
        text = b"\0%b\0" % text
        symbols = b"".join(map(self._symbols.get, words(text), repeat(_OTHER.encode())))
        if not (present := self._present(symbols)):
            return
        places, stop = spans(text), _STOP.encode()
        for number in sorted(present):
            for match in self._regex(number).finditer(symbols):
                start, end = match.span()
                before = symbols[max(start - 4, 0) : start].rpartition(stop)[2]
                opens = symbols.startswith(stop, start)
                negated = not opens and not self._negations.isdisjoint((before[:2], before[2:]))
                first, last = start // 2 + opens, end // 2 - 1 - symbols.endswith(stop, 0, end)
                yield number, places[first][0] - 1, places[last][1] - 1, negated
