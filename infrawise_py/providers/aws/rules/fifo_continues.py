"""On a FIFO queue, a handler reports a failed message and goes on to the next.

The later messages of that group are handled and deleted, and the failed one comes back after them. The order that the
queue exists for is lost.

Severity: medium, with ReportBatchItemFailures and a batch size above 1. It is quiet where the handler stops, or skips
the rest of that group.

Stop at the first failure, and report that message and all that follow it.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-errorhandling.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import attempt, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.handlers import cite, where
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import consumer_name, related_arns, rule


@rule("fifo-continues", lambda inventory: inventory.active_mappings("sqs"), needs=Needs.HANDLER)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if not mapping.is_active():
        return Dormant.SWITCHED_OFF
    if not mapping.reports_item_failures():
        return Dormant.MOOT
    if (batch := read(mapping.batch_size)) <= 1:
        return None
    queue = inventory.queue(mapping.source)
    # A handler that is known to stop settles it, even if the queue is unread.
    if attempt(read, mapping.goes_on).value is False or not read(queue.fifo) or not read(mapping.goes_on):
        return None
    cite(mapping)
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{consumer_name(inventory, mapping)} reports a failed message from the FIFO queue {queue.name} and "
        f"goes on to later ones{where(mapping.goes_on)}, so a group's messages can be handled out of order.",
        values=f"batch size {batch}",
        resource=mapping.function,
        related=related_arns(mapping),
        fix=Fix("Stop at the first failure, and return that message and all that follow it in batchItemFailures."),
    )
