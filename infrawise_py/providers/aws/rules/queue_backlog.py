"""A queue's backlog keeps growing, or its oldest message has passed half of the queue's retention.

The consumers are not keeping up, or have stopped. SQS deletes a message when its retention ends, without
dead-lettering it.

Severity: high if messages have expired, or the oldest is past half of the retention and not getting younger. Medium if
it was past half and is being caught up with, or if the queue has been getting deeper for an hour and its oldest message
has waited 15 minutes. Medium too if it is read each day, and has been left deeper for three. Needs --metrics.

Quiet for a spike in the age, for the queue's delay, for a burst that is being worked off, and for a wait that is usual
and stays below nine tenths of the retention. Growth that another finding explains is left to that one, and a
dead-letter queue without a consumer to dlq-not-empty.

Find out what holds the consumer back. A longer retention buys time.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/sqs-available-cloudwatch-metrics.html
"""

from infrawise_py.base.words import count, seconds, span
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import moment_in_words, when
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.dead_letters import all_roles, known_owners, roles_of
from infrawise_py.providers.aws.reasoning.measured import has_only_totals, measurement, period, proves_nothing, seen
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.rules import consumer_saturated, function_disabled, queue_not_consumed, redelivery
from infrawise_py.providers.aws.rules._shared import consumers_of, is_reported_by, rule
from infrawise_py.providers.aws.symptoms import Buildup, Overdue

_FEW_MESSAGES = 10
_ADVICE = "Find out what holds the consumer back: errors, throttles or its cap. A longer retention buys time."


def _subjects(inventory: AwsInventory) -> Many[Queue]:
    return inventory.queues.unless(lambda queue: known_owners(inventory, queue) and not inventory.is_polled(queue))


@rule("queue-backlog", _subjects, needs=Needs.METRICS, worse=Worse("the age", share, times=1.3), passes_the_rest=True)
def check(inventory: AwsInventory, queue: Queue) -> Verdict | Dormant | None:
    peak = round(measurement(queue.oldest_message_age))
    if has_only_totals(inventory):
        if 2 * peak <= read(queue.message_retention_period) or _holds_dead_letters(inventory, queue):
            return None
        return _past_half(inventory, queue, peak, None)

    if (ageing := measurement(queue.ageing)) is not None:
        if _holds_dead_letters(inventory, queue):
            return None
        if ageing.expired_at is None and function_disabled.stops_every_consumer(inventory, queue):
            return Dormant.MASKED
        if _is_a_leftover(inventory, queue):
            return Dormant.MASKED
        return _past_half(inventory, queue, ageing.count, ageing)
    if proves_nothing(queue.buildup):
        return Dormant.MOOT
    buildup = measurement(queue.buildup)
    if buildup is None or _holds_dead_letters(inventory, queue):
        return None
    return Dormant.MASKED if _is_explained(inventory, queue) else _growing(inventory, queue, buildup)


def _holds_dead_letters(inventory: AwsInventory, queue: Queue) -> bool:
    return not inventory.is_polled(queue) and roles_of(inventory, queue, all_roles(inventory)).first() is not None


def _is_a_leftover(inventory: AwsInventory, queue: Queue) -> bool:
    """Tells whether queue-not-consumed reports a few messages that nothing has ever read, such as those of a test."""
    silence = seen(queue.silence)
    if silence is None or silence.was_working or silence.count >= _FEW_MESSAGES:
        return False
    return is_reported_by(queue_not_consumed.check, inventory, queue)


def _is_explained(inventory: AwsInventory, queue: Queue) -> bool:
    """Tells whether another finding already says why the queue is growing."""
    if inventory.consumers(queue).known() and not inventory.is_polled(queue):
        return True
    if function_disabled.stops_every_consumer(inventory, queue) or is_reported_by(redelivery.check, inventory, queue):
        return True
    for mapping in read(inventory.mappings_on(queue).where(lambda mapping: mapping.is_active())):
        if is_reported_by(consumer_saturated.check, inventory, mapping):
            return True
        if consumer_saturated.is_mostly_failing(inventory.function(mapping.function)):
            return True
    return False


def _past_half(inventory: AwsInventory, queue: Queue, age: int, ageing: Overdue | None) -> Verdict:
    retention = read(queue.message_retention_period)
    message = (
        f"The oldest message in {queue.name} reached {seconds(age)} in {period(inventory)}, and messages are "
        f"deleted at {seconds(retention)}."
    )
    if ageing is not None:
        message += f" It was past half of that {when(ageing)}."
        if ageing.expired_at is not None:
            message += f" Messages were expiring by {moment_in_words(ageing.expired_at)}, and those are lost."
        if ageing.is_falling:
            message += " The consumer is catching up."
    return Verdict(
        severity=Severity.HIGH if ageing is None or ageing.is_grave else Severity.MEDIUM,
        message=message,
        values=f"age {age} s, retention {retention} s",
        related=consumers_of(inventory, queue),
        symptom=ageing,
        fix=Fix(_ADVICE),
    )


def _growing(inventory: AwsInventory, queue: Queue, buildup: Buildup) -> Verdict:
    retention = read(queue.message_retention_period)
    advice = "Make its consumer faster, or run more of it. A longer retention buys time."
    if read(queue.fifo):
        advice = f"Look for a slow or stuck message group, since each is read one batch at a time. {advice}"
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"The backlog of {queue.name} has been growing {when(buildup)}. The oldest of "
        f"{count(buildup.depth, 'message')} is {span(buildup.count)} old, and at this rate messages start to expire in "
        f"{span(buildup.seconds_to_expiry)}.",
        values=f"age {buildup.count} s, retention {retention} s",
        related=consumers_of(inventory, queue),
        symptom=buildup,
        fix=Fix(advice),
    )
