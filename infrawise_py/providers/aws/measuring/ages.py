"""Reads the age of a queue's oldest message, or a stream's lag: its spikes, its climbs, and what is usual for it."""

from dataclasses import replace
from itertools import pairwise

from infrawise_py.providers.aws.limits import DAY
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.onsets import WEEK, times_for_a_habit
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series, charts
from infrawise_py.providers.aws.symptoms import Overdue

_POINTS_TO_BELIEVE = 3
_FALLING = 0.1  # An age that loses this many seconds each second is being caught up with.
_ABOVE_THE_USUAL = 1.5
_HARDLY_A_WAIT = 30


def without_spikes(age: Series) -> Series:
    """Leaves out the points at which an age outran the clock and did not stay there. SQS emits such points."""
    points = list(age.points)
    known = [(position, point) for position, point in enumerate(points) if point is not None]
    believed: list[float] = []
    for number, (position, point) in enumerate(known):
        if position:
            # An approximate age can also dip for a moment, so it is held against the highest of the last few.
            highest = max(believed[-_POINTS_TO_BELIEVE:], default=0)
            possible = highest + age.edges[position + 1] - age.edges[position - 1]
            staying = [later for _, later in known[number : number + _POINTS_TO_BELIEVE] if later > possible]
            if point > possible and len(staying) < _POINTS_TO_BELIEVE:
                points[position] = None
                continue
        believed.append(point)
    return replace(age, points=tuple(points))


def overdue(age: Series, limit: float, retention: int) -> Overdue | None:
    """Says when an age stood or grew past a limit. One that only fell, as when a stream is replayed, never did."""
    known = [(position, point) for position, point in enumerate(age.points) if point is not None]
    # No message outlives the retention, so an older one shows that the retention was longer then.
    too_old = [position for position, point in known if point > retention + max(60, retention / 20)]
    if too_old and too_old[-1] < known[-1][0]:
        known = [(position, point) for position, point in known if position > too_old[-1]]
    # The age is sampled, so it can stay a little below the retention at which messages go.
    at_the_retention = retention - min(STEP, retention / 20)
    standing = []  # Pairs of positions.
    for (earlier, was), (later, now) in pairwise(known):
        # A replay's first period is cut short, so its lag seems to stand still before it falls.
        if _is_a_jump(age, earlier) and age.levels[min(later + 1, len(age.levels) - 1)] < was - _FALLING * STEP:
            continue
        elapsed = age.edges[later] - age.edges[earlier]
        # A retention of a few minutes is reached within one period.
        has_run_out = at_the_retention <= now <= min(was + 2 * elapsed, retention + 60) and was < now
        if has_run_out or (min(was, now) > limit and was - now < _FALLING * elapsed):
            standing.append((earlier, later))
    if not standing:
        return None
    levels, first = age.levels, standing[0][0]
    last = max(position for position, point in known if point > limit)
    expiring = [position for _, position in standing if levels[position] >= at_the_retention]
    is_past_it_now = levels[-1] > limit
    return Overdue(
        since=age.time(first),
        until=None if is_past_it_now else age.time(last + 1),
        began_earlier=first == 0,
        count=round(max(levels[first:])),
        series=charts(age.time(first), age),
        expired_at=age.time(expiring[0]) if expiring else None,
        is_falling=is_past_it_now and slope(age, HOUR // 2) <= -_FALLING,
    )


def _is_a_jump(age: Series, position: int) -> bool:
    """Tells whether the age at a position is more than the time that has passed can account for."""
    if position == 0:
        return False
    return age.levels[position] - age.levels[position - 1] > 2 * (age.edges[position + 1] - age.edges[position - 1])


def slope(series: Series, seconds: int) -> float:
    """Returns what an age or a depth has gained each second, over the end of its series."""
    before = series.index(series.end - seconds - 1)
    return (series.levels[-1] - series.levels[before]) / max(series.end - series.edges[before + 1], STEP)


def climb(meter: Meter, age: Series, least: float, delay: int = 0) -> int | None:
    """Returns the position at which an age began to grow, if it is past `least` and has grown for long enough.

    Each message of a delay queue is `delay` seconds old before it can be received, and that is no wait.
    """
    levels = [max(level - delay, 0) for level in age.levels]
    steps = max(2, meter.window.patience // 2 // STEP)
    if len(levels) <= steps or levels[-1] < least or levels[-1] - levels[-1 - steps] < steps * STEP / 20:
        return None
    start = len(levels) - 1
    while start and levels[start - 1] > levels[-1] / 10:
        start -= 1
    # A slow climb is a staircase, so it ends only where the age has stood still for a quarter of an hour.
    while start and _HARDLY_A_WAIT < levels[start - 1] <= levels[start]:
        if min(levels[max(start - 3, 0) : start]) == levels[start]:
            break
        start -= 1
    return start if len(levels) - start >= steps else None


def is_usual(history: Series, peak: int) -> bool:
    """Tells whether the age at a position is one that it reaches on most days, or reached at this time last week."""
    levels, start = history.levels, peak
    while start and levels[start - 1] > levels[peak] / 10:
        start -= 1
    began, peaked = history.edges[start], history.edges[peak + 1]

    def highest(since: int, until: int) -> float:
        points = history.points[history.index(since) : history.index(until)]
        return max((point for point in points if point is not None), default=0)

    if start == 0:  # It has never been low, so all that can be asked is whether it has grown.
        usual = highest(began, min(began + DAY, peaked - DAY))
    else:
        known_for = min(began - history.edges[0], WEEK)
        daily = sorted((highest(end - DAY, end) for end in range(began, began - known_for, -DAY)), reverse=True)
        last_week = highest(began - WEEK - HOUR, min(peaked - WEEK + 2 * HOUR, began))
        usual = max(daily[times_for_a_habit(known_for) - 1], last_week)
    return levels[peak] <= _ABOVE_THE_USUAL * usual
