"""A queue's oldest message has passed half of the queue's retention.

The consumers are not keeping up, or have stopped. SQS deletes a message when its retention ends, without
dead-lettering it.

Severity: high. Needs --metrics. A dead-letter queue without a consumer is left to dlq-not-empty.

Find out what holds the consumer back. A longer retention buys time.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/sqs-available-cloudwatch-metrics.html
"""

from infrawise_py.base.words import seconds
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity, Worse, share
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.dead_letters import all_roles, known_owners, roles_of
from infrawise_py.providers.aws.reasoning.measured import measurement, period, seen
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.rules._shared import consumers_of, onset, rule


def _subjects(inventory: AwsInventory) -> Many[Queue]:
    return inventory.queues.unless(lambda queue: known_owners(inventory, queue) and not inventory.is_polled(queue))


@rule("queue-backlog", _subjects, needs=Needs.METRICS, worse=Worse("the age", share, times=1.3), passes_the_rest=True)
def check(inventory: AwsInventory, queue: Queue) -> Verdict | None:
    age, retention = round(measurement(queue.oldest_message_age)), read(queue.message_retention_period)
    if 2 * age <= retention:
        return None
    if not inventory.is_polled(queue) and roles_of(inventory, queue, all_roles(inventory)).first():
        return None
    ageing = seen(queue.ageing)
    return Verdict(
        severity=Severity.HIGH,
        message=f"The oldest message in {queue.name} reached {seconds(age)} in {period(inventory)}, and messages are "
        f"deleted at {seconds(retention)}.{onset(ageing, 'It was past half of that')}",
        values=f"age {age} s, retention {retention} s",
        related=consumers_of(inventory, queue),
        symptom=ageing,
        fix=Fix("Find out what holds the consumer back: errors, throttles or its cap. A longer retention buys time."),
    )
