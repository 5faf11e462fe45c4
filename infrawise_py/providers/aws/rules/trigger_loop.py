"""Work can come back to the trigger that it came from.

A destination, a dead-letter queue or a queue that a function sends to leads back to the start. A message that goes
round is a new message each time, so no retry limit ends it. So it is with a function whose environment names the bucket
that triggers it, with no prefix or suffix filter.

Severity: medium. It is verify if one step is only inferred from a function's environment: no change is needed if
the function does not send there, or bounds the rounds itself. A way back through a state machine is not followed.

Send failures and results to a queue that does not lead back.

https://docs.aws.amazon.com/lambda/latest/dg/invocation-recursion.html
"""

import dataclasses

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Fact, Gap, Many, Unknown, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.graph import Graph
from infrawise_py.model.inventory import remembered
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.edges import declared_graph, inferred_graph
from infrawise_py.providers.aws.resources import Function, Queue
from infrawise_py.providers.aws.rules._shared import rule

_CUT = " Lambda cuts a loop through SQS, SNS or S3 at about 16 rounds, unless RecursiveLoop is Allow."


@rule("trigger-loop", lambda inventory: inventory.functions + inventory.queues, follows_load=True)
def check(inventory: AwsInventory, start: Function | Queue) -> Verdict | None:
    # A loop is reported once, on its first function by name, or its first queue if it has no function.
    def comes_later(arn: str) -> bool:
        if inventory.is_queue(arn):
            return isinstance(start, Function) or arn >= start.arn
        return not inventory.is_function(arn) or (isinstance(start, Function) and arn >= start.arn)

    whole, by_settings = _graphs(inventory)
    loop = whole.loop(start.arn, comes_later)
    if loop is None:
        if isinstance(start, Function) and (echo := _echo(inventory, start)):
            return echo
        _rule_out_unread_loops(inventory, whole, start.arn)
        return None
    declared = by_settings.loop(start.arn, comes_later)
    if declared is None:  # An unread edge could close it without inference, and raise the severity.
        _rule_out_unread_loops(inventory, by_settings, start.arn)
    loop = declared or loop
    for edge in loop:
        origin = "inferred from the environment" if edge.inferred else "trigger graph"
        read(Fact(edge.kind, inventory.name(edge.target), origin, edge.source))
    nodes = [edge.source for edge in loop]
    path = " -> ".join(map(inventory.name, [*nodes, start.arn]))
    message = f"{path} is a loop, so one message can go round without end."
    if isinstance(start, Function):
        message += _CUT
    if not declared:
        message += " One step is inferred from an environment. No change is needed if nothing is sent that way."
    return Verdict(
        severity=Severity.MEDIUM if declared else Severity.VERIFY,
        message=message,
        values="loop" if declared else "inferred loop",
        related=nodes,
        fix=Fix("Send failures and results to a queue that does not lead back."),
    )


@remembered
def _graphs(inventory: AwsInventory) -> tuple[Graph, Graph]:
    """Returns the whole graph and the declared one, without state machines' tasks, which run only on some paths."""
    declared = declared_graph(inventory)
    if inventory.tasks.known() or inventory.tasks.gap:
        declared = declared_graph(dataclasses.replace(inventory, tasks=Many()))
    return declared + inferred_graph(inventory), declared


def _echo(inventory: AwsInventory, function: Function) -> Verdict | None:
    """Reports a function whose environment names the bucket that triggers it."""
    notifications = Many(trigger for trigger in inventory.triggers_of(function).known() if trigger.kind == "s3")
    trigger = notifications.first(lambda notification: read(notification.echoes) and notification.is_active())
    if trigger is None:
        return None
    return Verdict(
        severity=Severity.VERIFY,
        message=f"The environment of {function.name} names {inventory.name(trigger.source)}, the bucket that triggers "
        f"it with no filter, so what it writes there runs it again.{_CUT} No change is needed if it only reads there.",
        values="inferred loop",
        related=[trigger.source],
        fix=Fix("Write to another bucket, or give the trigger a prefix or a suffix that the output lacks."),
    )


def _rule_out_unread_loops(inventory: AwsInventory, graph: Graph, start: str) -> None:
    """Ends the check as unknown if an unread edge could close a loop through `start`."""
    if gap := graph.unlisted or _possible_loops(inventory, graph).get(start):
        raise Unknown(gap)


@remembered
def _possible_loops(inventory: AwsInventory, graph: Graph) -> dict[str, Gap]:
    return graph.possible_loops(resource.arn for resource in (inventory.functions + inventory.queues).known())
