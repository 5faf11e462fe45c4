"""A consumer runs at its limit, and still falls further behind.

The oldest message has been getting older for 30 minutes, while the function's concurrency stands at its mapping's cap,
its reservation, or what its stream's shards allow. Nothing fails, so no error shows it.

Severity: medium. Needs --metrics. Quiet while the depth is falling, where failing runs explain it, and for a ramp that
is no more than half again as high as on most days. It is fixed only once the consumer has caught up.

Raise the limit, if what the function calls can take the load. Otherwise make each run quicker or its batch larger.

https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
"""

from math import ceil

from infrawise_py.base.words import count, span
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import when
from infrawise_py.model.verdicts import Dormant, Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import ceiling, working_reservation
from infrawise_py.providers.aws.reasoning.measured import measurement, proves_nothing, was_idle
from infrawise_py.providers.aws.resources import Function, Mapping
from infrawise_py.providers.aws.rules._shared import batched_mappings, consumer_name, related_arns, rule
from infrawise_py.providers.aws.symptoms import Backlog

AT_THE_LIMIT = 0.9  # The metric is sampled, so it can stay a little below the limit.


@rule(
    "consumer-saturated",
    batched_mappings,
    needs=Needs.METRICS,
    worse=Worse("the age", lambda age, _: age, times=3),
    follows_load=True,
)
def check(inventory: AwsInventory, mapping: Mapping) -> Verdict | Dormant | None:
    if proves_nothing(mapping.backlog):
        return Dormant.MOOT
    backlog = measurement(mapping.backlog)
    if backlog is None:
        return None
    function = inventory.function(mapping.function)
    if backlog.is_stuck or is_mostly_failing(function):
        return Dormant.MASKED
    limit, what = _limit(inventory, mapping)
    if backlog.concurrency < AT_THE_LIMIT * limit:
        return Dormant.MOOT
    if backlog.shortfall is None:
        advice = f"It makes no headway, so find what holds its runs up before you raise {what}."
    else:
        needed = max(ceil(limit * backlog.shortfall), limit + 1)
        advice = f"Raise {what} to {needed} to keep up, and further to catch up, if its downstreams can take that."
        if mapping.kind != "sqs":
            advice += " That is shards × ParallelizationFactor."
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{consumer_name(inventory, mapping)} has been falling behind {inventory.name(mapping.source)} "
        f"{when(backlog)}, at {what} of {limit}. {_outlook(backlog)}",
        values=f"age {backlog.count} s, limit {limit}",
        resource=function.arn,
        related=related_arns(mapping),
        symptom=backlog,
        fix=Fix(advice),
    )


def is_mostly_failing(function: Function) -> bool:
    failures = None if was_idle(function.failures) else measurement(function.failures)
    return failures is not None and failures.until is None and 2 * failures.count >= (failures.out_of or 0)


def _limit(inventory: AwsInventory, mapping: Mapping) -> tuple[int, str]:
    """Returns the lowest limit on the mapping's invocations, and its name."""
    of_the_mapping = ceiling(inventory, mapping) or 0
    reserved = working_reservation(inventory.function(mapping.function))
    if reserved is not None and reserved < of_the_mapping:
        return reserved, "its reservation"
    if mapping.kind != "sqs":
        return of_the_mapping, "its shards' limit"
    if read(mapping.maximum_concurrency) is None and read(mapping.maximum_pollers) is None:
        return of_the_mapping, "Lambda's limit for one mapping"
    return of_the_mapping, "its cap and reservation" if reserved == of_the_mapping else "its cap"


def _outlook(backlog: Backlog) -> str:
    if backlog.depth is None:
        return f"It is {span(backlog.count)} behind, and at this rate never catches up."
    outlook = (
        f"The oldest of {count(backlog.depth, 'message')} is {span(backlog.count)} old. At this rate they never drain"
    )
    if backlog.seconds_to_drain is None:
        return f"{outlook}."
    return f"{outlook}; at the earlier rate of arrivals they would in {span(backlog.seconds_to_drain)}."
