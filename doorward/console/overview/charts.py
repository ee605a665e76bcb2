"""Calls, denials and findings over time. Geometry is in percent, so text never scales with it."""

import itertools
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from governance.access.roles import trails_for
from governance.audit import index
from governance.models import User

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
LEAST_HEIGHT = 2
"""The least height of a bar, in percent, so that a small count stays visible beside a large one."""


class Span(NamedTuple):
    label: str
    step: timedelta
    steps: int
    steps_per_tick: int
    tick_format: str


SPANS = {
    "24h": Span("24 hours", HOUR, 24, 6, "%H:%M"),
    "7d": Span("7 days", DAY, 7, 1, "%a"),
    "30d": Span("30 days", DAY, 30, 7, "%d %b"),
}
SERIES = {
    "calls": ("Calls", {"event": "call"}),
    "denied": ("Denials", {"event": "call", "decision": "denied"}),
    "findings": ("Findings", {"event": "call", "finding": "any"}),
}
"""In the order of the index's hourly counts: a label, and the filters for the same records."""


class Bar(NamedTuple):
    when: str
    number: int
    url: str
    x: float
    width: float
    height: float


class Chart(NamedTuple):
    name: str
    label: str
    total: int
    url: str
    top: int
    bars: list[Bar]


class Activity(NamedTuple):
    span: Span
    charts: list[Chart]
    ticks: list[tuple[float, str]]

    @property
    def rows(self) -> list[tuple[Bar, ...]]:
        """The same numbers as a table, newest first, without the idle steps."""
        steps = zip(*(reversed(chart.bars) for chart in self.charts), strict=True)
        return [bars for bars in steps if any(bar.number for bar in bars)]


def activity(user: User, span: Span, records_url: Callable[..., str]) -> Activity:
    """The last step is the hour or day (in UTC) that is running now."""
    last = timezone.now().replace(minute=0, second=0, microsecond=0)
    if span.step == DAY:
        last = last.replace(hour=0)
    starts = [last - span.step * back for back in reversed(range(span.steps))]
    numbers = {name: [0] * span.steps for name in SERIES}
    for hour, *counts in index.engine.hours(trails_for(user), starts[0]):
        if (step := (hour - starts[0]) // span.step) < span.steps:
            for series, count in zip(numbers.values(), counts, strict=True):
                series[step] += count
    charts = [_chart(name, numbers[name], starts, span, records_url) for name in SERIES]
    ticks = [
        (round(100 * (step + 0.5) / span.steps, 2), starts[step].strftime(span.tick_format))
        for step in range(span.steps_per_tick // 2, span.steps, span.steps_per_tick)
    ]
    return Activity(span, charts, ticks)


def _chart(
    name: str, numbers: list[int], starts: list[datetime], span: Span, url: Callable[..., str]
) -> Chart:
    (label, filters), top, slot = SERIES[name], _round_up(max(numbers)), 100 / span.steps
    bars = [
        Bar(
            start.strftime("%a %d %b" if span.step == DAY else "%a %H:%M"),
            number,
            url(**filters, since=f"{start:%F %H:%M}", until=f"{start + span.step:%F %H:%M}"),
            x=round(slot * (step + 0.12), 2),
            width=round(slot * 0.76, 2),
            height=round(max(100 * number / top, LEAST_HEIGHT), 2) if number else 0,
        )
        for step, (start, number) in enumerate(zip(starts, numbers, strict=True))
    ]
    return Chart(
        name, label, sum(numbers), url(**filters, since=f"{starts[0]:%F %H:%M}"), top, bars
    )


def _round_up(peak: int) -> int:
    tops = (lead * 10**power for power in itertools.count() for lead in (2, 4, 6, 8, 10))
    return int(next(top for top in tops if top >= peak))
