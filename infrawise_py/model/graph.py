"""The trigger graph in networkx, and the questions that need a walk through it.

networkx is imported where it is used: commands that only describe the rules should not wait for it.
"""

from collections.abc import Callable, Iterable
from itertools import count, pairwise

from infrawise_py.model.facts import Gap, Unknown
from infrawise_py.providers.aws.inventory import Inventory, remembered
from infrawise_py.providers.aws.reasoning.graphs import ANYWHERE, Edge, Edges, all_edges, declared_edges


class TriggerGraph:
    def __init__(self, edges: Iterable[Edge]) -> None:
        import networkx as nx

        self._edges = {(edge.source, edge.target): edge for edge in edges}
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._graph.add_edges_from(self._edges)
        self.components = {
            node: members
            for members in nx.strongly_connected_components(self._graph)
            for node in members
            if len(members) > 1 or (node, node) in self._edges
        }

    def loop(self, start: str, allowed: Callable[[str], bool]) -> list[Edge] | None:
        """A cycle through `start` over allowed nodes."""
        if (members := self.components.get(start)) is None:
            return None
        import networkx as nx

        inside = nx.subgraph_view(self._graph, filter_node=lambda node: node in members and allowed(node))
        # Walking backwards finds a consumer's own queue at once, however many other consumers it has.
        backwards = nx.reverse_view(inside)
        for following in inside.successors(start):
            try:
                path = nx.bidirectional_shortest_path(backwards, start, following)
            except nx.NetworkXNoPath:
                continue
            return [self._edges[step] for step in pairwise([start, *reversed(path)])]
        return None

    def around(self, centre: str) -> set[str]:
        """The centre, all that feeds it and all that it feeds."""
        import networkx as nx

        if centre not in self._graph:
            return {centre}
        return {centre} | nx.ancestors(self._graph, centre) | nx.descendants(self._graph, centre)


@remembered
def whole_graph(inventory: Inventory) -> TriggerGraph:
    return TriggerGraph(all_edges(inventory).known)


@remembered
def declared_graph(inventory: Inventory) -> TriggerGraph:
    return TriggerGraph(declared_edges(inventory).known)


def rule_out_unread_loops(inventory: Inventory, edges: Edges, start: str) -> None:
    """Ends the check if an edge that was not read could close a loop through `start`."""
    if gap := edges.unlisted or _possible_loops(inventory, edges).get(start):
        raise Unknown(gap)


@remembered
def _possible_loops(inventory: Inventory, edges: Edges) -> dict[str, Gap]:
    if not edges.doubtful:
        return {}
    onward = (Edge(ANYWHERE, each.arn, "") for each in (inventory.functions + inventory.queues).known())
    components = TriggerGraph([*edges.known, *edges.doubtful, *onward]).components
    found: dict[str, Gap] = {}
    for edge, gap in edges.doubtful.items():
        if edge.source not in found and edge.target in (members := components.get(edge.source, ())):
            found |= dict.fromkeys(members, gap)
    return found


class WeightedGraph:
    """Finds paths whose weights multiply to a threshold. A path visits no node twice."""

    MAX_LENGTH = 24
    MAX_STEPS = 200

    def __init__(self, weights: dict[tuple[str, str], int], threshold: int) -> None:
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_edges_from(weights)
        self._weights = weights
        self._threshold = threshold
        # An upper bound on the product into each node, which keeps the search from trying hopeless branches.
        self._bound = bound = dict.fromkeys(graph, 1)
        changed = set(graph)
        while changed:
            node = changed.pop()
            for following in graph.successors(node):
                if (product := min(threshold, bound[node] * weights[node, following])) > bound[following]:
                    bound[following] = product
                    changed.add(following)
        self._feeders = {
            node: [before for _, before in sorted((-bound[b] * weights[b, node], b) for b in graph.predecessors(node))]
            for node in graph
        }

    def path_into(self, end: str) -> list[str] | None:
        """A path that reaches the threshold and whose last step adds to it."""
        steps = count()

        def extend(path: list[str], product: int) -> list[str] | None:
            for before in self._feeders.get(path[0], ()) if len(path) < self.MAX_LENGTH else ():
                weight = self._weights[before, path[0]]
                if product * weight * self._bound[before] < self._threshold:
                    break
                if next(steps) > self.MAX_STEPS:
                    raise Unknown(Gap("the paths that lead to it are too tangled to follow"))
                if before not in path and product * weight > 1 and (found := extend([before, *path], product * weight)):
                    return found
            return path if product >= self._threshold else None

        return extend([end], 1)
