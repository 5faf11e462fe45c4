"""A mapping cannot deliver, though nobody turned it off.

Its last processing result is a PROBLEM, or its function, alias or source no longer exists. Deleting either end does
not delete the mapping. It is also so if Lambda itself stopped the mapping, whatever its code for the reason, or if
its DynamoDB stream is disabled.

Severity: high. "Does not exist" is taken only from a direct read, never from a listing or a denial.

Mend what the result names, restore what is gone, or delete the mapping.

https://docs.aws.amazon.com/lambda/latest/dg/invocation-eventsourcemapping.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, attempt, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.rules._shared import consumer_name, related_arns, rule, stoppage
from infrawise_py.providers.aws.triggers import STREAM_KINDS


def _subjects(inventory: AwsInventory) -> Many[Mapping]:
    return inventory.mappings.unless(lambda mapping: not mapping.is_active() and not stoppage(inventory, mapping))


@rule("mapping-unhealthy", _subjects, needs=Needs.LIVE_ACCOUNT)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | None:
    # If this is unread, another fault can still be reported. `open` ends the check before it passes.
    stopped = attempt(stoppage, inventory, mapping)
    if stopped.value:
        stopped.open()
        values, advice = stopped.value
        return _verdict(inventory, mapping, values, values, advice)
    if not mapping.is_active():
        stopped.open()
        return None
    needed = [mapping.function, inventory.invoked(mapping.function, mapping.qualifier).arn]
    if mapping.kind in ("sqs", *STREAM_KINDS):
        needed.append(arns.stream_of(mapping.source))

    def is_broken(part: str) -> bool:
        if part == mapping.arn:
            return (read(mapping.last_processing_result) or "").upper().startswith("PROBLEM")
        return not inventory.exists(part)

    broken = Many([*needed, mapping.arn]).first(is_broken)
    if broken is None:
        stopped.open()
        return None
    if broken == mapping.arn:
        values = f'reports "{read(mapping.last_processing_result)}"'
        trouble, advice = values, "Mend what the result names: the function's logs and its role are the usual places."
    else:
        values = "source deleted" if arns.stream_of(mapping.source) == broken else "function deleted"
        trouble = f"is enabled, but {inventory.name(broken)} does not exist"
        advice = f"Restore {inventory.name(broken)}, or delete the mapping {mapping.name}."
    return _verdict(inventory, mapping, trouble, values, advice)


def _verdict(inventory: AwsInventory, mapping: Mapping, trouble: str, values: str, advice: str) -> Verdict:
    return Verdict(
        severity=Severity.HIGH,
        message=f"The mapping from {inventory.name(mapping.source)} to {consumer_name(inventory, mapping)} {trouble}, "
        "so its work is not getting done.",
        values=values,
        resource=mapping.function,
        related=related_arns(mapping),
        fix=Fix(advice),
    )
