"""The trigger graph as Mermaid, DOT or JSON."""

import re
from collections.abc import Callable, Iterator

import msgspec

from infrawise_py.base.words import inert, printable
from infrawise_py.queries.diagram import Diagram, Link

_MERMAID_SHAPES = {"function": "[]", "queue": "([])", "database": "[()]", "stream": "[[]]"}
_DOT_SHAPES = {"function": "box", "queue": "cds", "database": "cylinder", "stream": "box3d"}


def _label(link: Link) -> str:
    return "inferred" if link.inferred else link.kind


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
    for link in diagram.edges:
        arrow = "-.->" if link.inferred or link.kind == "disabled" else "-->"
        yield f'  {ids[link.source]} {arrow}|"{text(_label(link))}"| {ids[link.target]}'


def _dot(diagram: Diagram) -> Iterator[str]:
    def text(value: str) -> str:
        return printable(value).replace("\\", "\\\\").replace('"', '\\"')

    yield from ("digraph infrawise {", "  rankdir=LR;")
    if diagram.incomplete:
        yield f'  label="Edges may be missing: {text("; ".join(diagram.incomplete))}";'
    for node in diagram.nodes:
        shape = _DOT_SHAPES.get(node.kind, "ellipse")
        yield f'  "{text(node.id)}" [label="{text(node.name)}\\n{text(node.kind)}", shape={shape}];'
    for link in diagram.edges:
        dashes = ", style=dashed" if link.inferred or link.kind == "disabled" else ""
        yield f'  "{text(link.source)}" -> "{text(link.target)}" [label="{text(_label(link))}"{dashes}];'
    yield "}"


def _json(diagram: Diagram) -> Iterator[str]:
    yield msgspec.json.format(msgspec.json.encode(diagram), indent=1).decode()


GRAPH_FORMATS: dict[str, Callable[[Diagram], Iterator[str]]] = {"mermaid": _mermaid, "dot": _dot, "json": _json}


def render_graph(diagram: Diagram, format: str = "mermaid") -> str:
    return inert("".join(f"{line}\n" for line in GRAPH_FORMATS[format](diagram)))
