"""Retry layers along one path multiply to 100 or more runs of one event.

A function that fails after it has sent a message sends that message again on each retry, and the next consumer retries
every copy. This multiplies the bounded layers on a path: a queue's maxReceiveCount, a stream mapping's retries, a
state machine's Retry, and Lambda's asynchronous retries. A sender's delivery retries run nothing, and are not counted.
It takes two layers: one high maxReceiveCount alone multiplies nothing.

Severity: verify, since the steps between functions are inferred from their environments. No change is needed if each
function sends only as its last step, or if the consumers are idempotent.

Retry in one layer and keep the others low.

https://aws.amazon.com/builders-library/timeouts-retries-and-backoff-with-jitter/
"""

from itertools import pairwise
from math import prod
from typing import NamedTuple

from msgspec.structs import replace

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Gap, Unknown, attempt, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.graph import ANYWHERE, Edge
from infrawise_py.model.inventory import remembered
from infrawise_py.model.products import PathSearch
from infrawise_py.model.verdicts import Severity, Worse
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.edges import delivery_graph, inferred_graph
from infrawise_py.providers.aws.resources import Function, Mapping, PushTrigger, Task
from infrawise_py.providers.aws.rules._shared import rule
from infrawise_py.providers.aws.triggers import STREAM_KINDS

THRESHOLD = 100
ONE_LAYER = THRESHOLD - 1  # The most that a step counts for, so that it takes two to reach the threshold.
Step = tuple[str, str]


@rule("retry-amplification", lambda inventory: inventory.functions, worse=Worse("the number of runs", float))
def check(inventory: AwsInventory, function: Function) -> Verdict | None:
    paths = _paths(inventory)
    path = paths.sure.path_into(function.arn)
    if path is None:
        if gap := paths.unlisted or _doubt_on_the_way(inventory, paths, function):
            raise Unknown(gap)
        return None
    runs = {step: _runs(inventory, paths.edges[step]) for step in pairwise(path)}
    layers = [f"{number} ({inventory.name(step[1])})" for step, number in runs.items() if number > 1]
    product = prod(runs.values())
    return Verdict(
        severity=Severity.VERIFY,
        message=f"Along {' -> '.join(map(inventory.name, path))}, the tries multiply: {' × '.join(layers)} = {product} "
        f"runs of {function.name} for one event. No change is needed if each step sends last, or is idempotent.",
        values=f"{product} runs",
        related=path,
        fix=Fix("Retry in one layer, and lower maxReceiveCount or the retry attempts in the others."),
    )


class _Paths(NamedTuple):
    """Holds the search for paths whose retries multiply, over the known steps and over those that may exist."""

    edges: dict[Step, Edge]
    sure: PathSearch
    possible: PathSearch | None  # With each unread step at its worst.
    doubts: dict[Step, Gap]
    unlisted: Gap | None


def _doubt_on_the_way(inventory: AwsInventory, paths: _Paths, function: Function) -> Gap | None:
    """Returns why a path into the function may reach the threshold, if an unread step leaves that open."""
    if paths.possible is None:
        return None
    for source, target in pairwise(paths.possible.path_into(function.arn) or ()):
        gap = paths.doubts.get((source, target))
        if gap is None:
            continue
        if target in (function.arn, ANYWHERE):
            return gap
        return replace(gap, reason=f"{inventory.name(target)} feeds it, and {gap.reason}")
    return None


@remembered
def _paths(inventory: AwsInventory) -> _Paths:
    onward = delivery_graph(inventory) + inferred_graph(inventory)
    edges, doubts = {}, {}
    sure: dict[Step, int] = {}
    worst: dict[Step, int] = {}
    for edge in (*onward.known, *onward.doubtful):
        if edge.target in inventory.missing:
            continue
        step, outcome = (edge.source, edge.target), attempt(_runs, inventory, edge)
        runs = min(outcome.value or ONE_LAYER, ONE_LAYER)
        worst[step] = max(runs, worst.get(step, 0))
        if gap := outcome.gap or onward.doubtful.get(edge):
            doubts[step] = gap
        elif runs >= sure.get(step, 0):
            sure[step], edges[step] = runs, edge
    fed = {target for _, target in worst}
    if senders := [source for source, target in worst if target == ANYWHERE and source in fed]:
        # A function whose environment is unread may send to any queue or topic, and so to another such function.
        if len(senders) > 1:
            worst |= {(source, ANYWHERE): ONE_LAYER for source in senders}
        worst |= {(ANYWHERE, source): 1 for source, _ in worst if not inventory.is_function(source)}
    possible = PathSearch(worst, THRESHOLD) if doubts else None
    machines_gap = inventory.state_machines.gap
    unlisted = onward.unlisted or (machines_gap if machines_gap and not machines_gap.by_design else None)
    return _Paths(edges, PathSearch(sure, THRESHOLD), possible, doubts, unlisted)


def _runs(inventory: AwsInventory, edge: Edge) -> int:
    """Returns how often one delivery along this edge can run its target. Other rules report the unbounded ones."""
    via = inventory.resources.get(edge.via or "")
    to_a_machine = inventory.is_machine(edge.target)
    if isinstance(via, Task) and (to_a_machine or via.target_kind == "function") and not read(via.asynchronous):
        return 1 + read(via.failure_retries)
    if to_a_machine:  # Nothing else that starts an execution waits to see it fail.
        return 1
    if isinstance(via, Mapping | PushTrigger) and inventory.is_queue(via.source):
        return read(inventory.queue(via.source).max_receive_count) or 1
    if isinstance(via, Mapping) and via.kind in (*STREAM_KINDS, "kafka"):
        return max(0, read(via.maximum_retry_attempts)) + 1
    if isinstance(via, PushTrigger) and via.target_kind == "function" and read(via.asynchronous):
        configs = read(inventory.function(via.target).invoke_configs)
        retries = next((config.maximum_retry_attempts for config in configs if config.qualifier == via.qualifier), None)
        return 1 + (limits.DEFAULT_ASYNC_RETRIES if retries is None else retries)
    return 1
