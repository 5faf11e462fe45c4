"""Nothing would tell anyone that a dead-letter queue has filled.

The queue has no consumer, and no CloudWatch alarm on ApproximateNumberOfMessagesVisible or
ApproximateAgeOfOldestMessage. An alarm on NumberOfMessagesSent does not count: a redrive does not move that metric.

Severity: verify, once per region. No change is needed if another monitoring system watches these queues.

Alarm on ApproximateNumberOfMessagesVisible above 0.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/dead-letter-queues-alarms-cloudwatch.html
"""

from infrawise_py.base.words import some
from infrawise_py.checking.engine import Verdict, whole_region
from infrawise_py.model.facts import Fact, Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.dead_letters import dead_letter_queues
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.rules._shared import rule

MOVED_BY_DEAD_LETTERING = ("ApproximateNumberOfMessagesVisible", "ApproximateAgeOfOldestMessage")


def _own(inventory: AwsInventory) -> Many[Queue]:
    return dead_letter_queues(inventory).where(lambda queue: queue.arn not in inventory.borrowed)


@rule("dlq-unwatched", lambda inventory: whole_region(inventory, _own(inventory)))
def check(inventory: AwsInventory, _: AwsInventory) -> Verdict | None:
    watched = {alarm.queue for alarm in read(inventory.alarms) if alarm.metric in MOVED_BY_DEAD_LETTERING}
    if "*" in watched:
        return None
    unwatched = _own(inventory).where(
        lambda queue: queue.arn not in watched and inventory.exists(queue.arn) and not inventory.is_polled(queue)
    )
    if not unwatched.first():
        return None
    queues = unwatched.known()
    for queue in queues:
        read(Fact("Alarms", 0, "DescribeAlarms" if inventory.live else inventory.scope.key, queue.arn))
    return Verdict(
        severity=Severity.VERIFY,
        message=f"No consumer and no alarm watches {some([queue.name for queue in queues])}, so dead letters can "
        "expire unseen. No change is needed if they are monitored from elsewhere.",
        values=f"{len(queues)} unwatched",
        related=[queue.arn for queue in queues],
        fix=Fix("Alarm on ApproximateNumberOfMessagesVisible above 0. A redrive does not move NumberOfMessagesSent."),
    )
