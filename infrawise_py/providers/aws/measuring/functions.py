"""Measures a function: how often it ran and was throttled, how long it took, and what it dropped."""

from statistics import median
from typing import NamedTuple

from msgspec.structs import asdict

from infrawise_py.model.facts import NOT_ASKED, Unknown, read, unseal
from infrawise_py.model.symptoms import Symptom
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.measuring import ages, catalog, onsets
from infrawise_py.providers.aws.measuring.catalog import ERRORS, INVOCATIONS, THROTTLES, Probe
from infrawise_py.providers.aws.measuring.failing import failures
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.series import Series, charts
from infrawise_py.providers.aws.reasoning.capacity import is_uncapped
from infrawise_py.providers.aws.reasoning.measured import INCONCLUSIVE, NOTHING_TO_MEASURE
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.symptoms import Overdue, Slowness, Throttling
from infrawise_py.providers.aws.triggers import STREAM_KINDS


def invocations(meter: Meter, _: AwsInventory, function: Function) -> int:
    return meter.total(INVOCATIONS.of(function.arn))


def _is_idle(meter: Meter, function: Function) -> bool:
    return meter.has_series and not meter.total(INVOCATIONS.of(function.arn))


def _require_runs(meter: Meter, function: Function) -> None:
    if _is_idle(meter, function):
        raise Unknown(NOTHING_TO_MEASURE)


def errors(meter: Meter, _: AwsInventory, function: Function) -> int:
    return 0 if _is_idle(meter, function) else meter.total(ERRORS.of(function.arn))


def throttles(meter: Meter, inventory: AwsInventory, function: Function) -> int:
    if meter.has_series and not meter.window.is_on_call:
        # One metric can answer for every function.
        (in_the_region,) = meter.outline(THROTTLES.of_the_region(inventory.arn))
        if in_the_region.known and not in_the_region.total:
            return 0
    return meter.total(THROTTLES.of(function.arn))


def peak_concurrency(meter: Meter, inventory: AwsInventory, function: Function) -> int:
    """Returns the peak where a finding may ask for a cap or a reservation to be chosen."""
    _require_runs(meter, function)
    if not (inventory.mappings_of(function).where(is_uncapped).known() or throttles(meter, inventory, function)):
        raise Unknown(NOT_ASKED)
    return round(meter.peak(catalog.CONCURRENCY.of(function.arn)))


def duration_average(meter: Meter, _: AwsInventory, function: Function) -> float:
    if unseal(function.memory_size, None) not in limits.MEMORY_EXTREMES:
        raise Unknown(NOT_ASKED)
    _require_runs(meter, function)
    return meter.overall(catalog.DURATION_AVERAGE.of(function.arn))


def iterator_age(meter: Meter, inventory: AwsInventory, function: Function) -> float:
    if not any(mapping.kind in STREAM_KINDS for mapping in inventory.mappings_of(function).known()):
        raise Unknown(NOT_ASKED)
    _require_runs(meter, function)
    return meter.peak(catalog.ITERATOR_AGE.of(function.arn))


def lagging(meter: Meter, inventory: AwsInventory, function: Function) -> Overdue | None:
    """Says when the function was behind by more than half of its streams' retention."""
    peak, retention = iterator_age(meter, inventory, function), inventory.longest_retention(function)
    if peak <= retention / 2:
        return None
    (age,) = meter.recent(catalog.ITERATOR_AGE.of(function.arn))
    overdue = ages.overdue(ages.without_spikes(age), retention / 2, retention)
    if overdue is None and age.levels[-1] > retention / 2:
        raise Unknown(INCONCLUSIVE)
    return overdue


def throttling(meter: Meter, inventory: AwsInventory, function: Function) -> Throttling | None:
    if not throttles(meter, inventory, function):
        return None
    in_the_pool = catalog.UNRESERVED_CONCURRENCY.of_the_region(inventory.arn)
    throttled, runs, pool = meter.recent(THROTTLES.of(function.arn), INVOCATIONS.of(function.arn), in_the_pool)
    symptom = onsets.events(meter, throttled, runs)
    if symptom is None:
        return None
    meanwhile = [used for used, count in zip(pool.points, throttled.counts, strict=True) if count and used is not None]
    return Throttling(**asdict(symptom), pool_peak=round(max(meanwhile)) if meanwhile else None)


class _Durations(NamedTuple):
    p99: float
    slowness: Slowness | None


def duration_p99(meter: Meter, inventory: AwsInventory, function: Function) -> float:
    return _durations(meter, inventory, function).p99


def slowness(meter: Meter, inventory: AwsInventory, function: Function) -> Slowness | None:
    return _durations(meter, inventory, function).slowness


def _durations(meter: Meter, inventory: AwsInventory, function: Function) -> _Durations:
    """Gives the p99 of the recent window, or of its end if runs have been failing or the timeout has been lowered."""
    _require_runs(meter, function)
    probe = catalog.DURATION_P99.of(function.arn)
    p99 = meter.overall(probe)
    if not meter.has_series:
        return _Durations(p99, None)
    timeout, failing = inventory.longest_timeout(function), failures(meter, inventory, function)
    near = limits.NEAR_TIMEOUT * timeout
    if p99 <= near and failing is None:
        return _Durations(p99, None)

    durations, runs = meter.recent(probe, INVOCATIONS.of(function.arn))
    measured = {index: point for index, point in enumerate(durations.points) if point is not None}
    # Lambda takes a moment to end a run. Any that took longer than that had a longer timeout.
    too_long = [index for index, point in measured.items() if point > 1.1 * timeout + 0.2]
    start = max(too_long, default=-1) + 1
    latest = start if failing is None else max(start, durations.index(failing.since.timestamp()))
    lately = [point for index, point in measured.items() if index >= latest]
    if lately and latest and (too_long or median(lately) > near):
        p99, start = median(lately), latest
    slow = [index for index, point in measured.items() if point > near and (index >= start or not lately)]
    if p99 <= near or not slow:
        return _Durations(p99, None)
    earlier_p99 = median(measured[index] for index in too_long) if too_long else None
    return _Durations(p99, _slowness(durations, runs, slow, earlier_p99))


def _slowness(durations: Series, runs: Series, slow: list[int], earlier_p99: float | None) -> Slowness:
    since = durations.time(slow[0])
    has_stopped = sum(map(bool, runs.counts[slow[-1] + 1 :])) >= max(6, 2 * (slow[-1] - slow[0]) // len(slow))
    return Slowness(
        since=since,
        until=durations.time(slow[-1] + 1) if has_stopped else None,
        began_earlier=slow[0] == 0,
        count=round(sum(runs.counts[index] for index in slow)),
        series=charts(since, durations, runs),
        earlier_p99=earlier_p99,
    )


def counted_events(meter: Meter, probe: Probe) -> Symptom | None:
    """Counts a metric that should stay at zero."""
    if not (meter.may_exist(probe) and meter.total(probe)):
        return None
    return onsets.events(meter, *meter.recent(probe))


def dropped(meter: Meter, inventory: AwsInventory, function: Function) -> Symptom | None:
    if inventory.triggers_of(function).first(lambda trigger: read(trigger.asynchronous)) is None:
        return None
    return counted_events(meter, catalog.ASYNC_DROPPED.of(function.arn))


def dead_letter_errors(meter: Meter, _: AwsInventory, function: Function) -> Symptom | None:
    if read(function.dead_letter_target) is None:
        return None
    return counted_events(meter, catalog.DEAD_LETTER_ERRORS.of(function.arn))


def destination_failures(meter: Meter, inventory: AwsInventory, function: Function) -> Symptom | None:
    is_asynchronous = inventory.triggers_of(function).first(lambda trigger: read(trigger.asynchronous)) is not None
    configs = read(function.invoke_configs) if is_asynchronous else ()
    has_destination = any(config.on_failure or config.on_success for config in configs)
    if not (has_destination or inventory.mappings_of(function).first(lambda mapping: read(mapping.on_failure))):
        return None
    return counted_events(meter, catalog.DESTINATION_FAILURES.of(function.arn))


def recursion(meter: Meter, _: AwsInventory, function: Function) -> Symptom | None:
    return None if _is_idle(meter, function) else counted_events(meter, catalog.RECURSION_DROPPED.of(function.arn))
