"""Adds up the points of the ideas in a sentence, for wording that no pattern foresaw."""

from collections.abc import Iterator

from governance.detect.base import Place
from governance.detect.injection.grammar import Grammar
from governance.detect.injection.notation import OTHER, STOP
from governance.detect.injection.points import ENOUGH, LONG, POINTS, STRANGE

IDEAS_IN_ORDER = [idea for ideas in POINTS.values() for idea in ideas]
ROWS = [*(points for ideas in POINTS.values() for points in ideas.values()), LONG, STRANGE]
_RULES = [rule for rule, ideas in POINTS.items() for _ in ideas]
_WINDOW = 64
"""Bytes of symbols. A sentence of more than 32 words is judged in overlapping windows."""
_STEP = _WINDOW // 2
_UNKNOWN_WORDS = 8


class Scorer:
    def __init__(self, grammar: Grammar, place: Place) -> None:
        """The grammar's ideas must be `IDEAS_IN_ORDER`."""
        column = place != "definition"
        self._ideas_in = grammar.ideas_in
        self._points = [row[column] for row in ROWS]
        self._gains = [max(points, 0) for points in self._points]
        self._enough = ENOUGH[column]

    def windows(self, symbols: bytes) -> Iterator[tuple[int, int, list[int]]]:
        """The numbers of the first and last word of each window, and of its rows."""
        offset = 0
        for sentence in symbols.split(STOP):
            long = len(sentence) > _WINDOW
            for start in range(0, max(len(sentence) - _STEP, len(sentence) > 4), _STEP):
                window = sentence[start : start + _WINDOW]
                rows = self._ideas_in(window if start else STOP + window)
                rows += [len(_RULES)] * long
                rows += [len(_RULES) + 1] * (window.count(OTHER) > _UNKNOWN_WORDS)
                yield (offset + start) // 2, (offset + start + len(window)) // 2 - 1, rows
            offset += len(sentence) + len(STOP)

    def suspects(self, symbols: bytes) -> bool:
        """A quick look first: without the points against, most sentences still have too few."""
        most = sum(map(self._gains.__getitem__, self._ideas_in(symbols)))
        if len(symbols) > _WINDOW + 8 and STOP not in symbols[4:-4]:
            most += self._points[len(_RULES)]
        return most >= self._enough and any(self.sentences(symbols))

    def sentences(self, symbols: bytes) -> Iterator[tuple[int, int, str]]:
        """The first and last word of each that has enough, and the rule that gave it the most."""
        for first, last, rows in self.windows(symbols):
            if sum(map(self._points.__getitem__, rows)) >= self._enough:
                shares = dict.fromkeys(POINTS, 0)
                for row in rows:
                    if self._points[row] > 0 and row < len(_RULES):
                        shares[_RULES[row]] += self._points[row]
                yield first, last, max(shares, key=shares.__getitem__)
