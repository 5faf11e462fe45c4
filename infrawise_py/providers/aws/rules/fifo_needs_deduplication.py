"""A rule or a schedule sends to a FIFO queue that has no content-based deduplication.

A FIFO queue refuses a message that has no deduplication id, and neither sender can give one.

Severity: high. Quiet for SNS, Pipes and Scheduler's universal targets, which can.

Turn on content-based deduplication.

https://docs.aws.amazon.com/scheduler/latest/APIReference/API_SqsParameters.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, Unknown, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.inventory import ELSEWHERE, AwsInventory, is_kind
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.rules._shared import rule, sender_name


def _subjects(inventory: AwsInventory) -> Many[PushTrigger]:
    triggers = inventory.rule_targets + inventory.schedules.where(lambda schedule: not schedule.calls_an_api)
    return triggers.where(lambda trigger: is_kind(trigger.target_kind, ["queue"]))


@rule("fifo-needs-deduplication", _subjects)
def check(inventory: AwsInventory, trigger: PushTrigger) -> Verdict | Dormant | None:
    if not trigger.is_active():
        return Dormant.SWITCHED_OFF
    if trigger.target in inventory.missing:
        return Dormant.MOOT
    if inventory.is_elsewhere(trigger.target):
        raise Unknown(ELSEWHERE)
    queue = inventory.queue(trigger.target)
    if not read(queue.fifo) or read(queue.deduplicates):
        return None
    return Verdict(
        severity=Severity.HIGH,
        message=f"The {sender_name(inventory, trigger)} sends to the FIFO queue {queue.name} with no deduplication id, "
        "and the queue derives none, so every message is refused.",
        values="no content-based deduplication",
        resource=queue.arn,
        related=[trigger.source],
        fix=Fix(
            "Turn on content-based deduplication.",
            (change(queue, "ContentBasedDeduplication", True),),
            caution="Two messages with the same body within 5 minutes then count as one.",
        ),
    )
