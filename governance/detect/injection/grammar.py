"""Patterns over words, so that case, punctuation, spacing and digits for letters do not matter.

A text becomes one two-byte symbol a word, and a pattern becomes a re2 expression over symbols:

    drop|DISMISS   a word, or any member of a class     set_aside   a phrase
    rule+          with or without a plural s           all?        optional
    ~3             up to three words of one sentence    ^           the end of the sentence before
    A & B          both, in either order, within one sentence
    >THE           must come next for an anchor to be found, and is no part of the pattern
    *RULES         the anchor, which is searched for first. A pattern without one is found only
                   near the match of one that has, or where the caller asks

An e-mail address's @ reads as the word `atsign`, and a file name's leading dot as `dot`.
"""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby, repeat
from typing import NamedTuple

from governance.detect.automata import Regex, matcher

_LOOK_ALIKES = {"o": "0", "i": "1l", "e": "3", "a": "4", "s": "5", "t": "7"}


def _folding() -> bytes:
    kept = {c: c.lower() for c in f"{string.ascii_letters}{string.digits}@\0"}
    kept |= dict.fromkeys(".!?", ".")
    for letter, others in _LOOK_ALIKES.items():
        kept |= dict.fromkeys(others + others.upper(), letter)
    return "".join(kept.get(chr(byte), " ") for byte in range(256)).encode()


FOLD = _folding()
_TOKEN = re.compile(rb"[a-z0-9]+|\.(?= )|(?<= )\.|[@\0]")
_STOP, _OTHER = b"\x80\0", b"\x81\0"
_ANY = r"(?:[\x81-\xff][\x00-\x3f])"
"""A symbol's first byte is high and its second low, so no match starts in the middle of one."""
_BETWEEN = r"[ .@\x00]"
"""All that stands between words once a text is folded."""
_UNSPELT = r"[~^&]|ORDER$|ADDRESS|atsign"
_DOT = "dot"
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


def words(folded: bytes) -> list[bytes]:
    parted = folded.replace(b". ", b" ^ ").replace(b" .", b" dot ").replace(b".", b" ")
    return parted.replace(b"\0", b" ^ ").replace(b"@", b" atsign ").split()


def spans(folded: bytes) -> list[tuple[int, int]]:
    """Where each of `words(folded)` is."""
    return list(map(re.Match.span, _TOKEN.finditer(folded)))


def _margin(folded: bytes, position: int, direction: int) -> int:
    """An offset some words away, so that padding cannot push a phrase out of its window."""
    size = _WINDOW
    while 0 < (edge := position + direction * size) < len(folded):
        stretch = folded[min(position, edge) : max(position, edge)]
        if len(stretch.split(None, _WINDOW_WORDS)) > _WINDOW_WORDS:
            return edge
        size *= 2
    return len(folded) if direction > 0 else 0


def _sentence(folded: bytes, position: int) -> tuple[int, int, int]:
    """The sentence around the end of a word, and where to look for the next anchor."""
    start = folded.rfind(b". ", max(position - _WINDOW, 0), position)
    if start < 0:
        start = _margin(folded, position, -1)
    end = folded.find(b". ", position, position + _WINDOW)
    if end >= 0:
        return start, end + 2, end
    position += _WINDOW // 2
    return start, _margin(folded, position, 1), position - _WINDOW // 4


def _cut(folded: bytes, start: int, end: int) -> bytes:
    """A cut edge is neither a whole word nor the end of a sentence."""
    return folded[start:end].join((b"x" if start else b"\0", b"x" if end < len(folded) else b"\0"))


def _folded(word: str) -> str:
    return word.encode().translate(FOLD).decode()


def _either(phrases: Iterable[Sequence[str]], between: str = "") -> str:
    """Alternatives as a tree, which compiles faster and smaller than a list."""
    tails = defaultdict(list)
    for head, *tail in phrases:
        tails[head].append(tail)
    heads = defaultdict(list)
    for head, rests in sorted(tails.items()):
        longer = [rest for rest in rests if rest]
        optional = "?" if len(longer) < len(rests) else ""
        heads[f"(?:{between}{_either(longer, between)}){optional}" if longer else ""].append(head)
    return "(?:{})".format("|".join(f"(?:{'|'.join(h)}){rest}" for rest, h in heads.items()))


class Grammar:
    def __init__(self, classes: Mapping[str, str], patterns: Sequence[str]) -> None:
        self._classes = classes
        self._symbols = {b"^": _STOP}
        self._members = cache(self._expand)
        numbers: dict[str, int] = {}
        parts = [
            [
                numbers.setdefault(re.sub(r"\*| >\S+", "", part), len(numbers))
                for part in p.split(" & ")
            ]
            for p in patterns
        ]
        self._code = cache(self._encode)
        element = cache(self._element)
        self._sources = ["".join(map(element, part.split())) for part in numbers]
        self._led_by: list[list[tuple[int, set[int]]]] = [[] for _ in numbers]
        self._anchored: list[list[set[int]]] = [[] for _ in numbers]
        """For each part with an anchor, all the parts of each pattern that it is in."""
        anchors = set()
        for number, (first, *others) in enumerate(parts):
            self._led_by[first].append((number, set(others)))
            for part, source in zip(parts[number], patterns[number].split(" & "), strict=True):
                if "*" in source:
                    self._anchored[part].append(set(parts[number]))
                    anchors.add(source)
        self._present = matcher(self._sources, raw=True)
        self._regex = cache(lambda number: Regex(self._sources[number], raw=True))
        self._negations = {self._symbol(word) for (word,) in self._members("NOT")}
        spelt = "|".join(sorted(set(map(self._anchor, anchors))))
        self._next_anchor = Regex(f"(?s:.*?){_BETWEEN}(?:{spelt}){_BETWEEN}", raw=True).at
        """It is tied to the start, so that re2 needs no second automaton to run backwards."""

    def _expand(self, element: str) -> list[tuple[str, ...]]:
        """The phrases that an element stands for."""
        found = []
        for choice in element.replace("|", " ").split():
            head, _, tail = choice.partition("_")
            if head.isupper():
                heads = self._members(self._classes[head])
            else:
                heads = [(head[:-1],), (f"{head[:-1]}s",)] if head.endswith("+") else [(head,)]
            found += [h + t for h in heads for t in self._members(tail)] if tail else heads
        return found

    def _symbol(self, word: str) -> bytes:
        key = b"^" if word == "^" else word.encode().translate(FOLD)
        high, low = divmod(len(self._symbols), 64)
        return self._symbols.setdefault(key, bytes((0x81 + high, low)))

    def _encode(self, word: str) -> str:
        return "\\x{:02x}\\x{:02x}".format(*self._symbol(word))

    def _element(self, element: str) -> str:
        if element.startswith("~"):
            return f"{_ANY}{{0,{element[1:]}}}?"
        members = self._members(element.strip("?"))
        return _either([*map(self._code, m)] for m in members) + "?" * element.endswith("?")

    def _spelt(self, element: str) -> str:
        """An element as it stands in a folded text, which keeps the automaton small."""
        members = self._members(element.strip("*>?"))
        phrases = ([_folded(word) for word in member] for member in members)
        dotted = ([rf"\.{p[1]}", *p[2:]] if p[0] == _DOT else p for p in phrases)
        return _either(dotted, f"{_BETWEEN}+")

    def _anchor(self, part: str) -> str:
        """The marked element with its neighbours up to a gap, which an automaton finds cheaply."""
        runs = groupby(part.split(), lambda e: bool(re.search(_UNSPELT, e)))
        (run,) = (run for _, group in runs if "*" in "".join(run := list(group)))
        while run[0].endswith("?"):
            del run[0]
        while run[-1].endswith("?"):
            del run[-1]
        rest = (f"(?:{_BETWEEN}+{self._spelt(e)}){'?' * e.endswith('?')}" for e in run[1:])
        return self._spelt(run[0]) + "".join(rest)

    def knows(self, word: bytes) -> bool:
        return word.translate(FOLD) in self._symbols

    def _read(self, folded: bytes) -> bytes:
        return b"".join(map(self._symbols.get, words(folded), repeat(_OTHER)))

    def suspects(self, text: bytes) -> list[tuple[int, int]]:
        """The surroundings of sentences that hold a whole pattern with an anchor.

        Reading words is slow, so only the sentences with an anchor are read.
        """
        folded = b"\0%b\0" % text.translate(FOLD)
        found: list[tuple[int, int]] = []
        position = 0
        size = len(folded)
        while (
            position < size and (anchor := self._next_anchor(folded, position, size)[0][1] - 1) > 0
        ):
            start, end, position = _sentence(folded, anchor)
            if self._holds_pattern(_cut(folded, start, end)):
                position = max(position, anchor + _WINDOW // 2)
                start, end = _margin(folded, start, -1), _margin(folded, end, 1)
                found.append((found.pop()[0] if found and start <= found[-1][1] else start, end))
        return found

    def _holds_pattern(self, folded: bytes) -> bool:
        present = set(self._present(self._read(folded)))
        for part in present:
            for parts in self._anchored[part]:
                if parts <= present:
                    return True
        return False

    def find(self, text: bytes, within: Iterable[tuple[int, int]]) -> Iterator[Match]:
        folded = text.translate(FOLD)
        for start, end in within:
            yield from self._matches(_cut(folded, start, end), start - 1)

    def _matches(self, folded: bytes, base: int) -> Iterator[Match]:
        symbols = self._read(folded)
        present = set(self._present(symbols))
        places: list[tuple[int, int]] = []
        beside = cache(partial(self._beside, symbols))
        for part in sorted(present):
            candidates = [(n, others) for n, others in self._led_by[part] if others <= present]
            for start, end in self._regex(part).spans(symbols) if candidates else ():
                opens = symbols.startswith(_STOP, start)
                negated = not opens and symbols[start - 2 : start] in self._negations
                first, last = start // 2 + opens, end // 2 - 1 - symbols.endswith(_STOP, 0, end)
                for number, others in candidates:
                    if not others or others <= beside(2 * first):
                        places = places or spans(folded)
                        yield Match(
                            number, base + places[first][0], base + places[last][1], negated
                        )

    def _beside(self, symbols: bytes, position: int) -> set[int]:
        """The parts that occur in the sentence around a position."""
        floor, ceiling = max(position - _SENTENCE, 0), position + _SENTENCE
        start = max(symbols.rfind(_STOP, floor, position), floor)
        end = symbols.find(_STOP, position, ceiling)
        return set(self._present(symbols[start : ceiling if end < 0 else end + 2]))
