"""A queue's redrive policy names a dead-letter queue that does not exist.

SQS keeps the policy when its target is deleted. Failing messages then have nowhere to go, and stay until they expire.

Severity: high. It fires only when SQS says that the queue does not exist; a denial is not that.

Create the queue again, or point the policy at another.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/sqs-dead-letter-queues.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.fixes.queues import create_queue
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Queue
from infrawise_py.providers.aws.rules._shared import consumers_of, redriven_queues, rule


@rule("dlq-missing-target", redriven_queues, needs=Needs.LIVE_ACCOUNT)
def check(inventory: AwsInventory, queue: Queue) -> Verdict | None:
    target = read(queue.dead_letter_target)
    if target is None or inventory.exists(target):
        return None
    name = inventory.name(target)
    return Verdict(
        severity=Severity.HIGH,
        message=f"{queue.name} redrives to {name}, which does not exist, so failing messages stay until they expire.",
        values="target deleted",
        related=[target, *consumers_of(inventory, queue)],
        fix=Fix(f"Create {name} again.", (create_queue(target, fifo=target.endswith(".fifo")),)),
    )
