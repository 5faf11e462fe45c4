"""Measures what lies between a source and its function: a backlog, a filter, duplicates and dead letters."""

from itertools import pairwise
from statistics import median

from infrawise_py.model.facts import NOT_ASKED, Gap, Unknown, attempt, read
from infrawise_py.model.symptoms import Symptom
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import OUT_OF_SCOPE, AwsInventory
from infrawise_py.providers.aws.measuring import ages, catalog, failing, functions, onsets, queues
from infrawise_py.providers.aws.measuring.catalog import DELETED, INVOCATIONS, RECEIVED, SENT, VISIBLE, Probe
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series, charts
from infrawise_py.providers.aws.measuring.shares import Share, excess
from infrawise_py.providers.aws.reasoning.measured import INCONCLUSIVE, NOTHING_TO_MEASURE
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.symptoms import Backlog, Silence
from infrawise_py.providers.aws.triggers import BATCHED_KINDS

SHARED = Gap("its function has other triggers, and the mapping's own metrics are off", by_design=True)
SEVERAL_STREAMS = Gap("its function reads several streams, and has one iterator age for all", by_design=True)
_DELIVERED = {"sqs": DELETED, "kinesis": catalog.INCOMING_RECORDS, "dynamodb": catalog.RETURNED_RECORDS}
_RECEIVED_AGAIN = Share(fraction=0.4, fewest=20)  # Twice as many receives as sends, less some noise.
_LEAST_AGE = 120
_LATELY = 3 * STEP
_FEWEST_EXPECTED = 10


def _local_source(inventory: AwsInventory, mapping: Mapping) -> str:
    if inventory.is_elsewhere(mapping.source):
        raise Unknown(Gap(f"its source's metrics cannot be read, since {OUT_OF_SCOPE.reason}", by_design=True))
    return arns.stream_of(mapping.source)


def discarded(meter: Meter, _: AwsInventory, mapping: Mapping) -> Symptom | None:
    """Counts the records that the mapping gave up on, and no destination took."""
    if mapping.kind == "sqs":
        return None
    return functions.counted_events(meter, catalog.MAPPING_DROPPED.of(mapping.arn))


def silence(meter: Meter, inventory: AwsInventory, mapping: Mapping) -> Silence | None:
    """Counts what the source has delivered since the function last ran: behind a filter, or on a Kinesis stream."""
    is_active = mapping.is_active()
    if not _may_be_silent(meter, mapping):
        return None
    delivered_probe, runs_probe = _both_ends(meter, inventory, mapping)
    patience = meter.window.patience
    delivered, runs = meter.outline(delivered_probe, runs_probe)
    if not delivered.last(patience).total:
        raise Unknown(NOTHING_TO_MEASURE)
    if is_active and runs.last(patience).total:
        if runs_probe.resource != mapping.arn and not inventory.is_only_trigger(mapping):
            raise Unknown(SHARED)
        return None

    delivered, runs = meter.history(delivered_probe, runs_probe)
    idle = [not count for count in runs.counts]
    pause = onsets.last_pause(meter, runs, idle, offered=delivered)
    if pause is None or pause.seconds < 2 * STEP:
        return None
    passed_by = round(sum(delivered.counts[pause.start :]))
    expected_runs = passed_by * runs.total / max(delivered.total - passed_by, 1)
    since = runs.time(pause.start)
    return Silence(
        since=since,
        began_earlier=pause.start == 0,
        count=passed_by,
        series=charts(since, runs, delivered),
        is_unusual=pause.is_unusual and expected_runs >= _FEWEST_EXPECTED,
        was_working=runs.total > 0,
    )


def _may_be_silent(meter: Meter, mapping: Mapping) -> bool:
    if mapping.is_active() and read(mapping.filter_digest) is not None:
        return True
    # DynamoDB counts only the records that are read, and a queue has a silence of its own.
    return mapping.kind == "kinesis" and (not mapping.is_active() or _has_stopped_running(meter, mapping))


def _has_stopped_running(meter: Meter, mapping: Mapping) -> bool:
    """Tells from the totals whether the function ran in the recent window, and is now in its longest rest."""
    (runs,) = meter.outline(INVOCATIONS.of(mapping.function))
    if not runs.total or runs.last(meter.window.patience).total:
        return False
    *earlier, present = onsets.stretches([not count for count in runs.counts])
    return all(len(rest) < len(present) for rest in earlier if rest.start)


def _both_ends(meter: Meter, inventory: AwsInventory, mapping: Mapping) -> tuple[Probe, Probe]:
    """Picks the metrics of what enters a mapping and what leaves it. It has its own only if it asks for them."""
    polled = catalog.MAPPING_POLLED.of(mapping.arn)
    is_measured_at_its_ends = mapping.kind in BATCHED_KINDS and not inventory.is_elsewhere(mapping.source)
    needs_its_own = not (is_measured_at_its_ends and attempt(inventory.is_only_trigger, mapping).value)
    if needs_its_own and meter.may_exist(polled) and meter.total(polled):
        return polled, catalog.MAPPING_INVOKED.of(mapping.arn)
    if not is_measured_at_its_ends:
        raise Unknown(Gap("its source cannot be measured, and the mapping's own metrics are off", by_design=True))
    return _DELIVERED[mapping.kind].of(arns.stream_of(mapping.source)), INVOCATIONS.of(mapping.function)


def backlog(meter: Meter, inventory: AwsInventory, mapping: Mapping) -> Backlog | None:
    """Finds a source whose oldest message keeps getting older, unless it is working off a burst or does so each day."""
    if mapping.kind not in BATCHED_KINDS or not mapping.is_active():
        raise Unknown(NOT_ASKED)
    function = inventory.function(mapping.function)
    if not functions.invocations(meter, inventory, function):
        raise Unknown(NOTHING_TO_MEASURE)
    age_probe, delay = catalog.ITERATOR_AGE.of(function.arn), 0
    if mapping.kind == "sqs":
        queue = inventory.queue(_local_source(inventory, mapping))
        age_probe, delay = catalog.OLDEST_AGE.of(queue.arn), read(queue.delay)
        if not queues.oldest_message_age(meter, inventory, queue):
            queues.require_receives(meter, queue)
            return None
    if max(meter.outline(age_probe)[0].last(HOUR).known, default=0) < delay + _LEAST_AGE:
        return None
    age = ages.without_spikes(*meter.recent(age_probe))
    start = ages.climb(meter, age, _LEAST_AGE, delay)
    if start is None:
        if age.levels[-1] < delay + read(mapping.batching_window) + _LEAST_AGE:
            return None
        raise Unknown(INCONCLUSIVE)  # It is no longer falling behind, and has not caught up.
    if mapping.kind != "sqs" and len(read(inventory.stream_mappings(function))) > 1:
        raise Unknown(SEVERAL_STREAMS)
    describe = _of_a_queue if mapping.kind == "sqs" else _of_a_stream
    found = describe(meter, mapping, age, start)
    if found is None or (not found.is_stuck and _is_a_usual_ramp(meter, age_probe)):
        raise Unknown(INCONCLUSIVE)
    return found


def _is_a_usual_ramp(meter: Meter, age_probe: Probe) -> bool:
    """Someone on call is asking about this backlog, and wants its cause however often it comes."""
    if meter.window.is_on_call:
        return False
    history = ages.without_spikes(*meter.history(age_probe))
    return ages.is_usual(history, len(history.points) - 1)


def _usual_level(concurrency: Series, start: int) -> int:
    """Returns the concurrency at which a function has stood in the last half hour of a backlog."""
    points = concurrency.points[start:][-6:]
    return round(median(point or 0 for point in points))


def _of_a_queue(meter: Meter, mapping: Mapping, age: Series, start: int) -> Backlog | None:
    source = mapping.source
    probes = catalog.CONCURRENCY.of(mapping.function), VISIBLE.of(source), SENT.of(source), DELETED.of(source)
    concurrency, depth, sent, deleted = meter.recent(*probes)
    arrived, finished = sent.last(_LATELY).total, deleted.last(_LATELY).total
    if depth.levels[-1] < depth.levels[-3] or arrived < finished:
        return None
    earlier_rate = sum(sent.counts[:start]) / (start * STEP) if start else arrived / _LATELY
    spare_rate = finished / _LATELY - earlier_rate
    since = age.time(start)
    return Backlog(
        since=since,
        began_earlier=start == 0,
        count=round(age.levels[-1]),
        series=charts(since, age, sent, deleted),
        concurrency=_usual_level(concurrency, start),
        shortfall=round(arrived / finished, 2) if finished else None,
        depth=round(depth.levels[-1]),
        seconds_to_drain=round(depth.levels[-1] / spare_rate) if spare_rate > 0 else None,
    )


def _of_a_stream(meter: Meter, mapping: Mapping, age: Series, start: int) -> Backlog:
    concurrency, failed = meter.recent(catalog.CONCURRENCY.of(mapping.function), catalog.ERRORS.of(mapping.function))
    # The slowest shard falls behind by this many seconds each second. At 1, it stands still.
    gains = [later - earlier for earlier, later in pairwise(age.levels[start:])][-6:]
    slope = median(gains) / STEP
    is_standing_still = slope > 0.9
    lately = failed.counts[start:][-6:]
    since = age.time(start)
    return Backlog(
        since=since,
        began_earlier=start == 0,
        count=round(age.levels[-1]),
        series=charts(since, age, failed),
        concurrency=_usual_level(concurrency, start),
        shortfall=None if is_standing_still else round(1 / (1 - max(slope, 0)), 2),
        is_stuck=is_standing_still and 2 * sum(map(bool, lately)) > len(lately),
    )


def duplicates(meter: Meter, inventory: AwsInventory, mapping: Mapping) -> Symptom | None:
    """Counts the extra receives of a queue while its function's runs outlast its visibility timeout."""
    if mapping.kind != "sqs" or not mapping.is_active():
        return None
    queue = inventory.queue(_local_source(inventory, mapping))
    hidden_for = read(queue.visibility_timeout) - read(mapping.batching_window)
    if inventory.timeout(mapping) <= hidden_for or not queues.messages_sent(meter, inventory, queue):
        return None
    probes = RECEIVED.of(queue.arn), SENT.of(queue.arn)
    received, sent = meter.outline(*probes)
    if not _RECEIVED_AGAIN.may_be_reached(excess(received, sent), received):
        return None
    received, sent, durations = meter.recent(*probes, catalog.DURATION_P99.of(mapping.function))
    spell = _RECEIVED_AGAIN.spell(excess(received, sent), received)
    if spell is None:
        return None
    meanwhile = [point for point in durations.points[spell.start : spell.end] if point is not None]
    return spell.symptom(received, sent, durations) if meanwhile and median(meanwhile) > hidden_for else None


def dead_lettered(meter: Meter, inventory: AwsInventory, mapping: Mapping) -> Symptom | None:
    """Counts what has reached the queue's own DLQ since its function began to be throttled or to fail."""
    if mapping.kind != "sqs" or not mapping.is_active():
        return None
    function, queue = inventory.function(mapping.function), inventory.queue(_local_source(inventory, mapping))
    troubles: list[Symptom | None] = [functions.throttling(meter, inventory, function)]
    if functions.invocations(meter, inventory, function):
        troubles.append(failing.failures(meter, inventory, function))
    onsets_seen = [trouble.since for trouble in troubles if trouble is not None]
    target = queues.own_dead_letter_queue(inventory, queue) if onsets_seen else None
    if target is None:
        return None
    (depth,) = meter.recent(VISIBLE.of(target))
    return onsets.growth(depth, min(onsets_seen).timestamp())
