"""A function's memory is at one end of the range, and its measured runs suggest that it should not be.

Lambda gives CPU in proportion to memory. At 128 MB a function that computes is slow; at 10240 MB a short run rarely
uses what it is given.

Severity: low, at 128 MB with runs that average 3 s or more, and at 10240 MB with runs that average under 1 s. Needs
--metrics: without a measurement it says nothing.

Try other sizes, and compare durations.

https://docs.aws.amazon.com/lambda/latest/dg/configuration-memory.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.limits import MEMORY_EXTREMES
from infrawise_py.providers.aws.reasoning.measured import NOT_MEASURED, measurement, period, was_idle
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.rules._shared import rule

LONG_RUN, SHORT_RUN = 3, 1


def _subjects(inventory: AwsInventory) -> Many[Function]:
    return inventory.functions.unless(lambda function: read(function.memory_size) not in MEMORY_EXTREMES)


@rule("memory-extreme", _subjects, needs=Needs.METRICS, passes_the_rest=True)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    if was_idle(function.duration_average):
        return Dormant.MOOT
    memory, average = read(function.memory_size), measurement(function.duration_average, NOT_MEASURED)
    if memory == min(MEMORY_EXTREMES) and average >= LONG_RUN:
        verdict, advice = "it may be starved of CPU", "Try 512 MB, and keep it if the runs get much shorter."
    elif memory == max(MEMORY_EXTREMES) and average < SHORT_RUN:
        verdict, advice = "it may not need that much", "Compare Max Memory Used in its logs, and try half."
    else:
        return None
    return Verdict(
        severity=Severity.LOW,
        message=f"{function.name} has {memory} MB and ran for {round(average, 2):g} s on average in "
        f"{period(inventory)}, so {verdict}.",
        values=f"{memory} MB",
        fix=Fix(advice),
    )
