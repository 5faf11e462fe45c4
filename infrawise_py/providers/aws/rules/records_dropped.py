"""A handler returns before it has handled every record of its batch.

It takes only the first record, leaves its loop on the first turn, or starts each record's asynchronous work and does
not wait for it. Lambda takes the return for a success, and the other records are gone. A test with one message passes.

Severity: high. For the first record alone, the batch size must be above 1. It is quiet where the first record only
feeds a log, and where a check of the batch's length raises.

Loop over every record, and await the work of each.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-errorhandling.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.batch_handling import Dropping
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.handlers import cite, dropped, where
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import batched_mappings, consumer_name, related_arns, rule


@rule("records-dropped", batched_mappings, needs=Needs.HANDLER)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if not mapping.is_active():
        return Dormant.SWITCHED_OFF
    if not (drops := dropped(mapping)):
        return None
    name, source, batch = consumer_name(inventory, mapping), inventory.name(mapping.source), read(mapping.batch_size)
    if drops == Dropping.ALL_BUT_FIRST:
        harm = f"takes batches of up to {batch} from {source}, and handles only the first record"
        end = "The others are lost."
        advice = "Handle every record of the batch, or set the batch size to 1."
    else:
        harm = "starts each record's work and returns without waiting for it"
        end = f"Records from {source} count as done, whether or not the work ever ends."
        advice = "Await each record's work before the handler returns."
    cite(mapping)
    return Verdict(
        severity=Severity.HIGH,
        message=f"{name} {harm}{where(mapping.drops)}. {end}",
        values=f"drops {drops}",
        resource=mapping.function,
        related=related_arns(mapping),
        fix=Fix(advice),
    )
