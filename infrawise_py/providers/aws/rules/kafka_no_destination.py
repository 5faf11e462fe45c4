"""One bad record can hold up a Kafka partition.

A Kafka mapping with unlimited retries and no on-failure destination tries a failing batch again and again, and reads
nothing newer from that partition meanwhile.

Severity: low.

Add an on-failure destination. Setting the retry count, the record age or bisecting needs provisioned mode
(ProvisionedPollerConfig).

https://docs.aws.amazon.com/lambda/latest/dg/kafka-retry-configurations.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import retries_forever
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import consumer_name, destination_fix, related_arns, rule


@rule("kafka-no-destination", lambda inventory: inventory.active_mappings("kafka"))
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if not mapping.is_active():
        return Dormant.SWITCHED_OFF
    if read(mapping.on_failure) or not retries_forever(mapping):
        return None
    return Verdict(
        severity=Severity.LOW,
        message=f"{consumer_name(inventory, mapping)} retries a failing batch from {inventory.name(mapping.source)} "
        "without limit (-1) and has no on-failure destination, so one bad record holds up its partition.",
        values="retries -1, no destination",
        resource=mapping.function,
        related=related_arns(mapping),
        fix=destination_fix(
            inventory,
            mapping,
            "Add an on-failure destination. Choosing the retry count, the record age or bisecting needs provisioned "
            "mode (ProvisionedPollerConfig).",
        ),
    )
