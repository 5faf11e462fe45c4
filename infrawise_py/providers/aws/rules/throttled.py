"""A function was throttled in the recent window, which is the last day.

It hit its own reservation or, if it has none, the region's unreserved pool or Lambda's scaling rate. Synchronous
callers got errors, and queue messages used up receives.

Severity: medium, from 10 throttles, or from 3 that are a tenth of its runs. Needs --metrics. Quiet for a function that
reserves 1 to run one at a time, as long as its triggers all retry and nothing was dropped or dead-lettered. A
reservation of 0 is left to function-disabled.

Cap what drives the function, or raise the limit that it hit if its downstreams can take more.

https://docs.aws.amazon.com/lambda/latest/dg/monitoring-concurrency.html
"""

from infrawise_py.base.words import count
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import attempt, optional_text, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import when
from infrawise_py.model.verdicts import Dormant, Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import NOT_MEASURED, has_only_totals, measurement, period, seen
from infrawise_py.providers.aws.reasoning.observed import FEWEST_THROTTLES
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.rules import function_disabled
from infrawise_py.providers.aws.rules._shared import is_reported_by, observed_peak, rule

_FEWEST_OF_FEW_RUNS = 3


@rule(
    "throttled",
    lambda inventory: inventory.functions,
    needs=Needs.METRICS,
    worse=Worse("the number of throttles", float, times=3, by=100),
    follows_load=True,
)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    throttles = measurement(function.throttles, NOT_MEASURED)
    if not throttles:
        return None if has_only_totals(inventory) or measurement(function.invocations) else Dormant.MOOT
    if not has_only_totals(inventory):
        if is_reported_by(function_disabled.check, inventory, function):
            return Dormant.MASKED
        if _are_few(function, throttles) or _takes_turns(inventory, function):
            return Dormant.MOOT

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


def _are_few(function: Function, throttles: int) -> bool:
    if throttles >= FEWEST_THROTTLES:
        return False
    return throttles < _FEWEST_OF_FEW_RUNS or 10 * throttles < measurement(function.invocations)


def _takes_turns(inventory: AwsInventory, function: Function) -> bool:
    """Tells whether throttles only make events wait their turn, which is what a reservation of 1 is for."""
    if attempt(read, function.reserved_concurrency).value != 1 or not measurement(function.invocations):
        return False
    mappings, triggers = read(inventory.mappings_of(function)), read(inventory.triggers_of(function))
    if not (mappings or triggers) or not all(read(trigger.asynchronous) for trigger in triggers):
        return False
    return measurement(function.dropped) is None and not any(seen(mapping.dead_lettered) for mapping in mappings)
