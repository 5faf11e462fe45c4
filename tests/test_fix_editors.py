"""The exact text that each editor leaves, and the writes that it refuses."""

# ruff: noqa: E501 (its tables hold one case a row)

import pytest

from infrawise_py.fix.editors.documents import DocumentEditor
from infrawise_py.fix.editors.editor import Splice, spliced
from infrawise_py.fix.editors.hcl import HclEditor
from infrawise_py.fix.editors.toml import TomlEditor
from infrawise_py.fix.writes import Uneditable, Write
from infrawise_py.model.patches import Block, Encoded, Kept
from tests.tables import cases


def edited(syntax, text, path, value):
    if syntax == "hcl":
        editor = HclEditor(text)
    elif syntax == "toml":
        editor = TomlEditor(text)
    else:
        editor = DocumentEditor(text, is_json=syntax == "json")
    return spliced(text, editor.splices([Write("file", tuple(path.split(".")), value)]))


def block(*lines, head='resource "q" "a"'):
    return f"{head} {{\n" + "".join(f"  {line}".rstrip() + "\n" for line in lines) + "}\n"


ARN = {"Fn::GetAtt": ["Dead", "Arn"]}
EDITS = {
    "a decimal point stays": ("yaml", "a: 30.0\n", "a", 360, "a: 360.0\n"),
    "a negative number": ("yaml", "a: -1\n", "a", 3, "a: 3\n"),
    "an empty value": ("yaml", "a:\nb: 1\n", "a", 3, "a: 3\nb: 1\n"),
    "a table in place of null": ("yaml", "a: null\n", "a.b", 3, "a:\n  b: 3\n"),
    "an empty table": ("yaml", "a: {}\n", "a.b", 3, "a: {b: 3}\n"),
    "the file's own indentation": ("yaml", "a:\n    b: 1\n", "a.c.d", 3, "a:\n    b: 1\n    c:\n        d: 3\n"),
    "after the last value's comments": ("yaml", "a: 1\n  # Of a.\n# Of all.\n", "b", 3, "a: 1\n  # Of a.\nb: 3\n# Of all.\n"),
    "a word that YAML takes for a flag": ("yaml", "a: 1\n", "b", "no", 'a: 1\nb: "no"\n'),
    "an item of a block list": ("yaml", "a:\n  - x\n  - z\n", "a", ["w"], "a:\n  - x\n  - z\n  - w\n"),
    "an item of a flow list": ("yaml", "a: [x, z]\n", "a", ["w"], "a: [x, z, w]\n"),
    "a list where lists are flush": ("yaml", "a:\n- x\n", "b", ["w"], "a:\n- x\nb:\n- w\n"),
    "a list of tables": ("yaml", "a: 1\n", "b", [{"c": 1, "d": 2}], "a: 1\nb:\n  - c: 1\n    d: 2\n"),
    "a function among short forms": ("yaml", "a: !Ref A\nc: {Ref: A}\n", "b", ARN, "a: !Ref A\nc: {Ref: A}\nb: !GetAtt Dead.Arn\n"),
    "a function among long forms": ("yaml", "a: {Ref: A}\n", "a2", {"Ref": "B"}, "a: {Ref: A}\na2:\n  Ref: B\n"),
    "a value over a merged one": ("yaml", "a: &a {x: 1}\nb:\n  <<: *a\n", "b.x", 2, "a: &a {x: 1}\nb:\n  <<: *a\n  x: 2\n"),
    "a number inside a text": ("yaml", "a: '{\"n\": 2}'\n", "a.n", 5, "a: '{\"n\": 5}'\n"),
    "JSON on one line": ("json", '{"a": 1}', "b.c", ["x"], '{"a": 1, "b": {"c": ["x"]}}'),
    "JSON on many lines": ("json", '{\n  "a": 1\n}', "b", {"c": ["x"], "d": {}}, '{\n  "a": 1,\n  "b": {\n    "c": [\n      "x"\n    ],\n    "d": {}\n  }\n}'),
    "JSON with a last comma and a comment": ("json", '{\n  "a": 1, // Why.\n}', "b", 2, '{\n  "a": 1, // Why.\n  "b": 2,\n}'),
    "YAML that starts like JSON": ("json", '{"a": !Ref A}', "b", "x", '{"a": !Ref A, b: x}'),
    "a TOML table": ("toml", "[t]\n  a = 1 # Why.\n[u]\n", "t.b.c", "x", '[t]\n  a = 1 # Why.\n  b.c = "x"\n[u]\n'),
    "an inline TOML table": ("toml", "t = { a = 1 }\n", "t.b", True, "t = { a = 1, b = true }\n"),
    "an empty block": ("hcl", 'resource "q" "a" {}\n', "resource.q.a.x", 1, block("x = 1")),
    "a key as long as its neighbour": ("hcl", block("ab = 1", head='module "a"'), "module.a.cd", 2, block("ab = 1", "cd = 2", head='module "a"')),
    "a longer key in a resource": ("hcl", block("a = 1"), "resource.q.a.bcd", 2, block("a   = 1", "bcd = 2")),
    "a longer key in a module's call": ("hcl", block("a = 1", head='module "a"'), "module.a.bcd", 2, block("a = 1", "", "bcd = 2", head='module "a"')),
    "only the neighbours are aligned": ("hcl", block("a = 1", "", "b = 1"), "resource.q.a.cd", 2, block("a = 1", "", "b  = 1", "cd = 2")),
    "before a table of tags": ("hcl", block("a = 1", "tags = {", "  b = 1", "}"), "resource.q.a.c", 2, block("a = 1", "c = 2", "tags = {", "  b = 1", "}")),
    "a policy between two arguments": (
        "hcl", block("a = 1", "tags = {", "}"), "resource.q.a.p", Encoded({"n": 1}), block("a = 1", "", "p = jsonencode({", "  n = 1", "})", "", "tags = {", "}")),
    "an object on one line": ("hcl", "a = { b = 1 }\n", "a.c", {"d": ["x", 2], "e": None}, 'a = { b = 1, c = { d = ["x", 2], e = null } }\n'),
    "a number at the end of a text": ("toml", 'a = "m=1 n=2"\n', "a.n", 5, 'a = "m=1 n=5"\n'),
    "a number after a quote": ("yaml", "ab: '30'\n", "ab", 360, "ab: '360'\n"),
    "a table in a flow table": ("yaml", "t:\n  a: {b: null}\n", "t.a.b", {"c": 1}, "t:\n  a: {b: {c: 1}}\n"),
    "a list whose last item is a flow list": ("yaml", "a:\n  - [x]\n", "a", ["w"], "a:\n  - [x]\n  - w\n"),
    "an item of a JSON list on many lines": ("json", '{"a": [\n  "x"\n]}', "a", ["w"], '{"a": [\n  "x",\n  "w"\n]}'),
    "other letters in YAML": ("yaml", "a: 1\n", "b", "é è", 'a: 1\nb: "é è"\n'),
    "other letters in TOML": ("toml", "a = 1\n", "b", "é", 'a = 1\nb = "é"\n'),
    "a table in a spaced table": ("yaml", "a: 1\n\nb: 2\n", "c", 3, "a: 1\n\nb: 2\nc: 3\n"),
    "a block in an object": ("hcl", "a = {\n  b = 1\n}\n", "a.c", Block({"d": Block({"e": 1})}), "a = {\n  b = 1\n\n  c = {\n    d = {\n      e = 1\n    }\n  }\n}\n"),
    "a block in an object on one line": ("hcl", "a = { b = 1 }\n", "a.c", Block({"d": Encoded({"e": 1})}), "a = { b = 1, c = { d = jsonencode({ e = 1 }) } }\n"),
    "what is kept": ("hcl", block("a = 1"), "resource.q.a.b", [Kept(1), "${x}"], block("a = 1", 'b = [1, "$${x}"]')),
    "after tags on one line": ("hcl", block("a = 1", "tags = {}"), "resource.q.a.c", 2, block("a = 1", "tags = {}", "c    = 2")),
    "after a list on many lines": ("hcl", block("a = 1", "b = [", "]"), "resource.q.a.c", 2, block("a = 1", "b = [", "]", "", "c = 2")),
    "three neighbours are aligned": ("hcl", block("a = 1", "b = 1", "c = 1", "", "tags = {", "}", "depends_on = [", "]"), "resource.q.a.de", 2, block("a  = 1", "b  = 1", "c  = 1", "de = 2", "", "tags = {", "}", "depends_on = [", "]")),
    "a policy before the last line": ("hcl", block("a = 1") + "# End.\n", "resource.q.a.p", Encoded({"n": 1}), block("a = 1", "", "p = jsonencode({", "  n = 1", "})") + "# End.\n"),
    "a policy before an empty line": (
        "hcl", block("a = 1", "", "tags = {", "}"), "resource.q.a.p", Encoded({"n": 1}), block("a = 1", "", "p = jsonencode({", "  n = 1", "})", "", "tags = {", "}")),
}  # fmt: skip


@cases(("syntax", "text", "path", "value", "expected"), EDITS)
def test_the_text_after_a_write(syntax, text, path, value, expected):
    assert edited(syntax, text, path, value) == expected


MERGED = "x comes through a merge key, and an edit would hide the rest of it"
NO_TABLE = "a is not written out as a plain table"
REFUSALS = {
    "inside a merged table": ("yaml", "a: &a {x: {m: 1}}\nb:\n  <<: *a\n", "b.x.n", 2, MERGED),
    "an item of a merged list": ("yaml", "a: &a {x: [m]}\nb:\n  <<: *a\n", "b.x", ["n"], MERGED),
    "inside an alias": ("yaml", "b: &b {x: 1}\na: *b\n", "a.x", 2, NO_TABLE),
    "a number that a text has twice": ("yaml", "a: '[{\"n\": 2}, {\"n\": 3}]'\n", "a.n", 5, NO_TABLE),
    "a flag inside a text": ("yaml", "a: '{\"n\": 2}'\n", "a.n", True, NO_TABLE),
    "a file that is no table": ("yaml", "words\n", "a", 1, "the file is not written out as a plain table"),
    "a comment before the value": ("yaml", "a: # Why.\n  x\n", "a", "z", "a comment stands between a and its value"),
    "broken syntax": ("yaml", "a: [\n", "a", 1, "its syntax is not one that can be edited"),
    "a TOML table without a pair": ("toml", "[t.u]\na = 1\n", "t.b", 1, "its table has no line of its own"),
    "a block of another file": ("hcl", block("a = 1"), "resource.q.b.a", 1, "its block is not in this file"),
    "a dynamic block": ("hcl", block('dynamic "s" {', "}"), "resource.q.a.s.n", 1, "a dynamic block sets it"),
}  # fmt: skip


@cases(("syntax", "text", "path", "value", "reason"), REFUSALS)
def test_a_write_is_refused(syntax, text, path, value, reason):
    with pytest.raises(Uneditable) as refusal:
        edited(syntax, text, path, value)
    assert str(refusal.value) == reason


def test_splices_may_touch_but_not_overlap():
    assert spliced("abcd", [Splice(0, 2, "x"), Splice(2, 3, "y")]) == "xyd"
    with pytest.raises(Uneditable, match="two edits overlap"):
        spliced("abcd", [Splice(0, 2, "x"), Splice(1, 3, "y")])


NEW = {
    "after its neighbour": ("a:\n  x: 1\nb:\n  x: 2\n", "a:\n  x: 1\nc: 3\nb:\n  x: 2\n"),
    "spaced as the others are": ("a:\n  x: 1\n\nb:\n  x: 2\n", "a:\n  x: 1\n\nc: 3\n\nb:\n  x: 2\n"),
}


@cases(("text", "expected"), NEW)
def test_where_a_new_declaration_goes(text, expected):
    assert (
        spliced(text, DocumentEditor(text, is_json=False).splices([Write("file", ("c",), 3, after=("a",))])) == expected
    )
