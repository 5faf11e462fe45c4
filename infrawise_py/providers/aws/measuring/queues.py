"""Measures a queue, whatever consumes it: its traffic, its oldest message, and its receives and deletes."""

from itertools import pairwise

from infrawise_py.model.facts import Gap, Unknown, read
from infrawise_py.model.symptoms import Symptom
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.measuring import ages, onsets
from infrawise_py.providers.aws.measuring.catalog import DELETED, OLDEST_AGE, RECEIVED, SENT, VISIBLE
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series, charts
from infrawise_py.providers.aws.measuring.shares import Share, excess
from infrawise_py.providers.aws.reasoning.dead_letters import all_roles, roles_of
from infrawise_py.providers.aws.reasoning.measured import INCONCLUSIVE, NOTHING_TO_MEASURE
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.symptoms import Buildup, Overdue, Silence

_NOT_DELETED = Share(fraction=2 / 3, fewest=67)  # That is three receives for each delete, and 100 in all.
_FEWEST_RECEIVES = 100
_DEAD_LETTERED = Share(fraction=0.1, fewest=20)
_UNFINISHED = Share(fraction=0.05, fewest=20)  # In hourly totals, where the last hour may be good for the most part.
_SHORTEST_SPELL = 3 * STEP
_NEAR_EXPIRY = 0.9
_LONG_WAIT = 900
_FEWEST_WAITING = 10
_MORE_THAN_A_DAY = 30 * HOUR
_DAYS_LEFT_DEEPER, _DEEPER = 3, 1.1
_SHARED_DLQ = Gap("other resources share its dead-letter queue", by_design=True)


def _is_idle(meter: Meter, queue: Queue) -> bool:
    return meter.has_series and not read(queue.depth) and not meter.total(RECEIVED.of(queue.arn))


def messages_sent(meter: Meter, _: AwsInventory, queue: Queue) -> int:
    return 0 if _is_idle(meter, queue) else meter.total(SENT.of(queue.arn))


def oldest_message_age(meter: Meter, _: AwsInventory, queue: Queue) -> float:
    if _is_idle(meter, queue):
        return 0
    (age,) = meter.outline(OLDEST_AGE.of(queue.arn))
    if not age.known and read(queue.depth):
        raise Unknown(Gap(f"CloudWatch has no data points for {OLDEST_AGE.name}"))
    return max(age.known, default=0)


def _half_of_its_time(queue: Queue) -> float:
    """Returns the age at which a message has used up half of the time in which it can be received."""
    return (read(queue.delay) + read(queue.message_retention_period)) / 2


def require_receives(meter: Meter, queue: Queue) -> None:
    """Ends the measure unless the queue was read after its last long wait. Expiry and a purge empty a queue too."""
    if not meter.total(RECEIVED.of(queue.arn)):
        raise Unknown(NOTHING_TO_MEASURE)
    received, age = meter.outline(RECEIVED.of(queue.arn), OLDEST_AGE.of(queue.arn))
    long = min(HOUR, _half_of_its_time(queue))
    last_wait = max((position for position, point in enumerate(age.points) if (point or 0) > long), default=0)
    if not any(received.counts[last_wait:]):
        raise Unknown(INCONCLUSIVE)


def ageing(meter: Meter, inventory: AwsInventory, queue: Queue) -> Overdue | None:
    """Says when the oldest message was past half of the retention, unless that is a usual wait which ends in time."""
    half, retention = _half_of_its_time(queue), read(queue.message_retention_period)
    if oldest_message_age(meter, inventory, queue) <= half:
        return None
    (age,) = meter.recent(OLDEST_AGE.of(queue.arn))
    overdue = ages.overdue(ages.without_spikes(age), half, retention)
    if overdue is None or overdue.count >= _NEAR_EXPIRY * retention:
        return overdue
    history = ages.without_spikes(*meter.history(OLDEST_AGE.of(queue.arn)))
    meanwhile = range(history.index(overdue.since.timestamp()), len(history.points))
    return None if ages.is_usual(history, max(meanwhile, key=history.levels.__getitem__)) else overdue


def buildup(meter: Meter, inventory: AwsInventory, queue: Queue) -> Buildup | None:
    """Finds a backlog that keeps getting deeper and older, whatever consumes it. None says that it keeps up."""
    if oldest_message_age(meter, inventory, queue):
        (age,) = meter.outline(OLDEST_AGE.of(queue.arn))
        age_lately = max(age.last(meter.window.patience).known, default=0)
        if age_lately > min(read(queue.delay) + _LONG_WAIT, _half_of_its_time(queue)):
            return _growing(meter, queue, age)
    require_receives(meter, queue)
    return None


def _growing(meter: Meter, queue: Queue, outline: Series) -> Buildup:
    """Describes a long wait that is getting worse. Any other is no finding, and is not over either."""
    patience, delay = meter.window.patience, read(queue.delay)
    is_being_read = meter.outline(RECEIVED.of(queue.arn))[0].last(patience).total > 0
    if not is_being_read and outline.levels[-1] > _MORE_THAN_A_DAY and (carried_over := _carried_over(meter, queue)):
        return carried_over
    # Any one of the earlier points may be a spike.
    may_be_climbing = outline.levels[-1] > min(outline.levels[-4:])
    if read(queue.depth) < _FEWEST_WAITING or not (is_being_read and may_be_climbing):
        raise Unknown(INCONCLUSIVE)
    age, depth = meter.recent(OLDEST_AGE.of(queue.arn), VISIBLE.of(queue.arn))
    # The oldest message of a burst gets older too, while the burst is being worked off.
    is_deepening = ages.slope(depth, patience) > 0 and ages.slope(depth, _SHORTEST_SPELL) >= 0
    if not is_deepening or ages.climb(meter, ages.without_spikes(age), _LONG_WAIT, delay) is None:
        raise Unknown(INCONCLUSIVE)
    age = ages.without_spikes(*meter.history(OLDEST_AGE.of(queue.arn)))
    start, gain = ages.climb(meter, age, _LONG_WAIT, delay), min(ages.slope(age, patience), 1)
    if start is None or gain <= 0 or age.end - age.edges[start] < patience or ages.is_usual(age, len(age.points) - 1):
        raise Unknown(INCONCLUSIVE)
    return _buildup(queue, age, depth, start, gain)


def _carried_over(meter: Meter, queue: Queue) -> Buildup | None:
    """Finds a queue that is read each day, and is left deeper each day, as when a nightly job cannot finish it."""
    if not meter.total(RECEIVED.of(queue.arn)) or read(queue.depth) < _FEWEST_WAITING:
        return None
    received, depth, age = meter.history(*(metric.of(queue.arn) for metric in (RECEIVED, VISIBLE, OLDEST_AGE)))
    day_ends = [depth.index(depth.end - days * limits.DAY) for days in range(_DAYS_LEFT_DEEPER, -1, -1)]
    days = [slice(start, end) for start, end in pairwise(day_ends)]
    if not all(any(received.counts[day]) for day in days):
        return None
    lowest = [min(depth.levels[day]) for day in days]
    gain = min(ages.slope(ages.without_spikes(age), (_DAYS_LEFT_DEEPER - 1) * limits.DAY), 1)
    if gain <= 0 or not all(0 < _DEEPER * earlier < later for earlier, later in pairwise(lowest)):
        return None
    nearly_empty = (position for position, level in enumerate(depth.levels) if level <= lowest[0] / 10)
    return _buildup(queue, age, depth, max(nearly_empty, default=0), gain)


def _buildup(queue: Queue, age: Series, depth: Series, start: int, gain: float) -> Buildup:
    """Describes growth from a position in `age`, which gains so many seconds each second."""
    since = age.time(start)
    return Buildup(
        since=since,
        began_earlier=start == 0,
        count=round(age.levels[-1]),
        series=charts(since, age, depth),
        depth=read(queue.depth),
        seconds_to_expiry=round(max(read(queue.message_retention_period) - age.levels[-1], 0) / gain),
    )


def silence(meter: Meter, inventory: AwsInventory, queue: Queue) -> Silence | None:
    """Measures how long messages have waited while nothing received any."""
    depth = read(queue.depth)
    if not depth:
        require_receives(meter, queue)
        return None
    is_switched_off = bool(inventory.consumers(queue).known()) and not inventory.is_polled(queue)
    (received,) = meter.outline(RECEIVED.of(queue.arn))
    if received.last(meter.window.patience).total and not is_switched_off:
        return None
    received, visible = meter.history(RECEIVED.of(queue.arn), VISIBLE.of(queue.arn))
    if not visible.known:  # A queue that has just woken reports nothing for a quarter of an hour.
        raise Unknown(Gap(f"CloudWatch has no data points for {VISIBLE.name}"))
    waiting = [bool(level) and not count for level, count in zip(visible.levels, received.counts, strict=True)]
    pause = onsets.last_pause(meter, received, waiting)
    if pause is None or pause.seconds < 2 * STEP:
        require_receives(meter, queue)
        return None
    since = received.time(pause.start)
    return Silence(
        since=since,
        began_earlier=pause.start == 0,
        count=depth,
        series=charts(since, received, visible),
        is_unusual=pause.is_unusual and not _may_be_at_work(queue, pause.seconds),
        was_working=received.total > 0,
    )


def _may_be_at_work(queue: Queue, seconds: int) -> bool:
    """Tells whether a consumer that has received nothing for this long may still be busy with what it took last."""
    in_flight = read(queue.in_flight)
    if in_flight is None:
        return seconds < read(queue.visibility_timeout)
    # A worker can keep a message hidden for longer than the queue's own timeout, up to SQS's limit.
    return in_flight > 0 and seconds < limits.MAX_VISIBILITY


def redelivery(meter: Meter, _: AwsInventory, queue: Queue) -> Symptom | None:
    """Counts the receives that led to no delete, where those are most."""
    probes = RECEIVED.of(queue.arn), DELETED.of(queue.arn)
    if not meter.total(probes[0]):
        raise Unknown(NOTHING_TO_MEASURE)
    if meter.total(probes[0]) < _FEWEST_RECEIVES:
        return None
    received, deleted = meter.outline(*probes)
    if not _NOT_DELETED.may_be_reached(excess(received, deleted), received):
        return None
    received, deleted = meter.recent(*probes)
    spell = _NOT_DELETED.spell(excess(received, deleted), received)
    if spell is None:
        return None
    # Until it has been hidden for its whole time, a message may only be in work.
    patience = max(_SHORTEST_SPELL, read(queue.visibility_timeout) + STEP)
    return spell.symptom(received, deleted) if received.end - received.edges[spell.start] >= patience else None


def own_dead_letter_queue(inventory: AwsInventory, queue: Queue) -> str | None:
    """Returns the ARN of the queue's DLQ. It ends the measure if what arrives there may come from elsewhere."""
    target = read(queue.dead_letter_target)
    if target is None:
        return None
    owners = {role.owner for role in roles_of(inventory, inventory.queue(target), all_roles(inventory)).known()}
    if owners != {queue.arn}:
        raise Unknown(_SHARED_DLQ)
    return target


def given_up(meter: Meter, inventory: AwsInventory, queue: Queue) -> Symptom | None:
    """Counts the messages that went to the queue's DLQ, out of those sent, where that is a large share."""
    target = read(queue.dead_letter_target)
    if target is None or meter.total(RECEIVED.of(queue.arn)) < _FEWEST_RECEIVES:
        return None
    sent, received, deleted = meter.outline(SENT.of(queue.arn), RECEIVED.of(queue.arn), DELETED.of(queue.arn))
    # A backlog leaves only sends without a delete, and a retry that succeeds only receives.
    if not all(_UNFINISHED.is_reached(excess(taken, deleted), taken) for taken in (sent, received)):
        return None
    if read(inventory.queue(target).depth) < _DEAD_LETTERED.fewest:
        return None
    own_dead_letter_queue(inventory, queue)
    sent, depth = meter.recent(SENT.of(queue.arn), VISIBLE.of(target))
    # What the DLQ held at its first point may have been there for days.
    held_before = depth.known[0] if depth.known else 0
    first = next((position for position, point in enumerate(depth.points) if point is not None), 0)
    levels = [held_before] * (first + 1) + depth.levels[first:]
    arrivals = [max(later - earlier, 0) for earlier, later in pairwise(levels)]
    spell = _DEAD_LETTERED.spell(arrivals, sent)
    return spell.symptom(sent, depth) if spell is not None and spell.seconds(sent) >= _SHORTEST_SPELL else None
