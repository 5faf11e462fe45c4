"""A stream mapping skips the records that it gives up on, and tells no one.

Once the retries or the record age run out, Lambda moves past the batch. Without an on-failure destination nothing
says which records were skipped.

Severity: medium, for Kinesis and DynamoDB mappings.

Add an on-failure destination. A queue or topic gets the batch's position in the stream; an S3 bucket gets the records.

https://docs.aws.amazon.com/lambda/latest/dg/kinesis-on-failure-destination.html
"""

from infrawise_py.base.words import count, seconds
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import retries_forever
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import consumer_name, destination_fix, related_arns, rule
from infrawise_py.providers.aws.triggers import STREAM_KINDS


@rule("stream-no-destination", lambda inventory: inventory.active_mappings(*STREAM_KINDS))
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if not mapping.is_active():
        return Dormant.SWITCHED_OFF
    if read(mapping.on_failure):
        return None
    if retries_forever(mapping):
        return Dormant.MOOT
    retries = read(mapping.maximum_retry_attempts)
    if retries == limits.UNBOUNDED:
        bound = f"at the age of {seconds(read(mapping.maximum_record_age))}"
    else:
        bound = f"after {count(retries, 'retry', 'retries')}"
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{consumer_name(inventory, mapping)} gives up on a batch from {inventory.name(mapping.source)} "
        f"{bound} and has no on-failure destination, so those records are skipped without a trace.",
        values=f"gives up {bound}",
        resource=mapping.function,
        related=related_arns(mapping),
        fix=destination_fix(inventory, mapping, "Add an on-failure destination."),
    )
