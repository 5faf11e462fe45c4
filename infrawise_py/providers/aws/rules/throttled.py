"""A function was throttled in the recent window, which is the last day.

It hit its own reservation or, if it has none, the region's unreserved pool or Lambda's scaling rate. Synchronous
callers got errors, and queue messages used up receives.

Severity: medium. Needs --metrics.

Cap what drives the function, or raise the limit that it hit if its downstreams can take more.

https://docs.aws.amazon.com/lambda/latest/dg/monitoring-concurrency.html
"""

from infrawise_py.base.words import count
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import optional_text, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import when
from infrawise_py.model.verdicts import Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import NOT_MEASURED, measurement, period, seen
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.rules._shared import observed_peak, rule


@rule(
    "throttled",
    lambda inventory: inventory.functions,
    needs=Needs.METRICS,
    worse=Worse("the number of throttles", float, times=3, by=100),
    follows_load=True,
)
def check(inventory: AwsInventory, function: Function) -> Verdict | None:
    if not (throttles := measurement(function.throttles, NOT_MEASURED)):
        return None

    throttling = seen(function.throttling)
    time = f"in {period(inventory)}" if throttling is None else when(throttling)

    def limit() -> str:
        if (reserved := read(function.reserved_concurrency)) is not None:
            return f" Its limit is its reservation of {reserved}."
        size = optional_text(lambda: f" of {read(inventory.unreserved_pool)}")
        return f" It has no reservation, so its limit is the region's unreserved pool{size}, or Lambda's scaling rate."

    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{function.name} was throttled {count(throttles, 'time')} {time}."
        f"{optional_text(limit)}{observed_peak(inventory, function)}",
        values=count(throttles, "throttle"),
        symptom=throttling,
        fix=Fix("Cap the mappings and callers that drive it, or raise the limit if its downstreams can take more."),
    )
