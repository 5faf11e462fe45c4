"""The trigger graph as Mermaid, DOT or JSON."""

import re
from collections.abc import Callable, Iterator

import msgspec

from infrawise_py.base.words import inert, printable
from infrawise_py.model.graph import Edge
from infrawise_py.queries.diagram import Diagram

_MERMAID_SHAPES = {"function": "[]", "queue": "([])", "database": "[()]", "stream": "[[]]"}
_DOT_SHAPES = {"function": "box", "queue": "cds", "database": "cylinder", "stream": "box3d"}


def _label(edge: Edge) -> str:
    return "inferred" if edge.inferred else edge.kind


def _mermaid(diagram: Diagram) -> Iterator[str]:
    def text(value: str) -> str:
        return re.sub(r"[^\w ./:-]", lambda match: f"#{ord(match[0])};", printable(value))

    yield "flowchart LR"
    yield from (f"  %% Edges may be missing: {text(reason)}" for reason in diagram.incomplete)
    ids = {node.id: f"n{number}" for number, node in enumerate(diagram.nodes)}
    for node in diagram.nodes:
        shape = _MERMAID_SHAPES.get(node.kind, "{{}}")
        opening, closing = shape[: len(shape) // 2], shape[len(shape) // 2 :]
        yield f'  {ids[node.id]}{opening}"{text(node.name)}<br/>{text(node.kind)}"{closing}'
    for edge in diagram.edges:
        arrow = "-.->" if edge.inferred or edge.kind == "disabled" else "-->"
        yield f'  {ids[edge.source]} {arrow}|"{text(_label(edge))}"| {ids[edge.target]}'


def _dot(diagram: Diagram) -> Iterator[str]:
    def text(value: str) -> str:
        return printable(value).replace("\\", "\\\\").replace('"', '\\"')

    yield from ("digraph infrawise {", "  rankdir=LR;")
    if diagram.incomplete:
        yield f'  label="Edges may be missing: {text("; ".join(diagram.incomplete))}";'
    for node in diagram.nodes:
        shape = _DOT_SHAPES.get(node.kind, "ellipse")
        yield f'  "{text(node.id)}" [label="{text(node.name)}\\n{text(node.kind)}", shape={shape}];'
    for edge in diagram.edges:
        dashes = ", style=dashed" if edge.inferred or edge.kind == "disabled" else ""
        yield f'  "{text(edge.source)}" -> "{text(edge.target)}" [label="{text(_label(edge))}"{dashes}];'
    yield "}"


def _json(diagram: Diagram) -> Iterator[str]:
    edges = [{"source": e.source, "target": e.target, "kind": e.kind, "inferred": e.inferred} for e in diagram.edges]
    document = {"nodes": diagram.nodes, "edges": edges, "incomplete": diagram.incomplete}
    yield msgspec.json.format(msgspec.json.encode(document), indent=1).decode()


GRAPH_FORMATS: dict[str, Callable[[Diagram], Iterator[str]]] = {"mermaid": _mermaid, "dot": _dot, "json": _json}


def render_graph(diagram: Diagram, format: str = "mermaid") -> str:
    return inert("".join(f"{line}\n" for line in GRAPH_FORMATS[format](diagram)))
