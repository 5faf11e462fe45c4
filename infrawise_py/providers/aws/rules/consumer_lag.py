"""A stream consumer has fallen behind by more than half of the stream's retention.

Records that age out before the function reads them are lost, with no error anywhere.

Severity: high. Needs --metrics. Lambda reports one iterator age per function, so a function on several streams is
held to the longest retention among them.

Look for a failing batch first. Then raise the parallelization factor or the batch size, or add shards.

https://docs.aws.amazon.com/lambda/latest/dg/monitoring-metrics-types.html
"""

from infrawise_py.base.words import seconds, some
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import period, seen, was_idle
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.rules._shared import ends, onset, rule, source_names


def _subjects(inventory: AwsInventory) -> Many[Function]:
    return inventory.polled_functions.unless(lambda function: not inventory.stream_mappings(function).first())


@rule("consumer-lag", _subjects, needs=Needs.METRICS, worse=Worse("the lag", share, times=1.3), passes_the_rest=True)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    if was_idle(function.iterator_age):
        return Dormant.MOOT
    mappings = read(inventory.stream_mappings(function))
    age = round(read(function.iterator_age))
    retention = inventory.longest_retention(function)
    if 2 * age <= retention:
        return None
    lagging = seen(function.lagging)
    return Verdict(
        severity=Severity.HIGH,
        message=f"{function.name} fell {seconds(age)} behind {some(source_names(inventory, mappings))} in "
        f"{period(inventory)}, and records are deleted at {seconds(retention)}."
        f"{onset(lagging, 'It was past half of that')}",
        values=f"lag {age} s, retention {retention} s",
        related=ends(*mappings),
        symptom=lagging,
        fix=Fix("Look for a failing batch. Then raise the parallelization factor or the batch size, or add shards."),
    )
