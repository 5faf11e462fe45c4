"""Work can come back to the trigger that it came from.

A destination, a dead-letter queue or a queue that a function sends to leads back to the start. A message that goes
round is a new message each time, so no retry limit ends it.

Severity: medium. It is verify if one step is only inferred from a function's environment: no change is needed if
the function does not send there, or bounds the rounds itself.

Send failures and results to a queue that does not lead back.

https://docs.aws.amazon.com/lambda/latest/dg/invocation-recursion.html
"""

from infrawise_py.checking.engine import Severity, Verdict, rule
from infrawise_py.model.facts import Fact, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.graph import declared_graph, rule_out_unread_loops, whole_graph
from infrawise_py.providers.aws.inventory import Inventory
from infrawise_py.providers.aws.reasoning.graphs import all_edges, declared_edges
from infrawise_py.providers.aws.resources import Function, Queue


@rule("trigger-loop", lambda inventory: inventory.functions + inventory.queues)
def check(inventory: Inventory, start: Function | Queue) -> Verdict | None:
    # A loop is reported once, on its first function by name, or its first queue if it has no function.
    def comes_later(arn: str) -> bool:
        if inventory.is_queue(arn):
            return isinstance(start, Function) or arn >= start.arn
        return not inventory.is_function(arn) or (isinstance(start, Function) and arn >= start.arn)

    loop = whole_graph(inventory).loop(start.arn, comes_later)
    if loop is None:
        rule_out_unread_loops(inventory, all_edges(inventory), start.arn)
        return None
    declared = declared_graph(inventory).loop(start.arn, comes_later)
    if declared is None:  # An unread edge could close it without inference, and raise the severity.
        rule_out_unread_loops(inventory, declared_edges(inventory), start.arn)
    loop = declared or loop
    for edge in loop:
        origin = "inferred from the environment" if edge.inferred else "trigger graph"
        read(Fact(edge.kind, inventory.name(edge.target), origin, edge.source))
    nodes = [edge.source for edge in loop]
    caveat = " One step is inferred from an environment. No change is needed if nothing is sent that way."
    return Verdict(
        severity=Severity.MEDIUM if declared else Severity.VERIFY,
        message=f"{' -> '.join(map(inventory.name, [*nodes, start.arn]))} is a loop, so one message can go round "
        f"without end.{'' if declared else caveat}",
        values="loop" if declared else "inferred loop",
        related=nodes,
        fix=Fix("Send failures and results to a queue that does not lead back."),
    )
