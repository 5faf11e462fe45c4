"""Messages wait in a queue, and nothing is receiving them.

Its worker has stopped, or its mapping was deleted, or it never had a consumer. That covers consumers outside Lambda,
such as a container. SQS deletes each message when its retention ends, without dead-lettering it.

Severity: high if the queue was read earlier in the measured days, and otherwise medium. Needs --metrics. It takes an
hour without a receive, and twice as long as the queue's usual pauses, so one that is drained on a schedule is quiet. A
pause is usual if the week before had three like it, or one at the same time. Also quiet while a message is in flight,
for a dead-letter queue or a failure destination, and where a disabled mapping or a reservation of 0 explains it.

Start the consumer again, or delete the queue and what sends to it.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/sqs-available-cloudwatch-metrics.html
"""

from infrawise_py.base.words import count, some, span
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, optional_text, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import when
from infrawise_py.model.verdicts import Dormant, Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.dead_letters import all_roles, known_owners, roles_of
from infrawise_py.providers.aws.reasoning.measured import measurement, proves_nothing
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.rules import function_disabled
from infrawise_py.providers.aws.rules._shared import consumers_of, rule


def _subjects(inventory: AwsInventory) -> Many[Queue]:
    return inventory.queues.unless(lambda queue: known_owners(inventory, queue))


@rule("queue-not-consumed", _subjects, needs=Needs.METRICS, worse=Worse("the depth", float, times=5, by=100))
def check(inventory: AwsInventory, queue: Queue) -> Verdict | Dormant | None:
    if proves_nothing(queue.silence):
        return Dormant.MOOT
    silence = measurement(queue.silence)
    if silence is None:
        return None
    if not silence.is_unusual:
        return Dormant.MOOT  # It may only be between two runs, which does not show that an earlier stop is over.
    is_polled = inventory.is_polled(queue)
    if inventory.consumers(queue).known() and not is_polled:
        return Dormant.MASKED
    if function_disabled.stops_every_consumer(inventory, queue):
        return Dormant.MASKED
    # A queue that was being read is no dead-letter queue, even if some sender of failures could not be read.
    if not silence.was_working and roles_of(inventory, queue, all_roles(inventory)).first():
        return None

    readers = consumers_of(inventory, queue)
    if is_polled:
        pollers = some([inventory.name(arn) for arn in readers[::2]])
        advice = f"Check that the role of {pollers} may receive from the queue, and use its key."
        if read(queue.fifo):
            advice += " A message in flight also holds up its whole group."
    elif silence.was_working:
        advice = "No mapping polls it, so start its worker again, or restore the mapping if it had one."
    else:
        advice = "Give it a consumer, or delete the queue and what sends to it."
    before = " It was being read until then." if silence.was_working else ""
    deadline = optional_text(lambda: f" Each is deleted at the age of {span(read(queue.message_retention_period))}.")
    return Verdict(
        severity=Severity.HIGH if silence.was_working else Severity.MEDIUM,
        message=f"{queue.name} holds {count(silence.count, 'message')}, and nothing has received one {when(silence)}."
        f"{before}{deadline}",
        values=count(silence.count, "message"),
        related=readers,
        symptom=silence,
        fix=Fix(advice),
    )
