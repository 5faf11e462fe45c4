"""Where something is written in code."""

from typing import NamedTuple

from msgspec import Struct

KeyPath = tuple[str | int, ...]  # The keys, labels and list positions that lead from the top of a file.


class Span(NamedTuple):
    """From a key's first character to just past its value. Lines count from 1, and characters in a line from 0."""

    line: int
    column: int
    end_line: int
    end_column: int


class Location(Struct, frozen=True, gc=False):
    file: str
    line: int = 1  # With 0, `file` is the name of a framework's default.
    span: Span | None = None
    path: KeyPath = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file

    @staticmethod
    def parse(text: str | None) -> "Location | None":
        """From a report, which keeps the file and the line. None for any other origin, such as an API call."""
        file, _, line = (text or "").rpartition(":")
        return Location(file, int(line)) if file and line.isdecimal() and len(line) < 10 else None


NOWHERE = Location("")  # Of a value that is not written, and so has the platform's default.
Origin = Location | str  # A place in code, or the name of a call.
