"""Turns the models in a report into the nodes and edges of its trigger graph."""

from msgspec import Struct

from infrawise_py.base.errors import unknown_name
from infrawise_py.model.graph import Edge, Graph
from infrawise_py.model.inventory import Inventory
from infrawise_py.providers import platforms
from infrawise_py.providers.catalog import every_inventory
from infrawise_py.report.types import Report


class Node(Struct, frozen=True, omit_defaults=True):
    """Stands for one resource in a diagram."""

    id: str
    name: str
    kind: str
    scope: str
    note: str | None = None  # A label for a resource that is missing, or was only partly read.


class Diagram(Struct, frozen=True):
    """Holds a graph that is ready to draw."""

    nodes: list[Node]
    edges: list[Edge]
    incomplete: list[str]  # Why edges may be missing.


def diagram(report: Report, around: str | None = None) -> Diagram:
    """Returns the whole graph, or the resource that `around` names with all that feeds it and all that it feeds."""
    nodes: dict[str, Node] = {}
    edges: dict[Edge, None] = {}  # A set that keeps its order.
    incomplete: set[str] = set()
    every_name: set[str] = set()
    inventories = every_inventory(report)
    for inventory in inventories:
        presenter = platforms.provider(inventory.scope.provider).presenter
        graph, notes = presenter.graph(inventory), presenter.unread_labels(inventory)
        if graph.gap:
            incomplete.add(graph.gap.reason)
        part = scope_diagram(inventory)
        every_name.update(node.name for node in part.nodes)
        if around is not None:
            part = _neighbourhood(part, graph, around)
        ids = {node.id: _unique_id(inventory, node.id) if len(inventories) > 1 else node.id for node in part.nodes}
        for node in part.nodes:
            declared_in = inventory.cross_stack.get(node.id, node.scope)
            nodes[ids[node.id]] = Node(ids[node.id], node.name, node.kind, declared_in, notes.get(node.id))
        for edge in part.edges:
            edges[Edge(ids[edge.source], ids[edge.target], edge.kind)] = None
    if around is not None and not nodes:
        raise unknown_name("resource", around, every_name)
    return Diagram(list(nodes.values()), list(edges), sorted(incomplete))


def scope_diagram(inventory: Inventory) -> Diagram:
    """Returns the graph of one scope, with its nodes in the order of their ids."""
    kinds, edges = platforms.provider(inventory.scope.provider).presenter.topology(inventory)
    nodes = [Node(id, inventory.name(id), kinds[id], inventory.scope.key) for id in sorted(kinds)]
    return Diagram(nodes, edges, [])


def _neighbourhood(whole: Diagram, graph: Graph, name: str) -> Diagram:
    """Keeps the nodes that have this name or id, with all that feeds them and all that they feed."""
    kept: set[str] = set()
    for node in whole.nodes:
        if name.casefold() in (node.id.casefold(), node.name.casefold()):
            kept |= graph.around(node.id)
    nodes = [node for node in whole.nodes if node.id in kept]
    edges = [edge for edge in whole.edges if edge.source in kept and edge.target in kept]
    return Diagram(nodes, edges, [])


def _unique_id(inventory: Inventory, id: str) -> str:
    """Prefixes an id from code with its source, since a logical id is unique only within its own template."""
    if inventory.live:
        return id
    prefix = f"{inventory.cross_stack.get(id, inventory.scope.key)}#"
    return prefix + id.removeprefix(prefix)
