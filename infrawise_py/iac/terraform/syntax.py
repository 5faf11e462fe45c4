"""HCL files as blocks and arguments, each with its place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import tree_sitter_hcl
from tree_sitter import Language, Node, Parser

from infrawise_py.base.errors import BadFile
from infrawise_py.base.files import MIB, display_path, read_text
from infrawise_py.iac.declared import Value
from infrawise_py.iac.documents import MAX_DEPTH, load_document
from infrawise_py.iac.terraform import terms
from infrawise_py.iac.terraform.terms import Term
from infrawise_py.model.location import Location, Span

MAX_BYTES = 16 * MIB
# How many labels each kind of top-level block takes, which JSON does not show.
_LABELS = {"resource": 2, "data": 2, "module": 1, "variable": 1, "output": 1, "provider": 1, "locals": 0}


@dataclass
class Argument:
    origin: Location
    written: Any  # A node of the syntax tree, or a value from a JSON file.

    @cached_property
    def term(self) -> Term:
        """Most arguments are never asked for, so each is taken apart when it is."""
        if isinstance(self.written, Node):
            return terms.compiled(self.written, self.origin)
        return _from_json(self.written, self.origin)

    @cached_property
    def text(self) -> str | None:
        return terms.text_of(self.written) if isinstance(self.written, Node) else None


@dataclass
class Block:
    kind: str
    labels: list[str]
    origin: Location
    arguments: dict[str, Argument] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    @cached_property
    def address(self) -> str:
        return ".".join(self.labels if self.kind == "resource" else [self.kind, *self.labels])

    @property
    def name(self) -> str:
        """Of a nested block, dynamic or not."""
        return self.labels[0] if self.kind == "dynamic" and self.labels else self.kind

    def nested(self, kind: str) -> Iterator["Block"]:
        return (block for block in self.blocks if block.kind == kind)

    def literal(self, name: str) -> str:
        term = self.arguments[name].term if name in self.arguments else None
        return str(term.value) if isinstance(term, terms.Literal) else ""


@cache
def _language() -> Language:
    return Language(tree_sitter_hcl.language())


def parsed(text: str) -> Node:
    return Parser(_language()).parse(re.sub(r"\r\n?", "\n", text).encode() + b"\n").root_node


def parse_file(path: Path, *, lenient: bool = False) -> Block:
    """A lenient parse gives what can be made out of a file with errors."""
    file, text = display_path(path), read_text(path, "file", MAX_BYTES)
    if path.suffix == ".json":
        body = Block("", [], Location(file))
        document = Value(load_document(text, file, typed=True), body.origin)
        return _json_variables(body, document) if ".tfvars" in path.name else _json_body(body, document)
    return parse_text(text, file, lenient=lenient)


def parse_text(text: str, file: str, *, lenient: bool = False) -> Block:
    root, body = parsed(text), Block("", [], Location(file))
    if root.has_error and not lenient:
        raise BadFile(file, f"{file}:{_first_error(root).start_point[0] + 1}: this is not valid HCL.")
    return _filled(body, root, None if text.isascii() else [*text.encode().splitlines(), b"", b""], 0)


def parse_expression(text: str, origin: Location) -> Term | None:
    """None if it is not one."""
    root = parsed(f"x = {text}")
    arguments = {} if root.has_error else _filled(Block("", [], origin), root, None, 0).arguments
    return arguments["x"].term if list(arguments) == ["x"] else None


def parse_template(text: str, origin: Location) -> Term | None:
    """A template file, or a string in JSON: a heredoc, without the line break that ends one."""
    if "${" not in text and "%{" not in text:
        return terms.Literal(text)
    term = parse_expression(f"<<END_OF_THE_TEMPLATE\n{text}\nEND_OF_THE_TEMPLATE", origin)
    return terms.without_last_break(term) if isinstance(term, terms.Template | terms.Literal) else None


def _first_error(node: Node) -> Node:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    return node


def _filled(block: Block, node: Node, lines: list[bytes] | None, depth: int) -> Block:
    """`lines` are the file's, where it is not ASCII: the parser counts columns in bytes."""
    if depth > MAX_DEPTH:
        raise terms.too_deep(block.origin)

    def place(child: Node, *steps: str) -> Location:
        (row, column), (end_row, end_column) = child.start_point, child.end_point
        if lines is not None:
            column, end_column = len(lines[row][:column].decode()), len(lines[end_row][:end_column].decode())
        span = Span(row + 1, column, end_row + 1, end_column)
        return Location(block.origin.file, span.line, span, (*block.origin.path, *steps))

    for child in (child for body in node.named_children if body.type == "body" for child in body.named_children):
        if child.type == "attribute":
            key, *_, value = terms.parts_of(child)
            name = terms.text_of(key)
            block.arguments[name] = Argument(place(child, name), value)
        elif child.type == "block":
            names = (part for part in child.named_children if part.type in ("identifier", "string_lit"))
            kind, *labels = (terms.text_of(part).strip('"') for part in names)
            block.blocks.append(_filled(Block(kind, labels, place(child, kind, *labels)), child, lines, depth + 1))
    return block


def _json_variables(body: Block, document: Value) -> Block:
    for name, value in document.entries():
        body.arguments[name] = Argument(value.origin, terms.Literal(value.data))
    return body


def _json_body(body: Block, document: Value) -> Block:
    for kind, labels in _LABELS.items():
        body.blocks += _json_blocks(kind, labels, [], document.at(kind))
    return body


def _json_blocks(kind: str, wanted: int, labels: list[str], content: Value) -> Iterator[Block]:
    """Without the provider's schema, a nested block looks like an argument, and is kept as one."""
    for part in content.each():
        entries = [(name, value) for name, value in part.entries() if name != "//"]
        if len(labels) < wanted:
            for name, inner in entries:
                yield from _json_blocks(kind, wanted, [*labels, name], inner)
            continue
        block = Block(kind, labels, part.origin)
        for name, value in entries:
            if name in ("dynamic", "content", "lifecycle") and kind not in ("locals", "module"):
                block.blocks += _json_blocks(name, int(name == "dynamic"), [], value)
                continue
            is_bare = (kind, name) in (("variable", "type"), ("resource", "provider"), ("dynamic", "iterator"))
            term = parse_expression(value.text, value.origin) if is_bare else None
            is_plain = (kind, name) == ("variable", "default")
            block.arguments[name] = Argument(
                value.origin, term or (terms.Literal(value.data) if is_plain else value.data)
            )
        yield block


def _from_json(value: Any, origin: Location) -> Term:
    if isinstance(value, Term):
        return value
    if isinstance(value, list):
        return terms.Items([_from_json(item, origin) for item in value])
    if isinstance(value, dict):
        pairs = ((key, item) for key, item in value.items() if key != "//")
        return terms.Entries([(_from_json(key, origin), _from_json(item, origin)) for key, item in pairs])
    if not isinstance(value, str):
        return terms.Literal(value)
    if (term := parse_template(value, origin)) is None:
        raise BadFile(origin.file, f"{origin}: this is not a valid HCL template.")
    return term
