"""Draws a small series: as a sparkline for a terminal, and as an outline for a page."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from infrawise_py.base.words import span
from infrawise_py.model.symptoms import Chart, moment_in_words
from infrawise_py.providers.naming import short_name
from infrawise_py.render.terminal import Lines

WIDTH, HEIGHT = 600, 40  # Of a picture's own coordinates. The page stretches them.
_BARS = "_▁▂▃▄▅▆▇█"  # The first is for zero alone, so that a little is told from nothing.
_SHORT_NAMES = {
    "ApproximateNumberOfMessagesVisible": "waiting",
    "ApproximateAgeOfOldestMessage": "oldest",
    "NumberOfMessagesSent": "sent",
    "NumberOfMessagesReceived": "received",
    "NumberOfMessagesDeleted": "deleted",
    "NumberOfMessagesPublished": "published",
    "NumberOfNotificationsDelivered": "delivered",
    "NumberOfNotificationsFailed": "failed",
    "FailedInvocations": "failed",
    "TriggeredRules": "matched",
    "ConcurrentExecutions": "concurrency",
    "Duration p99": "p99",
    "IteratorAge": "behind",
    "IncomingRecords": "records",
    "ReturnedRecordsCount": "records",
    "AsyncEventsDropped": "dropped",
    "Invocations": "invocations",
    "Errors": "errors",
    "Throttles": "throttles",
}


class Axis(NamedTuple):
    """Holds the span of time that several charts are drawn on."""

    start: datetime
    end: datetime

    def __str__(self) -> str:
        return f"{moment_in_words(self.start)} to {moment_in_words(self.end)}"

    def position(self, moment: datetime) -> float:
        """Returns where a moment lies, from 0 to `WIDTH`."""
        share = (moment - self.start) / (self.end - self.start)
        return round(WIDTH * min(max(share, 0), 1), 1)


def _edge(chart: Chart, index: int) -> datetime:
    return chart.start + timedelta(seconds=index * chart.period)


def axis_of(charts: Sequence[Chart]) -> Axis:
    return Axis(min(chart.start for chart in charts), max(_edge(chart, len(chart.values)) for chart in charts))


def _peak(chart: Chart) -> float:
    return max((value for value in chart.values if value is not None), default=0)


def peak_in_words(chart: Chart) -> str:
    peak = _peak(chart)
    return f"peak {span(peak)}" if chart.unit == "s" else f"peak {peak:.0f}"


def label(chart: Chart) -> str:
    return f"{short_name(chart.resource)} {_SHORT_NAMES.get(chart.metric, chart.metric)}"


def sparkline(chart: Chart) -> str:
    """Gives a character for each point, scaled from zero to the peak. A point that was not measured is a space."""
    peak = _peak(chart) or 1
    return "".join(" " if value is None else _BARS[ceil(8 * max(value, 0) / peak)] for value in chart.values)


def write_sparklines(lines: Lines, charts: Sequence[Chart], indent: int) -> None:
    """Writes a line for each chart, under one that gives their time."""
    above = None
    for chart in charts:
        if (time := f"{axis_of([chart])}, {span(chart.period)} a bar") != above:
            lines.say(time, indent, "dim")
        lines.verbatim(f"{sparkline(chart)}  {label(chart)}, {peak_in_words(chart)}", indent)
        above = time


def outline(chart: Chart, axis: Axis) -> str:
    """Returns an SVG path that fills a bar for each point."""
    peak, bars = _peak(chart), []
    for index, value in enumerate(chart.values):
        if value and value > 0:
            left, right = axis.position(_edge(chart, index)), axis.position(_edge(chart, index + 1))
            height = max(round(HEIGHT * value / peak, 1), 1)
            bars.append(f"M{left:g} {HEIGHT}v-{height:g}H{right:g}V{HEIGHT}z")
    return "".join(bars)
