"""A report as text. Each format is a module with `render(report, style)` or `parts`, loaded when it is asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from infrawise_py.base.errors import unknown_name
from infrawise_py.base.words import inert

if TYPE_CHECKING:
    from infrawise_py.report.types import Report

FixFormat = Literal["cli", "terraform", "sam"]
# Each format, with the file extensions that imply it.
FORMATS = {
    "text": (".txt",),
    "json": (".json",),
    "ndjson": (".ndjson", ".jsonl"),
    "csv": (".csv",),
    "prometheus": (".prom",),
    "html": (".html", ".htm"),
    "markdown": (".md",),
    "sarif": (".sarif",),
    "github": (),
}


@dataclass(frozen=True)
class Style:
    fix_format: FixFormat = "cli"  # A finding in code is always fixed in that code's language.
    details: bool = False
    colour: bool = False
    width: int = 80


def render(report: "Report", format: str = "text", style: Style | None = None) -> str:
    return "".join(render_in_parts(report, format, style or Style()))


def render_in_parts(report: "Report", format: str, style: Style) -> Iterator[str]:
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    module = import_module(f"{__name__}.{format}")
    for text in module.parts(report, style) if hasattr(module, "parts") else [module.render(report, style)]:
        # No line of JSON starts with a name, and each of GitHub's is a command of our own.
        yield inert(text, line_starts=format not in ("json", "ndjson", "sarif", "github"))
