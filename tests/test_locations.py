"""Every key of a file knows its span and its path."""

from pathlib import Path

import pytest

from infrawise_py.iac.declared import Value
from infrawise_py.iac.documents import load_document
from infrawise_py.iac.terraform.syntax import parse_file

LINE_ENDS = pytest.mark.parametrize("end", ["\n", "\r\n"])


def spanned(text, place):
    line, column, end_line, end_column = place.span
    lines = text.splitlines()[line - 1 : end_line]
    lines[-1] = lines[-1][:end_column]
    return "\n".join(lines)[column:]


@LINE_ENDS
@pytest.mark.parametrize(
    "text, number, whole",
    [
        (
            "é: 1\nq:\n  - x\n  - {é: é, n: !Ref Size}  # why\n\n# next\nr: 2",
            "n: !Ref Size",
            "q:\n  - x\n  - {é: é, n: !Ref Size}",
        ),
        (
            '{"é": "]\\"", "q": [[],\n {"é": null, "n": 12.5}], "r": {}}',
            '"n": 12.5',
            '"q": [[],\n {"é": null, "n": 12.5}]',
        ),
    ],
)
def test_documents(text, number, whole, end):
    outer = Value(load_document(text.replace("\n", end), "file")).at("q")
    inner = outer.each()[1].at("n")
    assert (spanned(text, outer.origin), spanned(text, inner.origin)) == (whole, number)
    assert (outer.origin.path, inner.origin.path) == (("q",), ("q", 1, "n"))


@LINE_ENDS
def test_hcl(end):
    text = 'resource "t" "x" {\n  inner { /* é */ n = [\n 1] }\n}'
    Path("main.tf").write_bytes(text.replace("\n", end).encode())
    (block,) = parse_file(Path("main.tf")).blocks
    place = block.blocks[0].arguments["n"].origin
    assert (spanned(text, block.origin), spanned(text, place)) == (text, "n = [\n 1]")
    assert (str(place), place.path) == ("main.tf:2", ("resource", "t", "x", "inner", "n"))
