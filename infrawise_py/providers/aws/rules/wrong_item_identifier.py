"""A handler reports a failed record in a form that Lambda does not accept.

Each entry of batchItemFailures must be {"itemIdentifier": ...}, with a queue message's messageId or a stream record's
sequence number. Lambda answers an unknown identifier, or another key for it, by retrying the whole batch. What it does
with a list that is misspelled, or inside another value, is not documented.

Severity: medium, where ReportBatchItemFailures is on. It is quiet for an empty identifier, which fails the batch on
purpose, and about the letter case of typed fields in Go, Java and C#.

Return the right identifier, under exactly those keys.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-errorhandling.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.handlers import cite, where
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import batched_mappings, consumer_name, related_arns, rule


@rule("wrong-item-identifier", batched_mappings, needs=Needs.HANDLER)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if not mapping.is_active():
        return Dormant.SWITCHED_OFF
    if not mapping.reports_item_failures():
        return Dormant.MOOT
    if not (fault := read(mapping.misreports)):
        return None
    wanted = "messageId" if mapping.kind == "sqs" else "sequence number"
    cite(mapping)
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"When a record from {inventory.name(mapping.source)} fails, {consumer_name(inventory, mapping)} "
        f"{fault}{where(mapping.misreports)}, so Lambda cannot retry that record alone.",
        values=fault,
        resource=mapping.function,
        related=related_arns(mapping),
        fix=Fix(
            f'Return {{"batchItemFailures": [{{"itemIdentifier": ID}}]}}, with each failed record\'s {wanted} as ID.'
        ),
    )
