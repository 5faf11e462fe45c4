"""Filter patterns can hold secrets, so only a digest is kept. It is equal for filters that mean the same."""

import hashlib
import json
from collections.abc import Iterable, Sequence


def filter_digest(patterns: Iterable[object]) -> str | None:
    canonical = sorted({_canonical(pattern) for pattern in patterns})
    return hashlib.sha256("\n".join(canonical).encode(errors="replace")).hexdigest()[:12] if canonical else None


def _canonical(pattern: object) -> str:
    try:
        return json.dumps(_ordered(json.loads(pattern) if isinstance(pattern, str) else pattern), sort_keys=True)
    except (ValueError, RecursionError):
        return str(pattern)


def _ordered(value: object, key: str = "") -> object:
    """A pattern's lists are alternatives, so their order means nothing. A numeric range is the exception."""
    if isinstance(value, dict):
        return {name: _ordered(item, name) for name, item in value.items()}
    if isinstance(value, list) and key != "numeric":
        return sorted(map(_ordered, value), key=lambda item: json.dumps(item, sort_keys=True))
    return value


def dead_filters(patterns: Sequence[object]) -> tuple[int, int] | None:
    """How many can match no DynamoDB record, of how many. None if one that might cannot be read."""
    dead = 0
    for pattern in (each for each in patterns if "numeric" in str(each)):
        try:
            dead += _is_dead(json.loads(pattern) if isinstance(pattern, str) else pattern)
        except (ValueError, RecursionError):
            return None
    return dead, len(patterns)


def _is_dead(pattern: object, key: str = "") -> bool:
    """A stream writes a number as text, which `numeric` never matches."""
    if isinstance(pattern, dict):
        return any(_is_dead(part, name) for name, part in pattern.items())
    if not isinstance(pattern, list) or not pattern:
        return False
    if key == "$or":
        return all(map(_is_dead, pattern))
    return key == "N" and all(isinstance(each, dict) and "numeric" in each for each in pattern)
