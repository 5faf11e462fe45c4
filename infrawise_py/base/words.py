"""Small pieces of English that messages share."""

import re
from collections.abc import Sequence


def count(number: float, noun: str, plural: str | None = None) -> str:
    return f"{number:.12g} {noun if number == 1 else plural or noun + 's'}"


def some(names: Sequence[str], limit: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    if len(names) > limit + 1:
        return f"{', '.join(names[:limit])} and {len(names) - limit} more"
    return " and ".join([", ".join(names[:-1]), names[-1]]) if len(names) > 1 else "".join(names)


def span(seconds: float) -> str:
    """A duration in the unit that a person would use."""
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            amount = round(seconds / size, 1)
            return f"{amount:g} {unit}{'' if amount == 1 else 's'}"
    return f"{round(seconds, 1):g} s"


def seconds(value: int) -> str:
    """A setting in the unit that AWS takes, with its size beside it once that is hard to see."""
    return f"{value} s ({span(value)})" if value >= 3600 else f"{value} s"


def encodable(text: str) -> str:
    """JSON escapes and file names can hold half of a surrogate pair, which no output could carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """Spells out control characters, so that someone else's text cannot move a cursor or reorder a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def inert(text: str, *, line_starts: bool = True) -> str:
    """Spells out what would begin a CI runner's command: `::` at the start of a line, and `##[` anywhere."""
    if "##" in text:
        text = re.sub(r"(?i)#(?=#(vso|teamcity)?\[)", r"\\u0023", text)
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1\\u003a", text) if line_starts else text
