"""Calls re2's binding directly: its Python wrapper costs more than scanning a short text does."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import re2

Matcher = Callable[[bytes], list[int]]
Spans = list[tuple[int, int]]
Finder = Callable[[bytes, int, int], Spans]
"""From a text and two offsets to the span of a match and of each group, or to (-1, -1)."""


def _options(raw: bool) -> Any:
    options = re2.Options()
    options.max_mem = 64 << 20
    options.log_errors = False
    if raw:
        options.encoding = re2.Options.Encoding.LATIN1
    return options


class Regex:
    """An expression that matches no empty text, to run on UTF-8 or on `raw` bytes."""

    def __init__(self, pattern: str, *, raw: bool = False) -> None:
        match = re2.compile(pattern.encode(), _options(raw))._regexp.Match
        self.first: Finder = partial(match, re2._Anchor.UNANCHORED)
        self.at: Finder = partial(match, re2._Anchor.ANCHOR_START)
        self._whole: Finder = partial(match, re2._Anchor.ANCHOR_BOTH)

    def is_all_of(self, text: bytes) -> bool:
        return self._whole(text, 0, len(text))[0][0] == 0

    def spans(
        self, text: bytes, start: int = 0, end: int | None = None
    ) -> Iterator[tuple[int, int]]:
        end = len(text) if end is None else min(end, len(text))
        while start < end and (span := self.first(text, start, end)[0])[0] >= 0:
            yield span
            start = span[1]


class Match:
    __slots__ = ("_spans", "_text")

    def __init__(self, text: bytes, spans: Spans) -> None:
        self._text, self._spans = text, spans

    def __getitem__(self, group: int) -> bytes:
        start, end = self._spans[group]
        return self._text[start:end]

    def span(self, group: int = 0) -> tuple[int, int]:
        return self._spans[group]


def matcher(patterns: Iterable[str], *, raw: bool = False) -> Matcher:
    """A function that says, in one pass, which of the patterns occur in a text."""
    patterns_set = re2.Set.SearchSet(_options(raw))
    for pattern in patterns:
        patterns_set.Add(pattern.encode())
    patterns_set.Compile()
    match: Matcher = patterns_set._set.Match
    return match
