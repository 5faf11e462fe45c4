"""Filter patterns can hold secrets, so only a digest is kept. It is equal for filters that mean the same."""

import hashlib
import json
from collections.abc import Iterable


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
