"""What source code declares about its functions: decorators, attributes, annotations and calls that register one."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node as Syntax

from infrawise_py.handlers.files import SCRIPTS, syntax_of
from infrawise_py.handlers.languages.lowering import child, children, named, text
from infrawise_py.model.facts import Gap, Unknown
from infrawise_py.model.location import Location

_STRINGS = ("string", "string_literal", "verbatim_string_literal", "template_string", "raw_string_literal")
_PAIRS = ("keyword_argument", "pair", "element_value_pair", "assignment_expression")


class Argument(NamedTuple):
    text: str
    is_literal: bool  # Else it is an expression, as written.


class Annotation(NamedTuple):
    name: str  # Its last part.
    positional: list[Argument]
    keywords: dict[str, Argument]
    line: int
    on_type: str = ""  # Of the parameter that it is on.


class Marked(NamedTuple):
    name: str
    annotations: list[Annotation]
    text: str


def annotated(source: str, path: Path, start: Location) -> list[Marked]:
    """Syntax that the grammar does not know matters only if it is in an annotation."""
    root, _ = syntax_of(source, path, start)
    kind, reader = _READERS[".js" if path.suffix.lower() in SCRIPTS else path.suffix.lower()]
    found: list[Marked] = []
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type == "ERROR" and re.search(r"[tT]rigger|\bapp\.", text(node)):
            raise Unknown(Gap(f"the code in {start.file} does not parse"))
        found += filter(None, [reader(node)] if node.type == kind else ())
        pending += reversed(node.named_children)
    return found


def _argument(node: Syntax) -> Argument:
    written = text(node)
    if node.type in _STRINGS and not child(node, "interpolation") and not child(node, "template_substitution"):
        return Argument(written.lstrip("@rRuUfF").strip("\"'`"), True)
    return Argument(written, written.lower() in ("true", "false"))


def _annotation(name: str, arguments: Iterable[Syntax], node: Syntax, on_type: str = "") -> Annotation:
    found = Annotation(name.rpartition(".")[2], [], {}, node.start_point.row + 1, on_type)
    for each in arguments:
        parts = children(each)
        if each.type == "attribute_argument" and len(parts) == 1:
            each, parts = parts[0], children(parts[0])
        if each.type in (*_PAIRS, "attribute_argument") and len(parts) > 1:
            found.keywords[text(parts[0]).strip("\"'")] = _argument(parts[-1])
        elif each.type == "shorthand_property_identifier":
            found.keywords[text(each)] = _argument(each)
        else:
            found.positional.append(_argument(each))
    return found


def _python(node: Syntax) -> Marked:
    calls = (call for each in children(node, "decorator") if (call := child(each, "call")))
    annotations = [
        _annotation(named(call, "function"), children(call.child_by_field_name("arguments")), call) for call in calls
    ]
    return Marked(named(node.child_by_field_name("definition") or node), annotations, text(node))


def _javascript(node: Syntax) -> Marked | None:
    """app.KIND(name, options). What the options spread from elsewhere is a positional argument."""
    callee, arguments = named(node, "function"), children(node.child_by_field_name("arguments"))
    if len(arguments) != 2 or not re.fullmatch(r"(\w+\.)?app\.(client\.)?\w+", callee):
        return None
    options = children(arguments[1]) if arguments[1].type == "object" else arguments[1:]
    given = (each for each in options if each.type != "method_definition")
    return Marked(_argument(arguments[0]).text, [_annotation(callee, given, node)], text(node))


def _csharp(node: Syntax) -> Marked:
    annotations = [
        _annotation(
            named(each).removesuffix("Attribute"),
            children(child(each, "attribute_argument_list")),
            each,
            named(holder, "type"),
        )
        for holder in (node, *children(node.child_by_field_name("parameters")))
        for listed in children(holder, "attribute_list")
        for each in children(listed, "attribute")
    ]
    return Marked(named(node), annotations, text(node))


def _java(node: Syntax) -> Marked:
    annotations = [
        _annotation(named(each), children(each.child_by_field_name("arguments")), each, named(holder, "type"))
        for holder in (node, *children(node.child_by_field_name("parameters")))
        for each in children(child(holder, "modifiers"))
        if each.type.endswith("annotation")
    ]
    return Marked(named(node), annotations, text(node))


_READERS: dict[str, tuple[str, Callable[[Syntax], Marked | None]]] = {
    ".py": ("decorated_definition", _python),
    ".js": ("call_expression", _javascript),
    ".cs": ("method_declaration", _csharp),
    ".java": ("method_declaration", _java),
}
