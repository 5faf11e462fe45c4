"""Finds where trouble began in a series. It can be events, a level, a share, a pause or a climb."""

from collections.abc import Callable, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from infrawise_py.model.symptoms import Symptom
from infrawise_py.providers.aws.limits import DAY
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series, charts

WEEK = 7 * DAY
_LONG_WEEKEND = 3 * DAY
_CALM = 3 * STEP  # Trouble has stopped only once there has been none for this long.
_CLEAR_SHARES = (0.5, 0.25)
_BRIEF = 2 * HOUR  # A consumer that worked only once, for no longer than this, may run on a long schedule.


def events(meter: Meter, series: Series, *beside: Series) -> Symptom | None:
    """Counts events that should not happen at all, from the first in the series. `beside` is drawn with it."""
    happening = [index for index, count in enumerate(series.counts) if count]
    if not happening:
        return None
    first, last = happening[0], happening[-1]
    # Events that come an hour apart have not stopped after half an hour.
    longest_gap = max(later - earlier for earlier, later in zip([first, *happening], happening, strict=False)) * STEP
    has_stopped = series.end - series.edges[last + 1] >= max(_CALM, meter.window.patience // 2, 2 * longest_gap)
    return Symptom(
        since=series.time(first),
        until=series.time(last + 1) if has_stopped else None,
        began_earlier=first == 0,
        count=series.total,
        series=charts(series.time(first), series, *beside),
    )


def above(series: Series, limit: float) -> Symptom | None:
    """Says when an age was past a limit. `count` is its peak."""
    past = [index for index, point in enumerate(series.points) if point is not None and point > limit]
    if not past:
        return None
    since = series.time(past[0])
    return Symptom(
        since=since,
        until=None if series.levels[-1] > limit else series.time(past[-1] + 1),
        began_earlier=past[0] == 0,
        count=round(max(series.known)),
        series=charts(since, series),
    )


def growth(depth: Series, since: float = 0) -> Symptom | None:
    """Counts what a queue has gained since some time. SQS does not count a message that it moves there as sent."""
    start = max(depth.index(since), 1)
    rises = [max(later - earlier, 0) for earlier, later in pairwise(depth.levels[start - 1 :])]
    if not any(rises):
        return None
    first = start + next(index for index, rise in enumerate(rises) if rise)
    return Symptom(since=depth.time(first), count=round(sum(rises)), series=charts(depth.time(start), depth))


def excess(series: Series, other: Series) -> list[float]:
    """Subtracts one counter from another. A period can be negative, where it makes up for the one before."""
    return [count - less for count, less in zip(series.counts, other.counts, strict=True)]


class Share(NamedTuple):
    """Says how much of a whole must go wrong, from some onset until now, for that to be trouble."""

    fraction: float
    fewest: int

    def may_be_reached(self, bad: Sequence[float], whole: Series) -> bool:
        """Tells from coarse points whether fine ones could show it. It may have begun at the very end of a period."""
        steps = (whole.edges[1] - whole.edges[0]) / STEP
        bad_since = whole_after = 0.0
        for bad_here, whole_here in zip(reversed(bad), reversed(whole.counts), strict=True):
            bad_since += bad_here
            if bad_since >= max(self.fewest, self.fraction * (whole_after + whole_here / steps)):
                return True
            whole_after += whole_here
        return False

    def spell(self, bad: Sequence[float], whole: Series) -> "Spell | None":
        """Finds the onset. A clear failure is looked for first, so that an earlier blip is not taken for its start."""
        for fraction in (*(clear for clear in _CLEAR_SHARES if clear > self.fraction), self.fraction):
            excess = [part - fraction * total for part, total in zip(bad, whole.counts, strict=True)]
            length, most = _best_prefix(excess[::-1])
            start = len(bad) - length
            while start and bad[start - 1] > 0 and bad[start - 1] >= self.fraction * whole.counts[start - 1]:
                start -= 1
            if most >= 0 and sum(bad[start:]) >= self.fewest:
                return self._from(start, bad, whole)
        return None

    def burst(self, bad: Sequence[float], whole: Series) -> "Spell | None":
        """Finds the worst stretch, however well things have gone since."""
        excess = [part - self.fraction * total for part, total in zip(bad, whole.counts, strict=True)]
        lowest = best = 0.0
        start = end = candidate = 0
        for position, running in enumerate(accumulate(excess), 1):
            if running <= lowest:
                lowest, candidate = running, position
            elif running - lowest > best:
                best, start, end = running - lowest, candidate, position
        return self._from(start, bad, whole) if sum(bad[start:end]) >= self.fewest else None

    def _from(self, start: int, bad: Sequence[float], whole: Series) -> "Spell":
        totals = whole.counts
        length, _ = _best_prefix([bad[index] - self.fraction / 2 * totals[index] for index in range(start, len(bad))])
        end = start + length
        # A few good runs prove nothing where most were good anyway.
        expected_after = sum(totals[end:]) * sum(bad[start:end]) / max(sum(totals[start:end]), 1)
        has_stopped = whole.end - whole.edges[end] >= _CALM and expected_after >= 3
        before = sum(totals[:start])
        return Spell(
            start=start,
            end=end if has_stopped else None,
            bad=round(sum(bad[start:])),
            whole=round(sum(totals[start:])),
            began_earlier=before <= whole.total / 10 and sum(bad[:start]) >= self.fraction / 2 * before,
        )


class Spell(NamedTuple):
    """Holds the positions between which a share was too high, and the sums from its start until now."""

    start: int
    end: int | None  # None while it goes on.
    bad: int
    whole: int
    began_earlier: bool  # Nothing before it shows that all was well.

    def symptom(self, *series: Series) -> Symptom:
        since = series[0].time(self.start)
        return Symptom(
            since=since,
            until=None if self.end is None else series[0].time(self.end),
            began_earlier=self.began_earlier and self.start <= 1,
            count=self.bad,
            out_of=max(self.whole, self.bad),
            series=charts(since, *series),
        )


def _best_prefix(amounts: Sequence[float]) -> tuple[int, float]:
    """Returns the length of the shortest prefix that has the greatest sum, and that sum."""
    sums = list(accumulate(amounts))
    most = max(sums)
    return sums.index(most) + 1, most


class Pause(NamedTuple):
    """Describes the pause that a series ends in."""

    start: int
    seconds: int
    is_unusual: bool  # It has lasted long enough, and no earlier pause or weekly habit explains it.


def last_pause(
    meter: Meter, work: Series, paused: Sequence[bool], counts: Callable[[range], bool] = lambda _: True
) -> Pause | None:
    """Measures the pause that goes on now against the earlier ones that `counts` picks, by their positions."""
    pauses, position = [], 0
    for is_paused, members in groupby(paused):
        length = len(list(members))
        if is_paused:
            pauses.append(range(position, position + length))
        position += length
    if not paused[-1]:
        return None
    *earlier, current = pauses
    earlier = list(filter(counts, earlier))
    edges = work.edges
    seconds = work.end - edges[current.start]
    # A pause also takes up a part of the period on either side of it.
    lengths = [
        edges[pause.stop] - edges[pause.start] + edges[pause.start + 1] - edges[pause.start] for pause in earlier
    ]
    is_long = seconds >= max(meter.window.patience, 2 * max(lengths, default=0))
    return Pause(current.start, seconds, is_long and not _may_be_weekly(work, earlier, lengths))


def _may_be_weekly(work: Series, earlier: list[range], lengths: list[int]) -> bool:
    """Tells whether a habit that is too slow for the days that were read may explain the present pause."""
    a_week_ago = work.index(work.end - WEEK)
    long_pauses = (pause for pause, length in zip(earlier, lengths, strict=True) if length > _BRIEF)
    paused_last_week_too = work.edges[0] <= work.end - WEEK and any(a_week_ago in pause for pause in long_pauses)
    if paused_last_week_too and work.last(_LONG_WEEKEND).total:
        return True
    working = [index for index, count in enumerate(work.counts) if count]
    return bool(earlier and working) and work.edges[working[-1]] - work.edges[working[0]] <= _BRIEF


def climb(meter: Meter, age: Series, least: float) -> int | None:
    """Returns the position at which an age began to grow, if it is past `least` and has grown for long enough."""
    levels, steps = age.levels, max(2, meter.window.patience // 2 // STEP)
    if len(levels) <= steps or levels[-1] < least or levels[-1] - levels[-1 - steps] < steps * STEP / 20:
        return None
    start = len(levels) - 1
    while start and levels[start - 1] > levels[-1] / 10:
        start -= 1
    while start and least / 4 < levels[start - 1] < levels[start]:
        start -= 1
    return start if len(levels) - start >= steps else None
