"""Measures a queue, whatever consumes it: its traffic, its oldest message, and its receives and deletes."""

from infrawise_py.model.facts import Gap, Unknown, read
from infrawise_py.model.symptoms import Symptom
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.measuring import onsets
from infrawise_py.providers.aws.measuring.catalog import DELETED, OLDEST_AGE, RECEIVED, SENT, VISIBLE
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.series import STEP, charts
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.symptoms import Silence

_NOT_DELETED = onsets.Share(fraction=2 / 3, fewest=67)  # That is three receives for each delete, and 100 in all.
_SHORTEST_SPELL = 3 * STEP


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


def ageing(meter: Meter, inventory: AwsInventory, queue: Queue) -> Symptom | None:
    """Says when the oldest message was past half of the retention."""
    half = read(queue.message_retention_period) / 2
    if oldest_message_age(meter, inventory, queue) <= half:
        return None
    return onsets.above(meter.outline(OLDEST_AGE.of(queue.arn))[0], half)


def silence(meter: Meter, inventory: AwsInventory, queue: Queue) -> Silence | None:
    """Measures how long messages have waited while nothing received any."""
    depth = read(queue.depth)
    if not depth:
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
        return None
    since = received.time(pause.start)
    return Silence(
        since=since,
        began_earlier=pause.start == 0,
        count=depth,
        series=charts(since, received, visible),
        is_unusual=pause.is_unusual,
        was_working=received.total > 0,
    )


def redelivery(meter: Meter, _: AwsInventory, queue: Queue) -> Symptom | None:
    """Counts the receives that led to no delete, where those are most."""
    probes = RECEIVED.of(queue.arn), DELETED.of(queue.arn)
    if meter.total(probes[0]) < _NOT_DELETED.fewest / _NOT_DELETED.fraction - 1:
        return None
    received, deleted = meter.outline(*probes)
    if not _NOT_DELETED.may_be_reached(onsets.excess(received, deleted), received):
        return None
    received, deleted = meter.recent(*probes)
    spell = _NOT_DELETED.spell(onsets.excess(received, deleted), received)
    if spell is None:
        return None
    # Until it has been hidden for its whole time, a message may only be in work.
    patience = max(_SHORTEST_SPELL, read(queue.visibility_timeout) + STEP)
    return spell.symptom(received, deleted) if received.end - received.edges[spell.start] >= patience else None
