"""The trigger graph of a report, as nodes and edges to draw."""

from collections.abc import Iterable

from msgspec import Struct

from infrawise_py.base.errors import unknown_name
from infrawise_py.model.graph import whole_graph
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import Inventory
from infrawise_py.providers.aws.reasoning.graphs import Edge, all_edges
from infrawise_py.providers.aws.resources import Database, Function, PushTrigger, Queue, Stream
from infrawise_py.report.types import Report

_KINDS_BY_TYPE = {Function: "function", Queue: "queue", Stream: "stream", Database: "database"}
_KINDS_BY_SERVICE = {"lambda": "function", "sqs": "queue", "sns": "topic"}
_SOURCES = {
    "sqs": "queue",
    "kinesis": "stream",
    "dynamodb": "stream",
    "sns": "topic",
    "eventbridge": "rule",
    "scheduler": "schedule",
    "s3": "bucket",
    "api": "api",
    "kafka": "kafka",
    "mq": "broker",
}


class Node(Struct, frozen=True):
    id: str
    name: str
    kind: str
    scope: str


class Link(Struct, frozen=True):
    source: str
    target: str
    kind: str
    inferred: bool = False


class Diagram(Struct, frozen=True):
    nodes: list[Node]
    edges: list[Link]
    incomplete: list[str]  # Why edges may be missing.


def diagram(report: Report, around: str | None = None) -> Diagram:
    """The whole graph, or one resource with all that feeds it and all that it feeds."""
    nodes: dict[str, Node] = {}
    links: dict[Link, None] = {}
    incomplete, names = set(), set()
    inventories = report.inventories()
    for inventory in inventories:
        edges = all_edges(inventory)
        found = scope_diagram(inventory)
        kept = {node.id for node in found.nodes}
        names |= {node.name for node in found.nodes}
        if around is not None:
            centres = [
                node.id for node in found.nodes if around.casefold() in (node.id.casefold(), node.name.casefold())
            ]
            kept = {member for centre in centres for member in whole_graph(inventory).around(centre)}
        # A logical id is unique only within its own template.
        prefix = f"{inventory.scope.key}#" if len(inventories) > 1 and not inventory.live else ""
        nodes |= {prefix + n.id: Node(prefix + n.id, n.name, n.kind, n.scope) for n in found.nodes if n.id in kept}
        links |= {
            Link(prefix + link.source, prefix + link.target, link.kind, link.inferred): None
            for link in found.edges
            if link.source in kept and link.target in kept
        }
        if edges.gap:
            incomplete.add(edges.gap.reason)
    if around is not None and not nodes:
        raise unknown_name("resource", around, names)
    return Diagram(list(nodes.values()), list(links), sorted(incomplete))


def scope_diagram(inventory: Inventory) -> Diagram:
    edges = sorted({*all_edges(inventory).known, *_paused(inventory)}, key=lambda edge: edge[:3])
    roles = {edge.source: _SOURCES[edge.kind] for edge in edges if edge.kind in _SOURCES}
    listed = (inventory.functions + inventory.queues).known()
    ids = sorted({*(resource.arn for resource in listed), *(end for edge in edges for end in edge[:2])})
    nodes = [Node(arn, inventory.name(arn), _kind(inventory, arn, roles), inventory.scope.key) for arn in ids]
    links = dict.fromkeys(Link(edge.source, edge.target, edge.kind, edge.inferred) for edge in edges)
    return Diagram(nodes, list(links), [])


def _paused(inventory: Inventory) -> Iterable[Edge]:
    """The rules pass over what is switched off, but a picture of the account shows it."""
    for trigger in (inventory.mappings + inventory.push_triggers).where(lambda each: not each.is_active()).known():
        target = trigger.target if isinstance(trigger, PushTrigger) else trigger.function
        yield Edge(arns.stream_of(trigger.source), target, "disabled", trigger.arn)


def _kind(inventory: Inventory, arn: str, roles: dict[str, str]) -> str:
    service = arns.parse(arn).service
    resource = inventory.resources.get(arn)
    by_type = None if resource is None else _KINDS_BY_TYPE.get(type(resource))
    return by_type or roles.get(arn) or _KINDS_BY_SERVICE.get(service) or service or "other"
