"""Finds a sudden change of level that has lasted until now, such as runs that got slower, or traffic that halved."""

from collections.abc import Callable, Sequence
from statistics import fmean, median

from infrawise_py.providers.aws.limits import DAY
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.onsets import WEEK
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series, charts
from infrawise_py.providers.aws.symptoms import Shift

_POINTS_BEFORE, _FEWEST_POINTS = 12, 3
IsShifted = Callable[[float, float], bool]  # It takes the level before, and a later one.


def shift(meter: Meter, history: Series, is_shifted: IsShifted) -> Shift | None:
    """Returns the earliest such change in the recent window, unless it was the same at this time on earlier days."""
    points = history.counts if history.probe.metric.is_counter else history.points
    last = len(points) - 1  # It is left out, since CloudWatch is still filling it.
    for start in range(max(history.index(meter.window.outline.start), _POINTS_BEFORE), last):
        first = points[start]
        before, after = _measured(points[start - _POINTS_BEFORE : start]), _measured(points[start:last])
        is_fine = history.edges[start] - history.edges[start - _POINTS_BEFORE] == _POINTS_BEFORE * STEP
        if first is None or not is_fine or min(len(before), len(after)) < _FEWEST_POINTS:
            continue
        level = median(before)
        if not is_shifted(level, first) or sum(is_shifted(level, point) for point in after) < 0.9 * len(after):
            continue
        if any(is_shifted(level, earlier) for earlier in _on_earlier_days(history, history.edges[start])):
            return None
        since = history.time(start)
        return Shift(since=since, count=len(after), series=charts(since, history), before=level, after=median(after))
    return None


def _measured(points: Sequence[float | None]) -> list[float]:
    return [point for point in points if point is not None]


def _on_earlier_days(history: Series, moment: int) -> list[float]:
    """Returns the level in the hour that followed this time of day, yesterday and last week, as far as it is known."""
    levels = []
    for then in (moment - DAY, moment - WEEK):
        # The period that holds the moment also holds some of the time before it.
        positions = range(history.index(then) + 1, history.index(then + HOUR) + 1)
        if then < history.edges[0] or not _measured(history.points[: positions.start]):
            continue
        if history.probe.metric.is_counter:
            seconds = history.edges[positions.stop] - history.edges[positions.start]
            levels.append(STEP * sum(history.counts[positions.start : positions.stop]) / seconds)
        elif known := _measured(history.points[positions.start : positions.stop]):
            levels.append(fmean(known))
    return levels
