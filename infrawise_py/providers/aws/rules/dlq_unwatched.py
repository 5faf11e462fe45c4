"""Nothing would tell anyone that a dead-letter queue has filled.

The queue has no consumer, and no CloudWatch alarm on ApproximateNumberOfMessagesVisible or
ApproximateAgeOfOldestMessage. An alarm on NumberOfMessagesSent does not count: a redrive does not move that metric.
Nor does an alarm with no action, or with its actions off, unless a composite alarm or a rule uses it. Nor does one
whose QueueName is an ARN or a URL, as a template's Ref gives: no metric has that.

Severity: verify, once per region. No change is needed if another monitoring system watches these queues.

Alarm on ApproximateNumberOfMessagesVisible above 0.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/dead-letter-queues-alarms-cloudwatch.html
"""

from infrawise_py.base.words import some
from infrawise_py.checking.engine import Verdict, whole_region
from infrawise_py.model.facts import Fact, Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.admission import alarms_on, misnamed_alarms
from infrawise_py.providers.aws.reasoning.dead_letters import dead_letter_queues
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.rules._shared import rule


def _own_dlqs(inventory: AwsInventory) -> Many[Queue]:
    return dead_letter_queues(inventory).where(lambda queue: queue.arn not in inventory.cross_stack)


@rule(
    "dlq-unwatched",
    lambda inventory: whole_region(inventory, _own_dlqs(inventory)),
    worse=Worse("the number of queues", float, times=1.25, by=3),
    passes_the_rest=True,
)
def check(inventory: AwsInventory, _: AwsInventory) -> Verdict | None:
    def is_watched(queue: Queue) -> object:
        return alarms_on(inventory, queue).first(lambda alarm: read(alarm.actions) or read(alarm.relayed))

    unwatched = _own_dlqs(inventory).where(
        lambda queue: not is_watched(queue) and inventory.exists(queue.arn) and not inventory.is_polled(queue)
    )
    if not unwatched.first():
        return None
    # One whose alarm is misnamed was surely meant to be watched, so it comes first.
    queues = sorted(unwatched.known(), key=lambda queue: not misnamed_alarms(inventory, queue))
    origin = "DescribeAlarms" if inventory.live else inventory.scope.key
    for queue in queues:  # Reading a fact puts it in the evidence.
        counted = "Alarms with an action" if alarms_on(inventory, queue).known() else "Alarms"
        read(Fact(counted, 0, origin, queue.arn))
    silent = [queue.name for queue in queues if alarms_on(inventory, queue).known()]
    silent_note = f" The alarm on {some(silent)} has no action." if silent else ""
    advice = "Alarm on ApproximateNumberOfMessagesVisible above 0. A redrive does not move NumberOfMessagesSent."
    if misnamed := [queue.name for queue in queues if misnamed_alarms(inventory, queue)]:
        silent_note += f" The alarm meant for {some(misnamed)} has an ARN or a URL as its QueueName, and not the name."
        renaming = "Give the alarm the queue's name as its QueueName."
        advice = renaming if len(misnamed) == len(queues) else f"{renaming} {advice}"
        for alarm in misnamed_alarms(inventory, queues[0]):
            read(Fact("QueueName", "an ARN or a URL", alarm.site or origin, alarm.name))
    return Verdict(
        severity=Severity.VERIFY,
        message=f"No consumer and no alarm watches {some([queue.name for queue in queues])}, so dead letters can "
        f"expire unseen.{silent_note} No change is needed if they are monitored from elsewhere.",
        values=f"{len(queues)} unwatched",
        related=[queue.arn for queue in queues],
        fix=Fix(advice),
    )
