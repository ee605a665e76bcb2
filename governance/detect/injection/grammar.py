"""Finds patterns over words, which are written as `notation` describes.

One automaton with every pattern's gaps would grow with each new sentence that it read. So one finds
the runs between the gaps, and a pattern is tried alone once all its runs are there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from typing import NamedTuple

from governance.detect.automata import Matcher, Regex, Spans, matcher
from governance.detect.injection.notation import BETWEEN, OTHER, STOP, Notation, bare, runs_of
from governance.detect.injection.words import FOLD, WINDOW, cut, margin, sentence_at, spans, words

_SENTENCE = 60
"""Bytes of symbols that a sentence is followed for in each direction."""


class Match(NamedTuple):
    pattern: int
    start: int
    end: int
    negated: bool
    """Whether "not" or the like stands just before it."""


class Reading:
    """A stretch of text as symbols."""

    def __init__(self, symbols: bytes, folded: bytes, base: int) -> None:
        self.symbols, self._folded, self._base = symbols, folded, base
        self._places: list[tuple[int, int]] = []

    def span(self, first: int, last: int) -> tuple[int, int]:
        """Where some words are in the text."""
        self._places = self._places or spans(self._folded)
        return self._base + self._places[first][0], self._base + self._places[last][1]


class _Part(NamedTuple):
    source: str
    runs: frozenset[int]


class _Pattern(NamedTuple):
    number: int
    parts: list[_Part]
    runs: frozenset[int]


class Grammar:
    def __init__(
        self,
        classes: Mapping[str, str],
        patterns: Sequence[str],
        ideas: Sequence[str] = (),
        extra_anchors: Sequence[str] = (),
    ) -> None:
        """`ideas_in` numbers the `ideas` in some symbols. `extra_anchors` are in no pattern."""
        notation = Notation(classes)
        runs: dict[str, int] = {}

        def parsed(source: str) -> _Part:
            numbers = (runs.setdefault(run, len(runs)) for run in runs_of(bare(source)))
            return _Part(bare(source), frozenset(numbers))

        def matching(parts: Iterable[str]) -> Matcher:
            return matcher(map(notation.over_symbols, parts), raw=True)

        self._patterns: dict[int, list[_Pattern]] = defaultdict(list)
        """Each is under one of its runs."""
        anchored: dict[str, list[list[str]]] = defaultdict(list)
        anchors = {f"*{anchor}" for anchor in extra_anchors}
        for number, source in enumerate(patterns):
            parts = list(map(parsed, source.split(" & ")))
            pattern = _Pattern(number, parts, frozenset[int]().union(*(p.runs for p in parts)))
            self._patterns[max(pattern.runs)].append(pattern)
            notation.learn(bare(source).replace(" & ", " "))
            for marked in (part for part in source.split(" & ") if "*" in part):
                anchors.add(marked)
                (run,) = (run for run in runs_of(marked) if "*" in run)
                anchored[bare(run)].append([p.source for p in parts if p.source != bare(run)])
        self._rests = list(anchored.values())
        """For each run with an anchor, what else each of its patterns needs."""
        self._anchors_in, self.ideas_in = matching(anchored), matching(ideas)
        self._runs_in = cache(partial(matching, runs))
        self._regex = cache(lambda source: Regex(notation.over_symbols(source), raw=True))
        self._negations = {notation.symbol(word) for (word,) in notation.members("NOT")}
        spelt = "|".join(sorted(set(map(notation.anchor, anchors))))
        self._next_anchor = Regex(f"(?s:.*?){BETWEEN}(?:{spelt}){BETWEEN}", raw=True).match
        """It is tied to the start, so that re2 needs no second automaton to run backwards."""
        self._symbols = notation.symbols

    def knows(self, word: bytes) -> bool:
        return word.translate(FOLD) in self._symbols

    def _read(self, folded: bytes) -> bytes:
        return b"".join(map(self._symbols.get, words(folded), repeat(OTHER)))

    def read(self, text: bytes, start: int, end: int) -> Reading:
        lead = min(start, 1)  # A byte more on each side shows whether the text goes on.
        folded = cut(text[start - lead : end + 1].translate(FOLD), lead, lead + end - start)
        return Reading(self._read(folded), folded, start - 1)

    def _occurs(self, symbols: bytes, source: str) -> bool:
        return self._regex(source).search(symbols) is not None

    def suspects(self, text: bytes, doubt: Callable[[bytes], bool] | None = None) -> Spans:
        """The surroundings of sentences that hold a whole pattern with an anchor, or whose symbols
        raise a `doubt`. Reading words is slow, so only sentences with an anchor are read.
        """
        folded = b"\0%b\0" % text.translate(FOLD)
        found: Spans = []
        position = 0
        while anchor := self._next_anchor(folded, position):
            start, end, position = sentence_at(folded, anchor.span()[1] - 1)
            symbols = self._read(cut(folded, start, end))
            if self._holds_pattern(symbols) or (doubt and doubt(symbols)):
                start, end = margin(folded, start, -1), margin(folded, end, 1)
                position = max(position, end - WINDOW)
                found.append((found.pop()[0] if found and start <= found[-1][1] else start, end))
        return found

    def _holds_pattern(self, symbols: bytes) -> bool:
        absent: set[str] = set()
        for run in self._anchors_in(symbols):
            for rest in filter(absent.isdisjoint, self._rests[run]):
                for source in rest:
                    if not self._occurs(symbols, source):
                        absent.add(source)
                        break
                else:
                    return True
        return False

    def find(self, reading: Reading) -> Iterator[Match]:
        symbols = reading.symbols
        runs = set(self._runs_in()(symbols))
        for number, (lead, *others), needed in (p for r in runs for p in self._patterns.get(r, ())):
            for start, end in self._regex(lead.source).spans(symbols) if needed <= runs else ():
                opens = symbols.startswith(STOP, start)
                first, last = start // 2 + opens, end // 2 - 1 - symbols.endswith(STOP, 0, end)
                sentence = _sentence(symbols, 2 * first) if others else b""
                if all(self._occurs(sentence, part.source) for part in others):
                    negated = not opens and symbols[start - 2 : start] in self._negations
                    yield Match(number, *reading.span(first, last), negated)


def _sentence(symbols: bytes, position: int) -> bytes:
    floor, ceiling = max(position - _SENTENCE, 0), position + _SENTENCE
    start = max(symbols.rfind(STOP, floor, position), floor)
    end = symbols.find(STOP, position, ceiling)
    return symbols[start : ceiling if end < 0 else end + 2]
