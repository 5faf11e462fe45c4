"""Chooses the format that a command writes: the one asked for, or else the one that the output's extension names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, TypeVar

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.render import FORMATS

Format = TypeVar("Format", bound=str)
GraphFormat = Literal["mermaid", "dot", "json"]

# Each table gives the formats of some commands, with the extensions that imply them.
TEXT_OR_JSON = {"text": FORMATS["text"], "json": FORMATS["json"]}
DIAGNOSIS = TEXT_OR_JSON | {"html": FORMATS["html"]}
GRAPH: dict[GraphFormat, tuple[str, ...]] = {
    "mermaid": (".mmd", ".mermaid", ".txt"),
    "dot": (".dot", ".gv"),
    "json": (".json",),
}
PATCH = {"patch": (".patch", ".diff", ".txt")}

_NEVER_WRITTEN = (
    *(".doc", ".docx", ".gif", ".gz", ".jpeg", ".jpg", ".parquet", ".pdf", ".png", ".svg"),
    *(".toml", ".tsv", ".xhtml", ".xls", ".xlsx", ".xml", ".yaml", ".yml", ".zip"),
)
_NAMING_A_FORMAT = {
    *_NEVER_WRITTEN,
    *(suffix for table in (FORMATS, GRAPH, PATCH) for suffixes in table.values() for suffix in suffixes),
}


def choose_format(
    asked: Format | None, output: Path | None, offered: Mapping[Format, tuple[str, ...]], usual: Format
) -> Format:
    """Returns the format. It refuses an extension that promises one which is not offered, and .out promises none."""
    if asked is not None:
        return asked
    suffix = output.suffix.lower() if output else ""
    for name, suffixes in offered.items():
        if suffix in suffixes:
            return name
    if suffix in _NAMING_A_FORMAT:
        choices = ", ".join(suffixes[0] for suffixes in offered.values() if suffixes)
        raise InfrawiseError(f"This command cannot write {output} as {suffix}. Use one of these extensions: {choices}")
    return usual
