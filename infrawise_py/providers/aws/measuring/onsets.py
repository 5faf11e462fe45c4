"""Finds where trouble began in a series: the first of some events, a depth's growth, or a pause that is no habit."""

from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from math import ceil
from typing import NamedTuple

from infrawise_py.model.symptoms import Symptom
from infrawise_py.providers.aws.limits import DAY
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series, charts

WEEK = 7 * DAY
CALM = 3 * STEP  # Trouble has stopped only once there has been none for this long.
_TIMES_A_WEEK = 3  # What happens this often is a habit.
_LONG_WEEKEND = 3 * DAY
_BRIEF = 2 * HOUR  # A consumer that worked only once, for no longer than this, may run on a long schedule.


def events(meter: Meter, series: Series, *beside: Series) -> Symptom | None:
    """Counts events that should not happen at all, from the first in the series. `beside` is drawn with it."""
    happening = [index for index, count in enumerate(series.counts) if count]
    if not happening:
        return None
    first, last = happening[0], happening[-1]
    # Events that come an hour apart have not stopped after half an hour.
    longest_gap = max(later - earlier for earlier, later in zip([first, *happening], happening, strict=False)) * STEP
    has_stopped = series.end - series.edges[last + 1] >= max(CALM, meter.window.patience // 2, 2 * longest_gap)
    return Symptom(
        since=series.time(first),
        until=series.time(last + 1) if has_stopped else None,
        began_earlier=first == 0,
        count=series.total,
        series=charts(series.time(first), series, *beside),
    )


def growth(depth: Series, since: float = 0) -> Symptom | None:
    """Counts what a queue has gained since some time. SQS does not count a message that it moves there as sent."""
    start = max(depth.index(since), 1)
    rises = [max(later - earlier, 0) for earlier, later in pairwise(depth.levels[start - 1 :])]
    if not any(rises):
        return None
    first = start + next(index for index, rise in enumerate(rises) if rise)
    return Symptom(since=depth.time(first), count=round(sum(rises)), series=charts(depth.time(start), depth))


class Pause(NamedTuple):
    """Describes the pause that a series ends in."""

    start: int
    seconds: int
    is_unusual: bool  # It has lasted long enough, and no earlier pause or weekly habit explains it.


def times_for_a_habit(seconds: int) -> int:
    """Says how often something must happen in this time to be a habit. In a day or two, once may be one."""
    return max(1, ceil(_TIMES_A_WEEK * min(seconds, WEEK) / WEEK))


def last_pause(
    meter: Meter,
    work: Series,
    paused: Sequence[bool],
    counts: Callable[[range], bool] = lambda _: True,
    *,
    offered: Series | None = None,
) -> Pause | None:
    """Measures the pause that goes on now against the earlier ones that `counts` picks, by their positions.

    With `offered`, only the time in which work was offered counts, so a weekend with no traffic is no pause.
    """
    if not paused[-1]:
        return None
    durations = [end - start for start, end in pairwise(work.edges)]
    if offered is not None:
        durations = [seconds if count else 0 for seconds, count in zip(durations, offered.counts, strict=True)]
    *earlier, current = stretches(paused)
    start = next((position for position in current if durations[position]), None)
    if start is None:
        return None
    earlier = [pause for pause in earlier if counts(pause) and any(durations[position] for position in pause)]
    past = _Past(work, durations, earlier, start)
    seconds = work.end - work.edges[start]
    is_long = seconds >= meter.window.patience and sum(durations[start:]) >= 2 * past.usual_pause()
    return Pause(start, seconds, is_long and not past.may_be_weekly())


def stretches(holds: Sequence[bool]) -> list[range]:
    """Returns the positions of each unbroken run of true values."""
    found, position = [], 0
    for is_true, members in groupby(holds):
        length = len(list(members))
        if is_true:
            found.append(range(position, position + length))
        position += length
    return found


class _Past(NamedTuple):
    """Holds what came before the present pause, to tell whether a habit explains it."""

    work: Series
    durations: list[int]  # The seconds that each period counts for.
    pauses: list[range]
    present: int  # The position at which the present pause starts.

    def usual_pause(self) -> int:
        """Returns the length of the longest pause that is a habit: such pauses recur, or fill most of the time.

        Only those that reach into the week before count, so that more days do not bring more excuses.
        """
        began = self.work.edges[self.present]
        week = range(self.work.index(began - WEEK), self.present)
        # A new resource has had little time to show a habit.
        measured = (position for position, point in enumerate(self.work.points) if point is not None)
        times_needed = times_for_a_habit(began - self.work.edges[next(measured, 0)])
        lately = sorted((pause for pause in self.pauses if pause.stop > week.start), key=self._length, reverse=True)
        filled = 0
        for times, pause in enumerate(lately, 1):
            filled += self._overlap(pause, week)
            if times >= times_needed or 3 * filled >= 2 * self._overlap(week, week):
                return self._length(pause)
        return 0

    def may_be_weekly(self) -> bool:
        """Tells whether a habit that is too slow to recur in the days that were read may explain the present pause."""
        work = self.work
        working = [position for position, count in enumerate(work.counts) if count]
        if not (self.pauses and working):
            return False
        worked_for = work.edges[working[-1]] - work.edges[working[0]]
        if worked_for <= _BRIEF:
            return True
        if work.edges[0] > work.end - WEEK:
            return False
        last_week = range(work.index(work.edges[self.present] - WEEK), work.index(work.end - WEEK - 1) + 1)
        paused_then = max(self._overlap(pause, last_week) for pause in self.pauses)
        paused_then_too = paused_then > 0 and 2 * paused_then >= self._overlap(last_week, last_week)
        # A consumer that works on several days of the week rests for no longer than a long weekend.
        return paused_then_too and (worked_for <= DAY or work.last(_LONG_WEEKEND).total > 0)

    def _length(self, pause: range) -> int:
        """A pause also takes up a part of the period on either side of it."""
        return self._overlap(pause, pause) + self.work.edges[pause.start + 1] - self.work.edges[pause.start]

    def _overlap(self, one: range, other: range) -> int:
        return sum(self.durations[max(one.start, other.start) : min(one.stop, other.stop)])
