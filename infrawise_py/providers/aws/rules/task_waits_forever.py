"""A state machine's task waits for a token with no limit.

A .waitForTaskToken task ends when something sends its token back. If that message is lost or its worker dies, the
execution stays Running for a year, and no Retry, Catch or alarm on failures sees it.

Severity: low. Quiet if the task has a timeout or a heartbeat, or its machine has a timeout.

Give the task a TimeoutSeconds, or a HeartbeatSeconds if its worker sends heartbeats.

https://docs.aws.amazon.com/step-functions/latest/dg/sfn-best-practices.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Task
from infrawise_py.providers.aws.rules._shared import rule, sender_name


@rule("task-waits-forever", lambda inventory: inventory.all_tasks.unless(lambda task: not read(task.waits_for_token)))
def check(inventory: AwsInventory, task: Task) -> Verdict | None:
    if read(task.has_limit) or not read(task.waits_for_token):
        return None
    return Verdict(
        severity=Severity.LOW,
        message=f"The {sender_name(inventory, task)} waits for a token with no timeout or heartbeat, so if none comes "
        "back, the execution hangs for a year.",
        values="no timeout, no heartbeat",
        resource=task.source,
        related=[] if task.target == task.arn else [task.target],
        fix=Fix("Give the task a TimeoutSeconds that is longer than any real wait, and catch States.Timeout."),
    )
