"""A Map runs more items at once than its function may, and the task does not retry a throttle.

An inline Map runs up to 40 items at once, and a distributed one 10,000, unless MaxConcurrency is lower. Maps inside
Maps multiply. Lambda throttles the calls past the reservation, and Step Functions retries nothing unless it is told to.

Severity: medium. Quiet if the task retries Lambda.TooManyRequestsException, States.TaskFailed or States.ALL, and for an
asynchronous call.

Lower the Map's MaxConcurrency to the reservation, and retry Lambda.TooManyRequestsException with a back-off.

https://docs.aws.amazon.com/step-functions/latest/dg/state-map-inline.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, attempt, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.definitions import THROTTLE
from infrawise_py.providers.aws.resources import Task
from infrawise_py.providers.aws.rules._shared import function_tasks, rule, sender_name


def _subjects(inventory: AwsInventory) -> Many[Task]:
    return function_tasks(inventory).unless(lambda task: read(task.concurrency) is None)


@rule("fan-out-exceeds-reservation", _subjects, worse=Worse("the Map's concurrency over the reservation", share))
def check(inventory: AwsInventory, task: Task) -> Verdict | Dormant | None:
    if attempt(read, task.throttle_retries).value:
        return None
    function = inventory.function(task.target)
    reserved = read(function.reserved_concurrency)
    if reserved is None or read(function.managed_instances):
        return None
    at_once = read(task.concurrency) or 1
    if at_once <= reserved or read(task.throttle_retries) or read(task.asynchronous):
        return None
    if reserved == 0:
        return Dormant.MASKED
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"A Map runs the {sender_name(inventory, task)} up to {at_once} times at once, but {function.name} "
        f"reserves {reserved}. The task does not retry a throttle, so the items past that fail.",
        values=f"Map {at_once}, reserved {reserved}",
        resource=task.source,
        related=[task.target],
        fix=Fix(
            f"Set MaxConcurrency so that at most {reserved} run at once (those of nested Maps multiply), and give the "
            f"task a Retry on {THROTTLE}."
        ),
    )
