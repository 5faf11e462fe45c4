"""A function's slowest runs come close to its timeout.

With the p99 duration above 80% of the timeout, a slightly slower downstream cuts runs off, and their work is retried
from the start.

Severity: medium. Needs --metrics. Durations cover all versions, so the longest timeout in use counts. The p99
is that of the last day, or of the time since runs began to fail or the timeout was lowered.

Make the work smaller, or raise the timeout. The visibility timeout of a queue that it polls must grow first.

https://docs.aws.amazon.com/lambda/latest/dg/configuration-timeout.html
"""

from math import ceil

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix, first_fix
from infrawise_py.model.symptoms import when
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.limits import AT_THE_TIMEOUT, MAX_TIMEOUT, NEAR_TIMEOUT
from infrawise_py.providers.aws.reasoning.measured import NOT_MEASURED, measurement, period, seen, was_idle
from infrawise_py.providers.aws.resources import Function, Task
from infrawise_py.providers.aws.rules._shared import rule


@rule(
    "duration-near-timeout",
    lambda inventory: inventory.functions,
    needs=Needs.METRICS,
    worse=Worse("p99 over the timeout", share, times=1.15),
    follows_load=True,
)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    if was_idle(function.duration_p99):
        return Dormant.MOOT
    p99 = measurement(function.duration_p99, NOT_MEASURED)
    mappings = [mapping for mapping in read(inventory.mappings_of(function)) if mapping.is_active()]
    timeout = inventory.longest_timeout(function)
    if p99 <= NEAR_TIMEOUT * timeout:
        return None
    slowness = seen(function.slowness)
    # A run that is cut off does not show how long it needed. One from before the timeout was lowered does.
    earlier = None if slowness is None else slowness.earlier_p99
    needed = ceil(1.5 * max(p99, earlier or 0))

    def raise_timeout() -> Fix | None:
        # A published version keeps its timeout, and an API or a task would give up first.
        impatient = inventory.triggers_of(function).first(lambda trigger: trigger.kind == "api")
        impatient = impatient or inventory.tasks_calling(function).first(lambda task: _gives_up_within(task, needed))
        if needed > MAX_TIMEOUT or impatient or any(mapping.qualifier for mapping in mappings):
            return None
        return Fix(
            f"Raise the timeout to {needed} s, half again the {'earlier ' if earlier else ''}p99.",
            (change(function, "Timeout", needed),),
        )

    outcome = "runs are being cut off" if p99 >= AT_THE_TIMEOUT * timeout else "a small slowdown cuts runs off"
    time = f"in {period(inventory)}" if slowness is None else when(slowness)
    message = (
        f"The p99 duration of {function.name} was {round(p99, 1):g} s {time}, "
        f"{p99 / timeout:.0%} of its {timeout} s timeout, so {outcome}."
    )
    if earlier:
        message += f" Before the timeout was lowered, it was {round(earlier, 1):g} s."
    return Verdict(
        severity=Severity.MEDIUM,
        message=message,
        symptom=slowness,
        values=f"p99 {round(p99, 1):g} s, timeout {timeout} s",
        fix=first_fix(
            raise_timeout,
            otherwise=Fix("Make each run's work smaller, or raise its triggers' timeouts and then its own."),
        ),
    )


def _gives_up_within(task: Task, seconds: int) -> bool:
    limit = task.time_limit()
    return limit is not None and limit < seconds and not read(task.asynchronous)
