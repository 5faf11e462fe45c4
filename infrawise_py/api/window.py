"""Reads the window of `why` as people write it."""

import re
from datetime import timedelta

from infrawise_py.base.errors import InfrawiseError

MOST_DAYS = 14
_MINUTES = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1 / 60),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 1),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 60),
    **dict.fromkeys(("d", "day", "days"), 24 * 60),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 7 * 24 * 60),
}
_PART = re.compile(r"(\d{1,9}(?:\.\d+)?|\.\d+|an?\b|one\b|)\s*([a-z]+)(?:[\s,]|and\b)*", re.ASCII)
_FILLER = re.compile(r"^(?:-|(?:the )?(?:last|past) )|\s+ago$")
_ISO = re.compile(r"p(\d+[wd])?(?:t([\d.hms]+))?")


def minutes_in(since: str | timedelta) -> int:
    """Returns the minutes of a span such as "3h", "1h30m", "90 minutes", "2 days ago" or "PT3H"."""
    minutes = since / timedelta(minutes=1) if isinstance(since, timedelta) else _parsed(str(since))
    if not 1 <= minutes <= MOST_DAYS * _MINUTES["d"]:
        raise InfrawiseError(f"--since must be from 1 minute to {MOST_DAYS} days.")
    return round(minutes)


def _parsed(given: str) -> float:
    text = _FILLER.sub("", given.strip().lower()[:100])
    if iso := _ISO.fullmatch(text):
        text = "".join(iso.groups(""))
    parts = list(_PART.finditer(text))
    is_all_read = bool(parts) and "".join(part[0] for part in parts) == text
    # A unit alone is one of it, as in "last hour", but a letter alone is more likely a slip.
    if not is_all_read or any(part[2] not in _MINUTES or len(part[0]) == 1 for part in parts):
        raise InfrawiseError(
            f'--since takes a length of time with its unit, such as 30m, 3h or 2d, not "{given[:100]}".'
        )
    return sum(_number(part[1]) * _MINUTES[part[2]] for part in parts)


def _number(text: str) -> float:
    return 1 if text in ("", "a", "an", "one") else float(text)
