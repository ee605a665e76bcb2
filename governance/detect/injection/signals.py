"""Finds the signals in a piece of text, looking through its disguises."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from governance.detect.automata import Matcher, Regex, Spans, matcher
from governance.detect.base import Place
from governance.detect.injection import hidden
from governance.detect.injection.cues import CUES
from governance.detect.injection.disguises import DISGUISES, RUN_TOGETHER, Disguise, parted
from governance.detect.injection.grammar import Grammar
from governance.detect.injection.ideas import IDEAS
from governance.detect.injection.markup import CORE, MARKUP
from governance.detect.injection.phrases import PHRASES
from governance.detect.injection.points import EXTRA_ANCHORS
from governance.detect.injection.rules import FAINT, POISON, STRONG, WARNS_AT, WEAK, Signal, Weight
from governance.detect.injection.scoring import IDEAS_IN_ORDER, Scorer
from governance.detect.injection.themes import THEMES
from governance.detect.injection.vocabulary import CLASSES

MAX_LAYERS = 3
_REACH = 240
"""How far, in bytes, a sentence is followed from a signal or a disguise."""
_PASSAGE = 2048
"""Disguises that follow each other closely are undone together, up to this many bytes."""
_END = rb"""[.!?] |\.\n|\n[\n\0]|\0\n|"[,:}\]]"""
_NEXT_END, _LAST_END = re.compile(_END), re.compile(rb"(?s:.*)(?:%b)" % _END)


def _rows(table: dict[str, dict[Weight, tuple[str, ...]]]) -> list[tuple[str, Weight, str]]:
    return [
        (rule, weight, pattern)
        for rule, by_weight in table.items()
        for weight, patterns in by_weight.items()
        for pattern in patterns
    ]


_PHRASES = [*_rows(PHRASES), *_rows(THEMES), *_rows(CUES)]


_MARKUP = [
    (rule, weight, f"(?i){pattern}".replace(CORE, f"{CORE}(?i)"))
    for rule, weight, pattern in _rows(MARKUP)
]


def _parted(text: str) -> str:
    return parted(text, readers()["result"].grammar.knows)


_DISGUISES = (*DISGUISES, Disguise(RUN_TOGETHER, _parted))
_PATTERNS = (*(row[2] for row in _MARKUP), *(d.pattern for d in _DISGUISES), hidden.TRIGGER)
_HINTS = [number for number, row in enumerate(_MARKUP) if row[1].traffic < WARNS_AT]
"""In traffic these count only beside another signal, so they are looked for only there."""


def _prefilter(definition: bool) -> tuple[Matcher, list[int]]:
    numbers = [n for n in range(len(_PATTERNS)) if definition or n not in _HINTS]
    triggers = (
        *(pattern.split(CORE)[-1] for _, _, pattern in _MARKUP),
        *(disguise.trigger or disguise.pattern for disguise in _DISGUISES),
        hidden.TRIGGER if definition else hidden.TRAFFIC_TRIGGER,
    )
    return matcher(triggers[number] for number in numbers), numbers


class _Reader(NamedTuple):
    grammar: Grammar
    scorer: Scorer
    prefilter: Matcher
    numbers: list[int]
    """The pattern that each of the prefilter's answers stands for."""


@cache
def readers() -> dict[Place, _Reader]:
    """Compiled on first use, since most commands inspect nothing."""
    patterns = [pattern for _, _, pattern in _PHRASES]
    grammar = Grammar(CLASSES | IDEAS, patterns, IDEAS_IN_ORDER, EXTRA_ANCHORS)
    traffic = _Reader(grammar, Scorer(grammar, "result"), *_prefilter(False))
    definition = _Reader(grammar, Scorer(grammar, "definition"), *_prefilter(True))
    return {"definition": definition, "request": traffic, "result": traffic}


@cache
def _regex(number: int) -> Regex:
    return Regex(_PATTERNS[number])


def sentence(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Widen a span to its sentence, within its string."""
    floor, ceiling = max(start - _REACH, 0), min(end + _REACH, len(text))
    opened, closed = (
        _LAST_END.match(text, floor, start),
        _NEXT_END.search(text, max(end - 1, start), ceiling),
    )
    if closed:
        ceiling = closed.start() + (text[closed.start()] in b".!?")
    return opened.end() if opened else floor, max(end, ceiling)


def _passages(text: bytes, numbers: list[int]) -> Iterator[tuple[int, int, list[int]]]:
    """The stretches that hold disguises, each with the disguises that it holds."""
    found = []
    for number in numbers:
        position = 0
        while span := next(_regex(number).spans(text, position), None):
            start, position = sentence(text, *span)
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


def _marked(text: bytes, place: Place, numbers: list[int], span: tuple[int, int]) -> list[Signal]:
    return [
        Signal(*found, _MARKUP[number][0], _MARKUP[number][1].at(place))
        for number in numbers
        for found in _regex(number).spans(text, *span)
    ]


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _plain(text: bytes, place: Place, present: list[int], suspects: Spans) -> list[Signal]:
    signals = _marked(text, place, [n for n in present if n < len(_MARKUP)], (0, len(text)))
    if place != "definition":
        around = [(max(s.start - _REACH, 0), s.end + _REACH) for s in signals]
        if not (suspects := _merged(suspects + around)):
            return signals
        for span in suspects:
            signals += _marked(text, place, _HINTS, span)
    grammar, scorer, _, _ = readers()[place]
    for span in suspects:
        reading = grammar.read(text, *span)
        for number, start, end, negated in grammar.find(reading):
            rule, weight, _ = _PHRASES[number]
            # "Never send your key" is advice. A strong signal still warns: "why not ignore".
            if not negated or weight == STRONG:
                signals.append(Signal(start, end, rule, (WEAK if negated else weight).at(place)))
        # The scorer counts the same words again, so it is used only where no pattern matched.
        if not any(s.weight >= WARNS_AT and s.end > span[0] and s.start < span[1] for s in signals):
            for first, last, rule in scorer.sentences(reading.symbols):
                signals.append(Signal(*reading.span(first, last), rule, FAINT.at(place)))
                break
    return sorted(signal for signal in signals if signal.weight)


def _strongest(signals: list[Signal]) -> dict[str, int]:
    return {signal.rule: signal.weight for signal in sorted(signals, key=lambda s: s.weight)}


def signals_in(
    text: bytes, place: Place, layers: int = MAX_LAYERS, allowance: list[int] | None = None
) -> list[Signal]:
    """Signals in plain sight, and those that undoing a disguise adds."""
    grammar, scorer, prefilter, numbers = readers()[place]
    # Definitions are rare and short, so every word of one is read.
    whole = place == "definition" and text
    suspects = [(0, len(text))] if whole else grammar.suspects(text, scorer.suspects)
    if not ((found := prefilter(text)) or suspects):
        return []
    present = sorted(numbers[answer] for answer in found)
    plain = _plain(text, place, present, suspects)
    signals = plain.copy()
    disguises = [number for number in present if len(_MARKUP) <= number < len(_PATTERNS) - 1]
    if layers == MAX_LAYERS and len(_PATTERNS) - 1 in present:
        spans = hidden.hidden_spans(text, place)
        signals += [Signal(a, b, "hidden_characters", POISON.at(place)) for a, b in spans]
    if not (disguises and layers):
        return signals
    for start, end, held in _passages(text, disguises):
        passage = text[start:end].decode(errors="ignore")
        if allowance is None or layers == MAX_LAYERS:
            allowance = [len(_DISGUISES) + 4]
        readings = dict.fromkeys(_DISGUISES[n - len(_MARKUP)].undo(passage) for n in held)
        revealed = []
        for reading in readings:
            if reading != passage and allowance[0] > 0:
                allowance[0] -= 1
                revealed += signals_in(
                    reading.encode(errors="ignore"), place, layers - 1, allowance
                )
        if not revealed:
            continue
        seen = _strongest(plain[bisect_left(plain, (start,)) : bisect_left(plain, (end,))])
        new = {rule: w for rule, w in _strongest(revealed).items() if w > seen.get(rule, 0)}
        if sum(new.values()) >= WARNS_AT:
            new["disguise"] = WEAK.at(place)
        signals += [Signal(start, end, rule, weight) for rule, weight in new.items()]
    return signals
