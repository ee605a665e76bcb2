"""The shape that the secret and PII detectors share: re2 finds candidates, a function judges."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial

from governance.detect.automata import Match, Regex
from governance.detect.base import Detector, Hit, Kind, Place, Rule
from governance.detect.pieces import Piece, matches

Judge = Callable[[bytes, Match], Iterable[Hit]]

GIVEN = r"""[\s"'*:=>#\x00]{1,8}"""
"""What stands between a name and its value, in prose, settings, code and JSON."""
PAIRED = rf"""(?:[\s"',\x00]+value)?{GIVEN}"""
"""The same, or in a pair such as `{"name": …, "value": …}`."""


def detector(
    kind: Kind, rule: Rule, trigger: str, pattern: str, judge: Judge, *also: Rule
) -> Detector:
    """A detector for one pattern of a rule. The pattern runs only on text that has its trigger."""
    compiled = cache(partial(Regex, pattern))

    def scan(text: bytes, place: Place, pieces: Sequence[Piece]) -> Iterator[Hit]:
        for match in matches(compiled(), text, pieces):
            yield from judge(text, match)

    return Detector(kind, (rule, *also), (trigger,), scan)


def before(text: bytes, offset: int, length: int = 40) -> bytes:
    return text[max(offset - length, 0) : offset]


def hit_on(rule: Rule, match: Match, group: int, label: str, severity: str | None = None) -> Hit:
    start, end = match.span(group)
    return Hit(rule.id, start, end, label, severity)
