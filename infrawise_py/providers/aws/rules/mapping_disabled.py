"""A mapping is disabled, so nothing reads its source.

Messages and records pile up until their retention ends, and are then lost.

Severity: verify. No change is needed if the pause is intended. It is the only finding on that mapping.

Enable the mapping, or delete it.

https://docs.aws.amazon.com/lambda/latest/dg/invocation-eventsourcemapping.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import consumer_name, related_arns, rule, stoppage


@rule("mapping-disabled", lambda inventory: inventory.mappings)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | None:
    if read(mapping.state) not in ("Disabled", "Disabling") or stoppage(inventory, mapping):
        return None
    return Verdict(
        severity=Severity.VERIFY,
        message=f"The mapping from {inventory.name(mapping.source)} to {consumer_name(inventory, mapping)} is "
        "disabled, so its work piles up until it expires. No change is needed if the pause is intended.",
        values="disabled",
        resource=mapping.function,
        related=related_arns(mapping),
        fix=Fix(
            "Enable the mapping, or delete it.",
            (change(mapping, "Enabled", True),),
            caution="The whole backlog arrives at once, and no other rule has checked this mapping. Scan again after.",
        ),
    )
