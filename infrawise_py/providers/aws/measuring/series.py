"""Holds the points of one metric over time. Times are seconds since the epoch."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from math import ceil
from typing import Self

from infrawise_py.model.symptoms import Chart
from infrawise_py.providers.aws.measuring.catalog import Probe

HOUR = 3600
STEP = 300  # The period of the finest series.
MOST_POINTS_DRAWN = 36


def as_datetime(moment: int) -> datetime:
    return datetime.fromtimestamp(moment, UTC)


@dataclass(frozen=True)
class Series:
    """Holds one point for each period between two `edges`. A point is None where CloudWatch has none."""

    probe: Probe
    edges: tuple[int, ...]
    points: tuple[float | None, ...]  # A duration is in seconds.
    drawn: int | None = None  # The seconds that its chart spans, where several must share an axis.

    @property
    def end(self) -> int:
        return self.edges[-1]

    @cached_property
    def known(self) -> list[float]:
        return [point for point in self.points if point is not None]

    @cached_property
    def counts(self) -> list[float]:
        """Gives the points of a counter, where a missing one is zero."""
        assert self.probe.metric.is_counter
        return [point or 0 for point in self.points]

    @property
    def total(self) -> int:
        return round(sum(self.counts))

    @cached_property
    def levels(self) -> list[float]:
        """Gives the points of a depth or an age, each held until the next. Those before the first are zero.

        A queue that nobody touches stops reporting, and the newest point is often late.
        """
        levels, level = [], 0.0
        for point in self.points:
            level = level if point is None else point
            levels.append(level)
        return levels

    def index(self, moment: float) -> int:
        """Returns the position of the period that holds a moment, or 0 if that is before them all."""
        return max(0, bisect_right(self.edges, moment) - 1)

    def time(self, index: int) -> datetime:
        return as_datetime(self.edges[index])

    def since(self, moment: float) -> Self:
        start = self.index(moment)
        return replace(self, edges=self.edges[start:], points=self.points[start:])

    def last(self, seconds: int) -> Self:
        return self.since(self.end - seconds)

    def after(self, earlier: Self) -> Self:
        """Returns both series as one. `earlier` ends where this one starts."""
        return replace(self, edges=earlier.edges[:-1] + self.edges, points=earlier.points + self.points)

    def chart_around(self, onset: datetime) -> Chart:
        """Draws the time since the onset, after as long a time before it, and two hours at the least."""
        lasted = self.end - int(onset.timestamp())
        return self.last(self.drawn or max(2 * HOUR, 2 * lasted)).chart()

    def chart(self) -> Chart:
        """Merges the points into a few of one period, which end where the series does."""
        coarsest = self.edges[1] - self.edges[0]
        length = self.end - self.edges[0]
        period = coarsest * ceil(length / coarsest / MOST_POINTS_DRAWN)
        start = self.end - period * (length // period)
        metric = self.probe.metric
        values: list[float | None] = []
        for edge in range(start, self.end, period):
            merged = [point for point in self.points[self.index(edge) : self.index(edge + period)] if point is not None]
            if metric.is_counter:
                values.append(round(sum(merged)))
            else:
                values.append(round(max(merged), 2) if merged else None)
        return Chart(
            metric=f"{metric.name} p99" if metric.statistic == "p99" else metric.name,
            resource=self.probe.resource,
            start=as_datetime(start),
            period=period,
            values=tuple(values),
            unit="s" if metric.unit else "",
        )


def charts(onset: datetime, *series: Series) -> tuple[Chart, ...]:
    return tuple(drawn.chart_around(onset) for drawn in series)
