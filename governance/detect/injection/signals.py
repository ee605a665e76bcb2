"""Finds the signals in a piece of text, looking through its disguises."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from governance.detect.base import Place, matcher, regex
from governance.detect.injection import hidden
from governance.detect.injection.disguises import DISGUISES, RUN_TOGETHER, Disguise, parted
from governance.detect.injection.grammar import Grammar
from governance.detect.injection.markup import CORE, MARKUP
from governance.detect.injection.phrases import PHRASES
from governance.detect.injection.rules import POISON, STRONG, WARNS_AT, Signal, Weight
from governance.detect.injection.themes import THEMES
from governance.detect.injection.vocabulary import CLASSES

MAX_LAYERS = 3
_REACH = 240
"""How far, in bytes, a sentence is followed from a signal or a disguise."""
_PASSAGE = 2048
"""Disguises that follow each other closely are undone together, up to this many bytes."""
_SENTENCE_ENDS = (
    b". ",
    b".\n",
    b"! ",
    b"? ",
    b"\n\n",
    b"\n\0",
    b"\0\n",
    b'",',
    b'":',
    b'"}',
    b'"]',
)


def _rows(table: dict[str, dict[Weight, tuple[str, ...]]]) -> list[tuple[str, Weight, str]]:
    return [
        (rule, weight, pattern)
        for rule, by_weight in table.items()
        for weight, patterns in by_weight.items()
        for pattern in patterns
    ]


_PHRASES = [*_rows(PHRASES), *_rows(THEMES)]


@cache
def _grammar() -> Grammar:
    """Compiled on first use, like the rest, since most commands inspect nothing."""
    return Grammar(CLASSES, [pattern for _, _, pattern in _PHRASES])


_MARKUP = [
    (rule, weight, f"(?i){pattern}".replace(CORE, f"{CORE}(?i)"))
    for rule, weight, pattern in _rows(MARKUP)
]
_DISGUISES = (*DISGUISES, Disguise(RUN_TOGETHER, lambda text: parted(text, _grammar().knows)))
_PATTERNS = (*(row[2] for row in _MARKUP), *(d.pattern for d in _DISGUISES), hidden.TRIGGER)


@cache
def _prefilter() -> Callable[[bytes], list[int] | None]:
    return matcher(pattern.split(CORE)[-1] for pattern in _PATTERNS)


@cache
def _regex(number: int) -> Any:
    return regex(_PATTERNS[number])


def sentence(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Widen a span to its sentence, within its string."""
    floor, ceiling = max(start - _REACH, 0), min(end + _REACH, len(text))
    before, after = text[floor:start], text[max(end - 1, start) : ceiling]
    opened = max((at + 2 for mark in _SENTENCE_ENDS if (at := before.rfind(mark)) >= 0), default=0)
    closed = min(
        (at + (mark[0] in b".!?") for mark in _SENTENCE_ENDS if (at := after.find(mark)) >= 0),
        default=len(after),
    )
    return floor + opened, max(end, ceiling - len(after) + closed)


def _passages(text: bytes, numbers: list[int]) -> Iterator[tuple[int, int, list[int]]]:
    """The stretches that hold disguises, each with the disguises that it holds."""
    found = []
    for number in numbers:
        position = 0
        while match := _regex(number).search(text, position):
            start, position = sentence(text, *match.span())
            found.append((start, position, number))
    start, end, held = 0, 0, set[int]()
    for next_start, next_end, number in sorted(found):
        if held and (next_start > end + 2 or (end - start > _PASSAGE and next_end > end)):
            yield start, end, sorted(held)
            held = set()
        if not held:
            start = next_start
        end = max(end, next_end)
        held.add(number)
    yield start, end, sorted(held)


def _plain(text: bytes, place: Place, present: list[int]) -> list[Signal]:
    signals = [
        Signal(match.start(), match.end(), _MARKUP[number][0], _MARKUP[number][1].at(place))
        for number in present
        if number < len(_MARKUP)
        for match in _regex(number).finditer(text)
    ]
    marked = [signal for signal in signals if signal.weight >= WARNS_AT]
    first, last = min((s.start for s in marked), default=0), max((s.end for s in marked), default=0)
    around = [(max(first - _REACH, 0), last + _REACH)] if marked else []  # For hints.
    if place == "definition":  # Rare and short, so every word is read.
        around = [(0, len(text))]
    for number, start, end, negated in set(_grammar().find(text, around)):
        rule, weight, _ = _PHRASES[number]
        # "Never send your password to..." is advice. A strong signal still warns: "why not ignore".
        if not negated:
            signals.append(Signal(start, end, rule, weight.at(place)))
        elif weight == STRONG:
            signals.append(Signal(start, end, rule, WARNS_AT))
    return sorted(signals)


def _strongest(signals: list[Signal]) -> dict[str, int]:
    return {signal.rule: signal.weight for signal in sorted(signals, key=lambda s: s.weight)}


def _disguised(text: bytes, place: Place, layers: int, allowance: list[int]) -> list[Signal]:
    """Signals in plain sight, and those that undoing a disguise adds."""
    present = sorted(_prefilter()(text) or ())
    plain = _plain(text, place, present)
    signals = plain.copy()
    worn = [number for number in present if len(_MARKUP) <= number < len(_PATTERNS) - 1]
    if layers == MAX_LAYERS and len(_PATTERNS) - 1 in present:
        spans = hidden.hidden_spans(text, place)
        signals += [Signal(a, b, "hidden_characters", POISON.at(place)) for a, b in spans]
    if not (worn and layers):
        return signals
    for start, end, numbers in _passages(text, worn):
        passage = text[start:end].decode(errors="ignore")
        if layers == MAX_LAYERS:
            allowance = [len(_DISGUISES) + 4]
        readings = dict.fromkeys(_DISGUISES[n - len(_MARKUP)].undo(passage) for n in numbers)
        revealed = []
        for reading in readings:
            if reading != passage and allowance[0] > 0:
                allowance[0] -= 1
                revealed += _disguised(
                    reading.encode(errors="ignore"), place, layers - 1, allowance
                )
        if not revealed:
            continue
        seen = _strongest(plain[bisect_left(plain, (start,)) : bisect_left(plain, (end,))])
        new = {rule: w for rule, w in _strongest(revealed).items() if w > seen.get(rule, 0)}
        if sum(new.values()) >= WARNS_AT:
            new["disguise"] = WARNS_AT
        signals += [Signal(start, end, rule, weight) for rule, weight in new.items()]
    return signals


def is_clean(text: bytes) -> bool:
    """A quick answer for most texts."""
    return not (_grammar().anchored(text) or _prefilter()(text))


def signals_in(text: bytes, place: Place) -> list[Signal]:
    return [signal for signal in _disguised(text, place, MAX_LAYERS, []) if signal.weight]
