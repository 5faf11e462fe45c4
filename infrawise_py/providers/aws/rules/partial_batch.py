"""One failed record makes Lambda run its whole batch again.

Without ReportBatchItemFailures, a batch succeeds or fails as one. Records that were already handled are handled again,
and on a queue they use up receives and can be dead-lettered along with the bad one.

Severity: medium, for SQS, Kinesis and DynamoDB mappings with a batch size above 1.

Turn on ReportBatchItemFailures first, and only then make the handler return batchItemFailures. While the switch is off,
Lambda takes that list for a success, and deletes the records in it.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-errorhandling.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import consumer_name, ends, rule
from infrawise_py.providers.aws.triggers import STREAM_KINDS


@rule("partial-batch", lambda inventory: inventory.active_mappings("sqs", *STREAM_KINDS))
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | None:
    if not mapping.is_active() or mapping.reports_item_failures() or (batch := read(mapping.batch_size)) <= 1:
        return None
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{consumer_name(inventory, mapping)} takes batches of up to {batch} from "
        f"{inventory.name(mapping.source)} without ReportBatchItemFailures, so one failure runs the whole batch again.",
        values=f"batch size {batch}",
        resource=mapping.function,
        related=ends(mapping),
        fix=Fix(
            "Turn on ReportBatchItemFailures, and only then make the handler return batchItemFailures.",
            (change(mapping, "FunctionResponseTypes", ["ReportBatchItemFailures"]),),
            caution="The switch alone is harmless, and changes nothing until the handler lists each failed record. "
            "A handler that does so while the switch is off loses those records.",
        ),
    )
