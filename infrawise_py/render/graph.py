"""Writes the trigger graph as Mermaid, DOT or JSON."""

import re
from collections.abc import Callable, Iterator

from infrawise_py.base.words import inert, printable
from infrawise_py.model.graph import Edge
from infrawise_py.queries.diagram import Diagram, Node
from infrawise_py.render.json import indented

_MERMAID_BRACKETS = {"function": ("[", "]"), "queue": ("([", "])"), "database": ("[(", ")]"), "stream": ("[[", "]]")}
_DOT_SHAPES = {"function": "box", "queue": "cds", "database": "cylinder", "stream": "box3d"}


def edge_label(edge: Edge) -> str:
    return "inferred" if edge.inferred else edge.kind


def _caption(node: Node) -> str:
    return f"{node.kind}: {node.note}" if node.note else node.kind


def _is_dashed(edge: Edge) -> bool:
    return edge.inferred or edge.kind == "disabled"


def _mermaid(diagram: Diagram) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[^\w ./:-]", lambda match: f"#{ord(match[0])};", printable(text))

    yield "flowchart LR"
    for reason in diagram.incomplete:
        yield f"  %% Edges may be missing: {escaped(reason)}"
    ids = {node.id: f"n{number}" for number, node in enumerate(diagram.nodes)}
    for node in diagram.nodes:
        opening, closing = _MERMAID_BRACKETS.get(node.kind, ("{{", "}}"))
        yield f'  {ids[node.id]}{opening}"{escaped(node.name)}<br/>{escaped(_caption(node))}"{closing}'
    for edge in diagram.edges:
        arrow = "-.->" if _is_dashed(edge) else "-->"
        yield f'  {ids[edge.source]} {arrow}|"{escaped(edge_label(edge))}"| {ids[edge.target]}'


def _dot(diagram: Diagram) -> Iterator[str]:
    def escaped(text: str) -> str:
        return printable(text).replace("\\", "\\\\").replace('"', '\\"')

    yield "digraph infrawise {"
    yield "  rankdir=LR;"
    if diagram.incomplete:
        yield f'  label="Edges may be missing: {escaped("; ".join(diagram.incomplete))}";'
    for node in diagram.nodes:
        shape = _DOT_SHAPES.get(node.kind, "ellipse")
        yield f'  "{escaped(node.id)}" [label="{escaped(node.name)}\\n{escaped(_caption(node))}", shape={shape}];'
    for edge in diagram.edges:
        dashes = ", style=dashed" if _is_dashed(edge) else ""
        yield f'  "{escaped(edge.source)}" -> "{escaped(edge.target)}" [label="{escaped(edge_label(edge))}"{dashes}];'
    yield "}"


def _json(diagram: Diagram) -> Iterator[str]:
    edges = [
        {"source": edge.source, "target": edge.target, "kind": edge.kind, "inferred": edge.inferred}
        for edge in diagram.edges
    ]
    yield indented({"nodes": diagram.nodes, "edges": edges, "incomplete": diagram.incomplete})


GRAPH_FORMATS: dict[str, Callable[[Diagram], Iterator[str]]] = {"mermaid": _mermaid, "dot": _dot, "json": _json}


def render_graph(diagram: Diagram, format: str = "mermaid") -> str:
    """Returns the diagram in one of `GRAPH_FORMATS`."""
    return inert("".join(f"{line}\n" for line in GRAPH_FORMATS[format](diagram)))
