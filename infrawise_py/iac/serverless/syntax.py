"""Text with `${source(argument):address, fallback}` in it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

MAX_NESTING = 30
_SOURCE = re.compile(r"\s*([a-z][a-zA-Z0-9.-]*)\s*(?=\(|:(?!:))")
_QUOTED = re.compile(r"""\s*(?:'([^']*)'|"((?:[^"\\]|\\.)*)")\s*""")
_BARE = re.compile(r"[^,}]*")
_SPACE = re.compile(r"\s*")
_TEXT = {stops: re.compile(rf"[^$\\{stops}]+|\\\$\{{|.", re.DOTALL) for stops in ("", ")", ",}")}


class Malformed(ValueError):
    pass


class Source(NamedTuple):
    name: str
    argument: Text
    address: Text


class Literal(NamedTuple):
    text: str | None  # It may hold variables too.


class Variable(NamedTuple):
    alternatives: tuple[Source | Literal | Variable, ...]  # The first that is not null counts.


Text = tuple[str | Variable, ...]


@lru_cache(4096)
def parse(text: str) -> Text:
    return _Parser(text).text("", 0)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def text(self, stops: str, depth: int) -> Text:
        parts: list[str | Variable] = []
        while self._at < len(self._text) and self._text[self._at] not in stops:
            if self._at_variable():
                parts.append(self._variable(depth + 1))
            elif piece := self._take(_TEXT[stops]):  # ${AWS::Region} and ${Queue.Arn} are left for Fn::Sub.
                parts.append("${" if piece[0] == "\\${" else piece[0])
        return tuple(parts)

    def _at_variable(self) -> bool:
        return self._text.startswith("${", self._at) and _SOURCE.match(self._text, self._at + 2) is not None

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _skips(self, sign: str) -> bool:
        self._take(_SPACE)
        is_there = self._text.startswith(sign, self._at)
        self._at += is_there
        return is_there

    def _variable(self, depth: int) -> Variable:
        if depth > MAX_NESTING:
            raise Malformed(f"is nested more than {MAX_NESTING} deep")
        self._at += 2
        alternatives = [self._alternative(depth)]
        while self._skips(","):
            alternatives.append(self._alternative(depth))
        if not self._skips("}"):
            raise Malformed("has no closing brace")
        return Variable(tuple(alternatives))

    def _alternative(self, depth: int) -> Source | Literal | Variable:
        self._take(_SPACE)
        if self._at_variable():
            return self._variable(depth + 1)
        if source := self._take(_SOURCE):
            argument = self._part(")", depth) if self._skips("(") else ()
            self._skips(")")
            return Source(source[1], argument, self._part(",}", depth) if self._skips(":") else ())
        if (quoted := self._quoted()) is not None:
            return Literal(quoted)
        bare = (self._take(_BARE) or [""])[0].strip()
        return Literal(None if bare == "null" else bare)

    def _part(self, stops: str, depth: int) -> Text:
        quoted = self._quoted()
        return self.text(stops, depth) if quoted is None else _Parser(quoted).text("", depth)

    def _quoted(self) -> str | None:
        match = self._take(_QUOTED)
        return match and (match[1] or re.sub(r'\\(["\\])', r"\1", match[2] or ""))
