"""Each syntax gives every value its exact form and span, and each refusal its exact place."""

# ruff: noqa: E501 (its tables hold one case a row)

import pytest

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.iac.syntax.hcl import hcl_tree
from infrawise_py.iac.syntax.json import json_tree
from infrawise_py.iac.syntax.json5 import json5_tree
from infrawise_py.iac.syntax.toml import toml_tree
from infrawise_py.iac.syntax.tree import MAX_DEPTH
from infrawise_py.iac.syntax.yaml import yaml_tree
from tests.tables import cases


def spans(tree):
    """Gives each node as its path, its form, what stands between the start of its key and it, and its own text."""
    return {
        ".".join(map(str, node.path)): (node.form, tree.text[node.key_start : node.start], tree.source(node))
        for node in tree.nodes()
        if node.path
    }


def json_file(text):
    return json_tree(text, "f")


JSON = {"a": ("list", '"a": ', '["${x}", "y"]'), "a.0": ("computed", "", '"${x}"'), "a.1": ("literal", "", '"y"')}
SPANS = {
    "JSON": (json_file, '{"a": ["${x}", "y"]}', JSON),
    "JSON after a BOM": (json_file, '\ufeff{"a": ["${x}", "y"]}', JSON),
    "JSON with comments": (json5_tree, '// "A\n{/* "b */ a: "x\ny"}', {"a": ("literal", "a: ", '"x\ny"')}),
    "TOML": (toml_tree, "a = [1]\nb = 2.5\nc = 'x'\n", {"a": ("list", "a = ", "[1]"), "a.0": ("literal", "", "1"), "b": ("literal", "b = ", "2.5"), "c": ("literal", "c = ", "'x'")}),
    "a block of text": (yaml_tree, "a: |\n  x\n\n\nb: 1\n", {"a": ("literal", "a: ", "|\n  x"), "b": ("literal", "b: ", "1")}),
    "one that keeps its blank lines": (yaml_tree, "a: |+\n  x\n\n\nb: 1\n", {"a": ("literal", "a: ", "|+\n  x\n\n"), "b": ("literal", "b: ", "1")}),
    "an HCL block": (hcl_tree, "b {\n  x = 1\n}\n", {"b": ("block", "b ", "{\n  x = 1\n}"), "b.x": ("literal", "x = ", "1")}),
    "an encoded object": (hcl_tree, 'a = jsonencode({ "k" = 1 })\n', {"a": ("braces", "a = ", 'jsonencode({ "k" = 1 })'), "a.k": ("literal", '"k" = ', "1")}),
    "another call": (hcl_tree, "a = tomap({ k = 1 })\n", {"a": ("computed", "a = ", "tomap({ k = 1 })")}),
    "numbers with exponents": (hcl_tree, "a = 1e1\nb = 2e1\nc = 3e1\nd = 4\n", {key: ("literal", f"{key} = ", text) for key, text in zip("abcd", ("1e1", "2e1", "3e1", "4"), strict=True)}),
}  # fmt: skip


@cases(("parse", "text", "expected"), SPANS)
def test_every_span(parse, text, expected):
    assert spans(parse(text)) == expected


@pytest.mark.parametrize("parse", [toml_tree, hcl_tree])
def test_the_root_spans_the_whole_file(parse):
    tree = parse("a = 1\n")
    assert tree.source(tree.root) == "a = 1\n"


def test_only_json_says_that_it_is_json():
    assert [parse('{"a": 1}').is_json for parse in (json_file, json5_tree, yaml_tree)] == [True, True, False]


ALIASES = {
    "a value under its own key": ("a: {k: &x 1}\nb: {k: *x}", "a.k", False, ()),
    "a value under another key": ("a: {k: &x 1}\nb: {m: *x}", "a.k", True, ()),
    "a table": ("a: &x {k: 1}\nb: {m: *x}", "a", False, (("b", "m"),)),
    "a table that is merged in": ("a: &x {k: 1}\nb: {<<: *x}\nc: {<<: [*x]}", "a", False, (("b",), ("c",))),
}


@cases(("text", "path", "lends", "repeated_at"), ALIASES)
def test_what_an_anchor_knows_of_its_aliases(text, path, lends, repeated_at):
    node = yaml_tree(text).find(tuple(path.split(".")))
    assert (node.lends, node.repeated_at) == (lends, repeated_at)


def test_json_with_comments_names_the_line_of_its_fault():
    with pytest.raises(InfrawiseError, match=r"^f:2: this is not valid JSON\.$"):
        json5_tree("{\n  a: ?,\n  b: 1,\n}\n", "f")


def through_an_alias(depth):
    inner = depth // 2
    return f"- &x {'[' * inner}1{']' * inner}\n- {'[' * (depth - inner - 1)}*x{']' * (depth - inner - 1)}"


def in_brackets(depth):
    return f"{'[' * depth}1{']' * depth}"


DEEP = {"JSON with comments": (json5_tree, in_brackets), "YAML": (yaml_tree, in_brackets), "an alias": (yaml_tree, through_an_alias)}  # fmt: skip


@cases(("parse", "nested"), DEEP)
def test_every_document_may_nest_to_the_same_depth(parse, nested):
    parse(nested(MAX_DEPTH))
    with pytest.raises(InfrawiseError, match="deep"):
        parse(nested(MAX_DEPTH + 1))


def test_toml_that_nests_without_end_is_refused():
    with pytest.raises(InfrawiseError):
        toml_tree("a = " + in_brackets(20_000))
