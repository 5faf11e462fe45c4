"""Lays out each consumer's part of the trigger graph, and the concurrency pool, for the HTML report."""

from collections.abc import Iterator
from typing import NamedTuple

from infrawise_py.model.facts import gap_of, unseal
from infrawise_py.model.graph import Edge
from infrawise_py.model.inventory import Inventory, group
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import pool_demand
from infrawise_py.providers.aws.resources import Function
from infrawise_py.queries.diagram import Node, scope_diagram

BOX_WIDTH, BOX_HEIGHT = 170, 40
COLUMN, ROW = 250, 54
MOST_IN_A_COLUMN = 6
LONGEST_LABEL = 22
_FAILURE_PATHS = ("dead-letter", "on-failure")


class Box(NamedTuple):
    x: int
    y: int
    label: str
    name: str
    kind: str
    doubt: str  # What is not known of it.


class Arrow(NamedTuple):
    path: str
    kind: str


class Picture(NamedTuple):
    function: Node
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]
    description: str
    more: list[str]  # What there was no room to draw.


class Pool(NamedTuple):
    scope: str
    limit: int | None
    unreserved: int | None
    demand: int
    at_least: bool


def pool(inventory: AwsInventory) -> Pool:
    demand = inventory.mappings.tally(lambda mapping: pool_demand(inventory, mapping))
    limit, unreserved = unseal(inventory.concurrency_limit, None), unseal(inventory.unreserved_pool, None)
    return Pool(inventory.scope.key, limit, unreserved, demand.total, demand.gap is not None)


def pictures(inventory: Inventory) -> Iterator[Picture]:
    """For each function with a trigger: its sources' DLQs, its sources, itself, and where its work goes."""
    whole = scope_diagram(inventory)
    nodes = {node.id: node for node in whole.nodes}
    into, out_of = group(whole.edges, lambda link: link.target), group(whole.edges, lambda link: link.source)
    failing = group((link for link in whole.edges if link.kind in _FAILURE_PATHS), lambda link: link.source)
    doubts = _doubts(inventory) if isinstance(inventory, AwsInventory) else {}
    for node in whole.nodes:
        if node.kind == "function" and node.id in into:
            triggers = into[node.id]
            dead = [link for each in triggers[:MOST_IN_A_COLUMN] for link in failing.get(each.source, ())[:2]]
            yield _picture(node, nodes, dead, triggers, out_of.get(node.id, ()), doubts)


def _doubts(inventory: AwsInventory) -> dict[str, str]:
    queues = {each.arn: "DLQ not read" for each in inventory.queues_in_use.known() if gap_of(each.dead_letter_target)}
    return queues | {
        each.arn: "triggers not all read" for each in inventory.functions.known() if _may_have_more(inventory, each)
    }


def _may_have_more(inventory: AwsInventory, function: Function) -> bool:
    gap = (inventory.mappings_of(function) + inventory.triggers_of(function)).gap
    return gap is not None and not gap.skipped


def _picture(
    function: Node,
    nodes: dict[str, Node],
    dead: list[Edge],
    triggers: tuple[Edge, ...],
    onward: tuple[Edge, ...],
    doubts: dict[str, str],
) -> Picture:
    columns = [
        [link.target for link in dead],
        [link.source for link in triggers],
        [function.id],
        [link.target for link in onward],
    ]
    columns = [list(dict.fromkeys(column)) for column in columns]
    rows = min(max(map(len, columns)), MOST_IN_A_COLUMN + 1)
    shift = 0 if dead else 1
    boxes: dict[tuple[int, str], Box] = {}
    for number, column in enumerate(columns):
        members = [nodes[id] for id in column[:MOST_IN_A_COLUMN]]
        if rest := len(column) - len(members):
            members.append(Node("", f"and {rest} more", "", ""))
        for row, node in enumerate(members):
            x, y = (number - shift) * COLUMN + 1, (rows - len(members)) * ROW // 2 + row * ROW + 1
            label = node.name if len(node.name) <= LONGEST_LABEL else f"{node.name[:10]}…{node.name[-11:]}"
            boxes[number, node.id] = Box(x, y, label, node.name, node.kind, doubts.get(node.id, ""))
    joined = [(1, 0, dead), (1, 2, triggers[: 4 * MOST_IN_A_COLUMN]), (2, 3, onward[: 4 * MOST_IN_A_COLUMN])]
    drawn = [
        (boxes[start, link.source], boxes[end, link.target], "inferred" if link.inferred else link.kind)
        for start, end, links in joined
        for link in links
        if (start, link.source) in boxes and (end, link.target) in boxes
    ]
    width = max(box.x for box in boxes.values()) + BOX_WIDTH + 1
    description = "; ".join(f"{start.name} to {end.name} ({kind})" for start, end, kind in drawn)
    arrows = [Arrow(_path(start, end), kind) for start, end, kind in drawn]
    more = [f"{nodes[id].name} ({nodes[id].kind})" for column in columns for id in column[MOST_IN_A_COLUMN:]]
    return Picture(function, width, (rows - 1) * ROW + BOX_HEIGHT + 2, list(boxes.values()), arrows, description, more)


def _path(start: Box, end: Box) -> str:
    way = 1 if end.x > start.x else -1
    x1, x2 = start.x + BOX_WIDTH * (way > 0), end.x + BOX_WIDTH * (way < 0)
    y1, y2, middle = start.y + BOX_HEIGHT // 2, end.y + BOX_HEIGHT // 2, (x1 + x2) // 2
    return f"M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}m{-7 * way} -4l{7 * way} 4l{-7 * way} 4"
