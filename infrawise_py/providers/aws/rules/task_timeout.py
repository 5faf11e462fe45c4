"""A state machine's task gives up before its function does.

Step Functions fails the task with States.Timeout, and cannot stop the function, which carries on. A retry then starts a
second run of the same work. A task also ends with its execution: at the machine's TimeoutSeconds, or after five minutes
if that is Express. A durable function is held to its execution timeout.

Severity: medium if the task, or a state around it, retries States.Timeout, by name or under States.ALL
(States.TaskFailed leaves it out). Otherwise verify: no change is needed if the function always ends in time. Quiet for
an asynchronous call, for a timeout that comes from the input, and for a gap of a second or less.

Raise the task's TimeoutSeconds above the function's timeout, or lower the function's.

https://docs.aws.amazon.com/step-functions/latest/dg/concepts-error-handling.html
"""

from infrawise_py.base.words import count
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity, Worse, share
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Task
from infrawise_py.providers.aws.rules._shared import function_tasks, rule, sender_name

MARGIN = 10  # Seconds, for a cold start and the call itself.


@rule(
    "task-timeout",
    function_tasks,
    worse=Worse("the function's timeout over the task's", lambda patience, timeout: share(timeout, patience)),
)
def check(inventory: AwsInventory, task: Task) -> Verdict | None:
    patience = task.time_limit()
    if patience is None:
        return None
    timeout = inventory.longest_run(task)
    if timeout - patience <= 1 or read(task.asynchronous):
        return None
    function, sender = inventory.name(task.target), sender_name(inventory, task)
    if patience == read(task.machine_timeout):  # An execution that times out retries nothing.
        retries, gives_up = 0, f"ends with its execution, after at most {patience} s"
        advice = f"Lower the timeout of {function}, or give the execution longer. An Express one has 300 s at most."
    else:
        retries, gives_up = read(task.timeout_retries), f"gives up after {patience} s"
        advice = f"Raise the task's TimeoutSeconds to {timeout + MARGIN}, or lower the timeout of {function}."
    if retries:
        harm = f"It then retries up to {count(retries, 'time')}, so the same work can run twice at once."
    else:
        harm = "The task then fails while the work goes on. No change is needed if it always ends in time."
    return Verdict(
        severity=Severity.MEDIUM if retries else Severity.VERIFY,
        message=f"The {sender} {gives_up}, but {function} may run for {timeout} s. {harm}",
        values=f"task {patience} s, function {timeout} s",
        resource=task.source,
        related=[task.target],
        fix=Fix(advice),
    )
