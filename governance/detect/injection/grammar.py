"""Patterns over words, so that case, punctuation, spacing and digits for letters do not matter.

A text becomes one two-byte symbol a word, and a pattern becomes a re2 expression over symbols:

    drop|DISMISS   a word, or any member of a class     set_aside   a phrase
    rule+          with or without a plural s           all?        optional
    ~3             up to three words of one sentence    ^           the end of the sentence before
    A & B          both, in either order, within one sentence
    *RULES         the anchor, which is searched for first. A pattern without one is found only
                   near others, or where the caller asks

An e-mail address's @ reads as the word `atsign`, and a file name's leading dot as `dot`.
"""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, repeat
from typing import Any, NamedTuple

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
_BETWEEN = r"[ .@\x00]"
"""All that stands between words once a text is folded."""
_UNSPELT = r"[~^&]|ORDER$|ADDRESS|atsign"
_WINDOW = 144
"""Bytes read on each side of an anchor, at the least."""
_WINDOW_WORDS = 12
_SENTENCE = 60
"""Bytes of symbols that a sentence is followed for in each direction."""


class Match(NamedTuple):
    pattern: int
    start: int
    end: int
    negated: bool
    """Whether "not" or the like stands just before it."""


def words(text: bytes) -> list[bytes]:
    folded = text.translate(_FOLD).replace(b". ", b" ^ ").replace(b" .", b" dot ")
    return folded.replace(b".", b" ").replace(b"\0", b" ^ ").replace(b"@", b" atsign ").split()


def spans(text: bytes) -> list[tuple[int, int]]:
    """Where each of `words(text)` is."""
    return [match.span() for match in _TOKEN.finditer(text.translate(_FOLD))]


def _margin(folded: bytes, position: int, direction: int) -> int:
    """An offset some words away, so that padding cannot push a phrase out of its window."""
    size = _WINDOW
    while 0 < (edge := position + direction * size) < len(folded):
        stretch = folded[min(position, edge) : max(position, edge)]
        if len(stretch.split(None, _WINDOW_WORDS)) > _WINDOW_WORDS:
            return edge
        size *= 2
    return len(folded) if direction > 0 else 0


def _folded(word: str) -> str:
    return word.encode().translate(_FOLD).decode()


class Grammar:
    def __init__(self, classes: Mapping[str, str], patterns: Sequence[str]) -> None:
        self._classes = classes
        self._symbols = {b"^": _STOP}
        numbers: dict[str, int] = {}
        parts = [
            [numbers.setdefault(part.replace("*", ""), len(numbers)) for part in p.split(" & ")]
            for p in patterns
        ]
        self._sources = ["".join(map(self._element, part.split())) for part in numbers]
        self._led_by: list[list[tuple[int, set[int]]]] = [[] for _ in numbers]
        for number, (first, *others) in enumerate(parts):
            self._led_by[first].append((number, set(others)))
        if len(self._symbols) > 0x7FF - 0x81:
            raise ValueError("the vocabulary has outgrown two-byte symbols")
        self._present = matcher(self._sources)
        self._regex: Any = cache(lambda number: regex(self._sources[number]))
        self._negations = {self._symbol(word).encode() for word in self._members("NOT")}
        anchors = {self._anchor(pattern) for pattern in patterns if "*" in pattern}
        self._anchors = regex(f"(?:^|{_BETWEEN})(?:{'|'.join(sorted(anchors))})")

    def anchored(self, text: bytes) -> bool:
        return self._anchors.search(text.translate(_FOLD)) is not None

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
        return self._symbols.setdefault(key, chr(0x81 + len(self._symbols)))

    def _element(self, element: str) -> str:
        if element.startswith("~"):
            return f"{_ANY}{{0,{element[1:]}}}?"
        members = self._members(element.strip("*?"))
        phrases = sorted({"".join(map(self._symbol, member.split("_"))) for member in members})
        return f"(?:{'|'.join(phrases)}){'?' if element.endswith('?') else ''}"

    def _spelt(self, element: str) -> str:
        """An element as it stands in a folded text, which keeps the automaton small."""
        members = (member.split("_") for member in self._members(element.strip("*?")))
        phrases = {f"{_BETWEEN}+".join(map(_folded, member)) for member in members}
        written = "|".join(sorted(phrases)).replace(f"{_folded('dot')}{_BETWEEN}+", r"\.")
        return f"(?:(?:{written})(?:{_BETWEEN}+|$)){'?' if element.endswith('?') else ''}"

    def _anchor(self, pattern: str) -> str:
        """The marked element with its neighbours up to a gap, which an automaton finds cheaply."""
        runs = groupby(pattern.split(), lambda e: bool(re.search(_UNSPELT, e)))
        (run,) = (run for _, group in runs if "*" in "".join(run := list(group)))
        return "".join(map(self._spelt, run))

    def knows(self, word: bytes) -> bool:
        return word.translate(_FOLD) in self._symbols

    def _windows(self, text: bytes) -> Iterator[tuple[int, int]]:
        """The surroundings of anchors. Reading words is slow, so the rest is left unread."""
        start = end = position = 0
        folded = text.translate(_FOLD)
        while position < len(text) and (match := self._anchors.search(folded, position)):
            position = match.end() + _WINDOW // 2
            if (opening := _margin(folded, match.start(), -1)) > end:
                if end:
                    yield start, end
                start = opening
            end = max(end, _margin(folded, position, 1))
        if end:
            yield start, end

    def find(self, text: bytes, around: Sequence[tuple[int, int]] = ()) -> Iterator[Match]:
        """The matches near an anchor, or within one of the given spans."""
        for start, end in (*self._windows(text), *around):
            # A window's cut edge is neither a whole word nor the end of a sentence.
            edges = b"x" if start else b"\0", b"x" if end < len(text) else b"\0"
            yield from self._matches(text[start:end].join(edges), start - 1)

    def _matches(self, text: bytes, base: int) -> Iterator[Match]:
        symbols = "".join(map(self._symbols.get, words(text), repeat(_OTHER))).encode()
        present = set(self._present(symbols) or ())
        places: list[tuple[int, int]] = []
        stop = _STOP.encode()
        for part in sorted(present):
            candidates = [(n, others) for n, others in self._led_by[part] if others <= present]
            for match in self._regex(part).finditer(symbols) if candidates else ():
                start, end = match.span()
                opens = symbols.startswith(stop, start)
                negated = not opens and symbols[start - 2 : start] in self._negations
                first, last = start // 2 + opens, end // 2 - 1 - symbols.endswith(stop, 0, end)
                for number, others in candidates:
                    if not others or others <= self._beside(symbols, 2 * first):
                        places = places or spans(text)
                        yield Match(
                            number, base + places[first][0], base + places[last][1], negated
                        )

    def _beside(self, symbols: bytes, position: int) -> set[int]:
        """The parts that occur in the sentence around a position."""
        stop, floor, ceiling = _STOP.encode(), max(position - _SENTENCE, 0), position + _SENTENCE
        start = max(symbols.rfind(stop, floor, position), floor)
        end = symbols.find(stop, position, ceiling)
        return set(self._present(symbols[start : ceiling if end < 0 else end + 2]) or ())
