"""A function is failing a large share of its runs.

An error is an exception, a timeout or a crash. Records that a handler lists in batchItemFailures are not errors, and
are left to redelivery.

Severity: high if half of its runs or more failed in the last hour, and at least 10. For failures that began 15 minutes
to an hour ago, that counts from their onset. Medium if a tenth or more have failed since the onset, and at least 20.
Medium too for 15 minutes earlier in the day in which a quarter failed, for failures that come and go, and for a job
that has failed its last three runs, over an hour or more. Needs --metrics.

Read the errors, and look for what changed just before the onset: `infrawise why NAME --logs` does both.

https://docs.aws.amazon.com/lambda/latest/dg/monitoring-metrics-types.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import when
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import going_on, measurement, triggered_functions, was_idle
from infrawise_py.providers.aws.reasoning.observed import FEWEST_FAILURES, dead_letters
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.rules._shared import rule, sources_of

FEWEST_IN_AN_HOUR = 10


@rule(
    "failing-handler",
    triggered_functions,
    needs=Needs.METRICS,
    worse=Worse("the share of failed runs", share),
    follows_load=True,
)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    if was_idle(function.failures):
        return Dormant.MOOT
    failures = measurement(function.failures)
    if failures is None:
        # One failed run is too few for a finding, and no sign that a job which kept failing is well again.
        return Dormant.MOOT if measurement(function.errors) >= measurement(function.invocations) else None
    errors, runs = failures.last_hour_errors, failures.last_hour_runs
    is_mostly_failing = errors >= FEWEST_IN_AN_HOUR and 2 * errors >= runs
    if not (is_mostly_failing or failures.is_every_run or failures.count >= FEWEST_FAILURES):
        return None

    all_runs = failures.out_of or failures.count
    failed = f"{failures.count} of {all_runs} runs ({failures.count / all_runs:.0%})"
    message = f"{function.name} failed {failed} {when(failures)}."
    if failures.bouts > 1:
        message += f" The failures came in {failures.bouts} bouts."
    if failures.until is None and runs and runs < all_runs:
        message += f" In the last hour it failed {errors} of {runs}."
    if going_on(function.slowness):
        message += " Its runs are near its timeout, so these may be timeouts."
    for name, growth in dead_letters(inventory, function):
        message += f" {name} has grown by {growth.count}."
    return Verdict(
        severity=Severity.HIGH if is_mostly_failing else Severity.MEDIUM,
        message=message,
        values=f"{failures.count} of {all_runs} runs failed",
        related=sources_of(inventory, function),
        symptom=failures,
        fix=Fix(f"Read the errors, and see what changed just before: infrawise why {function.name} --logs"),
    )
