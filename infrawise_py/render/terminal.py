"""Lines for a terminal: wrapped, safe to print, and coloured when that is wanted."""

import textwrap

from infrawise_py.base.words import inert, printable
from infrawise_py.render import Style


class Lines:
    def __init__(self, style: Style) -> None:
        self._style = style
        self._lines: list[str] = []

    def __str__(self) -> str:
        return inert("\n".join(self._lines).strip("\n") + "\n")

    def blank(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str, look: str = "bold") -> None:
        self.blank()
        self.say(text, look=look)

    def say(self, text: str, indent: int = 0, look: str = "", *, hang: int = 0) -> None:
        text, margin = printable(text), " " * indent
        lines = [margin + text]
        if len(lines[0]) > self._style.width:
            lines = textwrap.wrap(
                text,
                self._style.width,
                initial_indent=margin,
                subsequent_indent=margin + " " * hang,
                break_on_hyphens=False,
                break_long_words=False,
            )
        self._lines += (self._paint(line, look) for line in lines)

    def verbatim(self, text: str, indent: int = 0, look: str = "") -> None:
        """Never wrapped, so that it can be pasted."""
        self._lines += (self._paint((" " * indent + printable(line)).rstrip(), look) for line in text.split("\n"))

    def _paint(self, line: str, look: str) -> str:
        if not (look and self._style.colour):
            return line
        from rich.style import Style as Look

        return Look.parse(look).render(line)
