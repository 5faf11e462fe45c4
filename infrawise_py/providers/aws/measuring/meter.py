"""Gives the series that have been fetched, and notes those that are still wanted.

Whatever measures a resource asks for what it needs next. If that is not there yet, it ends with `PENDING`, and is
run again once the wanted series have been fetched. So a metric is billed only if some conclusion turns on it.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from math import ceil
from typing import NamedTuple

from infrawise_py.model.facts import Fact, Gap, Unknown, read
from infrawise_py.providers.aws.limits import DAY
from infrawise_py.providers.aws.measuring.catalog import Metric, Probe
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series
from infrawise_py.providers.aws.reasoning.measured import NOTHING_TO_MEASURE

PENDING = Gap("it has not been fetched yet")
TOTALS_ONLY = Gap("the recording is from a release that read only totals", skipped=True, by_design=True)
_PATIENCE_ON_CALL = 900

# For each rare metric whose listing was read, the sets of dimensions under which it exists.
Listed = dict[Metric, set[frozenset[tuple[str, str]]]]


class Grid(NamedTuple):
    """Divides a span of time into equal periods."""

    start: int
    end: int
    period: int

    @property
    def edges(self) -> tuple[int, ...]:
        return tuple(range(self.start, self.end + 1, self.period))


class Window(NamedTuple):
    """Says which spans of time are measured, and how finely."""

    outline: Grid  # The recent window, as coarsely as will do to tell where to look closer.
    recent: Grid | None  # The same in five-minute points. This and the next two are None if only totals were recorded.
    lately: Grid | None  # Likewise, but a day at the least, since hourly points hide a habit of short pauses.
    usual: Grid | None  # The days before that, by the hour.
    every_day: Grid  # One point for as many days as were asked for.
    is_on_call: bool = False

    @property
    def patience(self) -> int:
        """Says how long nothing must happen for that to count as a stop."""
        return _PATIENCE_ON_CALL if self.is_on_call else HOUR

    @staticmethod
    def ending(now: datetime, days: int, recent_minutes: int | None, *, is_on_call: bool) -> "Window":
        """Lays out the window. Someone on call gets fine points at once, and cannot wait an hour for evidence."""
        seconds = int(now.timestamp())
        if recent_minutes is None:  # Up to 0.2.0, a recording has one point of each metric, for the whole period.
            end = seconds // HOUR * HOUR + HOUR
            whole = Grid(end - days * DAY, end, days * DAY)
            return Window(whole, None, None, None, whole)
        end = seconds // 60 * 60 + 60
        start = end - ceil(recent_minutes * 60 / STEP) * STEP
        recent, lately = Grid(start, end, STEP), Grid(min(start, end - DAY), end, STEP)
        usual = Grid(lately.start - days * DAY, lately.start, HOUR)
        every_day = Grid(end - days * DAY, end, days * DAY)
        if is_on_call:
            return Window(recent, recent, lately, usual, every_day, is_on_call=True)
        return Window(Grid(start, end, HOUR), recent, lately, usual, every_day)


class Query(NamedTuple):
    """Asks for one series. CloudWatch bills each query, however many points it gives."""

    probe: Probe
    grid: Grid


class Meter:
    """Opens series, or ends the reasoning that asked for them. Ask for several at once, to save a round of requests."""

    def __init__(self, window: Window, listed: Listed, mixed_topics: Collection[str]) -> None:
        self.window = window
        self.mixed_topics = mixed_topics  # Those that also send to URLs, mailboxes or phones.
        self.fetched: dict[Query, Fact[Series]] = {}
        self._wanted: set[Query] = set()
        self._listed = listed

    def take_wanted(self) -> set[Query]:
        """Returns the queries to fetch next, and forgets them."""
        wanted, self._wanted = self._wanted, set()
        return wanted

    @property
    def has_series(self) -> bool:
        return self.window.recent is not None

    def may_exist(self, probe: Probe) -> bool:
        """Tells whether it is worth asking for a rare metric."""
        return probe.metric not in self._listed or frozenset(probe.dimensions) in self._listed[probe.metric]

    def outline(self, *probes: Probe) -> list[Series]:
        return self._open(probes, self.window.outline)

    def recent(self, *probes: Probe) -> list[Series]:
        return self._open(probes, self.window.recent)

    def history(self, *probes: Probe) -> list[Series]:
        """Returns the usual days and the recent window, as one series for each probe."""
        opened = self._open(probes, self.window.usual, self.window.lately)
        return [lately.after(usual) for usual, lately in zip(opened[::2], opened[1::2], strict=True)]

    def total(self, probe: Probe) -> int:
        """Adds up a counter over the recent window."""
        return self.outline(probe)[0].total

    def peak(self, probe: Probe) -> float:
        """Returns the highest point of the recent window."""
        return _highest(self.outline(probe)[0])

    def overall(self, probe: Probe) -> float:
        """Returns a statistic of the recent window as a whole. A percentile cannot be put together from its parts."""
        start, end, _ = self.window.outline
        return _highest(self._open([probe], Grid(start, end, end - start))[0])

    def every_day(self, probe: Probe) -> Series:
        return self._open([probe], self.window.every_day)[0]

    def _open(self, probes: Sequence[Probe], *grids: Grid | None) -> list[Series]:
        queries = []
        for probe in probes:
            for grid in grids:
                if grid is None:
                    raise Unknown(TOTALS_ONLY)
                queries.append(Query(probe, grid))
        if missing := [query for query in queries if query not in self.fetched]:
            self._wanted.update(missing)
            raise Unknown(PENDING)
        opened = [read(self.fetched[query]) for query in queries]
        if not self.window.is_on_call:
            return opened
        return [replace(series, drawn=self.window.outline.end - self.window.outline.start) for series in opened]


def _highest(series: Series) -> float:
    if not series.known:
        raise Unknown(NOTHING_TO_MEASURE)
    return max(series.known)
