"""Takes the measures that only `why` needs: the series to draw, what reaches a DLQ, and what is not as usual."""

from functools import partial
from itertools import accumulate, zip_longest
from statistics import fmean

from infrawise_py.model.facts import NOT_ASKED, Unknown, read
from infrawise_py.model.symptoms import Chart, Symptom
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.limits import DAY
from infrawise_py.providers.aws.measuring import catalog, onsets, shifts
from infrawise_py.providers.aws.measuring.catalog import Probe
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series, charts
from infrawise_py.providers.aws.reasoning.dead_letters import known_owners
from infrawise_py.providers.aws.resources import Function, Mapping, PushTrigger, Queue
from infrawise_py.providers.aws.symptoms import Shift, Silence

_FEWEST_EXPECTED = 10
_LONG_WEEKEND = 3 * DAY
_STEADY_TRAFFIC = 30  # In five minutes. With less than this, a fall can be chance.
_STREAM_ARRIVALS = {"kinesis": catalog.INCOMING_RECORDS, "dynamodb": catalog.RETURNED_RECORDS}
Measurable = Function | Mapping | PushTrigger | Queue


def _arrivals(inventory: AwsInventory, resource: Measurable) -> Probe:
    """Picks the metric of what comes in: to a function, a queue, a mapping's stream, or a trigger's rule or topic."""
    if isinstance(resource, Function):
        return catalog.INVOCATIONS.of(resource.arn)
    if isinstance(resource, PushTrigger):
        return catalog.SENDERS[resource.kind].arriving.of(resource.source)
    if isinstance(resource, Queue) and not known_owners(inventory, resource):
        return catalog.SENT.of(resource.arn)
    if (
        isinstance(resource, Mapping)
        and resource.kind in _STREAM_ARRIVALS
        and not inventory.is_elsewhere(resource.source)
    ):
        return _STREAM_ARRIVALS[resource.kind].of(arns.stream_of(resource.source))
    raise Unknown(NOT_ASKED)


def vitals(meter: Meter, inventory: AwsInventory, resource: Measurable) -> tuple[Chart, ...]:
    """Draws the whole window of what says most about a resource, whether or not anything is wrong."""
    if isinstance(resource, Queue) and known_owners(inventory, resource):
        probes = [catalog.VISIBLE.of(resource.arn)]
    else:
        probes = [_arrivals(inventory, resource)]
        if isinstance(resource, Queue):
            probes.append(catalog.VISIBLE.of(resource.arn))
        elif isinstance(resource, Function):
            probes.append(catalog.ERRORS.of(resource.arn))
    return tuple(series.chart() for series in meter.recent(*probes))


def filling(meter: Meter, inventory: AwsInventory, queue: Queue) -> Symptom | None:
    if not known_owners(inventory, queue):
        return None
    (depth,) = meter.recent(catalog.VISIBLE.of(queue.arn))
    return onsets.growth(depth)


def vanished(meter: Meter, inventory: AwsInventory, queue: Queue) -> Symptom | None:
    """Counts the messages that were sent, were never received, and no longer wait. They expired or were purged."""
    drops_duplicates = read(queue.fifo)
    if drops_duplicates or known_owners(inventory, queue):
        return None
    probes = (metric.of(queue.arn) for metric in (catalog.SENT, catalog.RECEIVED, catalog.VISIBLE))
    sent, received, depth = meter.recent(*probes)
    # The latest may be delayed, or their receives not counted yet.
    due = sent.counts[: sent.index(sent.end - read(queue.delay) - STEP)]
    waiting = max(read(queue.depth), depth.levels[-1])
    # Receives of what waited before some time hide what was lost after it, so each time is tried as the start.
    unreceived = [count - taken for count, taken in zip_longest(due, received.counts, fillvalue=0)]
    missing_since = list(accumulate(reversed(unreceived)))[::-1]
    start = max(range(len(missing_since)), key=lambda position: (missing_since[position], position))
    missing, out_of = round(missing_since[start] - waiting), round(sum(due[start:]))
    if missing < max(_FEWEST_EXPECTED, out_of / 10) or not received.known:
        return None
    since = sent.time(start)
    return Symptom(since=since, count=missing, out_of=out_of, series=charts(since, sent, received))


def fall(meter: Meter, inventory: AwsInventory, resource: Measurable) -> Shift | None:
    """Finds that much less comes in than just before, though something still does."""
    (arrivals,) = meter.history(_arrivals(inventory, resource))
    found = shifts.shift(meter, arrivals, lambda before, after: before >= _STEADY_TRAFFIC and after <= 0.65 * before)
    return found if found is not None and found.after else None


def slowdown(meter: Meter, _: AwsInventory, function: Function) -> Shift | None:
    (durations,) = meter.history(catalog.DURATION_P99.of(function.arn))
    return shifts.shift(meter, durations, lambda before, after: after >= max(3 * before, before + 1))


def drought(meter: Meter, inventory: AwsInventory, resource: Measurable) -> Silence | None:
    """Finds that nothing comes in where something has. If that is unusual, `count` is how much was to be expected."""
    probe = _arrivals(inventory, resource)
    if meter.recent(probe)[0].last(meter.window.patience).total:
        return None
    (arrivals,) = meter.history(probe)
    idle = [not count for count in arrivals.counts]
    pause = onsets.last_pause(meter, arrivals, idle, partial(_may_be_a_habit, arrivals))
    if pause is None or not arrivals.total:
        return None
    if pause.is_unusual:
        rate = arrivals.total / (arrivals.edges[pause.start] - arrivals.edges[idle.index(False)])
    elif _is_longest_lately(meter, arrivals, idle):
        rate = _rate_a_week_ago(arrivals, arrivals.edges[pause.start])
    else:
        rate = 0
    since, expected = arrivals.time(pause.start), round(rate * pause.seconds)
    is_unusual = expected >= _FEWEST_EXPECTED
    return Silence(since=since, count=expected, series=charts(since, arrivals), is_unusual=is_unusual, was_working=True)


def _may_be_a_habit(arrivals: Series, pause: range) -> bool:
    """A series starts with a pause if its resource is new. That is a habit only if it can be last week's weekend."""
    if pause.start > 0:
        return True
    return arrivals.end - onsets.WEEK < arrivals.edges[pause.stop] <= arrivals.edges[0] + _LONG_WEEKEND


def _rate_a_week_ago(arrivals: Series, stopped: int) -> float:
    """Traffic that rests each night has long pauses. Whether it went on past this time last week then tells more."""
    if stopped - onsets.WEEK < arrivals.edges[0]:
        return 0
    # The hour in which it stopped is left out, since that has traffic even if it stops then every day.
    first = arrivals.index(stopped - onsets.WEEK) + 1
    counts = arrivals.counts[first : max(first, arrivals.index(arrivals.end - onsets.WEEK)) + 1]
    return fmean(counts) / HOUR if all(counts) else 0


def _is_longest_lately(meter: Meter, arrivals: Series, idle: list[bool]) -> bool:
    """Holds the pause against those of the last day, of which no more than one can be a night's rest."""
    a_day_ago = arrivals.index(arrivals.end - DAY)
    pause = onsets.last_pause(meter, arrivals, idle, lambda positions: positions.start > a_day_ago)
    return pause is not None and pause.is_unusual and pause.start > a_day_ago
