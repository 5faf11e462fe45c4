"""Compares and checks event filters. A pattern can hold a secret, so only a digest and counts are kept."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence

_ENVELOPE_KEYS = frozenset(
    [
        "Type",
        "MessageId",
        "TopicArn",
        "Subject",
        "Message",
        "Timestamp",
        "SignatureVersion",
        "Signature",
        "SigningCertURL",
        "UnsubscribeURL",
        "MessageAttributes",
        "SequenceNumber",
    ]
)


def filter_digest(patterns: Iterable[object]) -> str | None:
    """Returns a digest that is equal for filters that mean the same, or None if there is no filter."""
    canonical = sorted({_canonical(pattern) for pattern in patterns})
    return hashlib.sha256("\n".join(canonical).encode(errors="replace")).hexdigest()[:12] if canonical else None


def _canonical(pattern: object) -> str:
    try:
        return json.dumps(_ordered(json.loads(pattern) if isinstance(pattern, str) else pattern), sort_keys=True)
    except (ValueError, RecursionError):
        return str(pattern)


def _ordered(value: object, key: str = "") -> object:
    """Sorts a pattern's lists, which are alternatives in any order. A numeric range is the exception."""
    if isinstance(value, dict):
        return {name: _ordered(item, name) for name, item in value.items()}
    if isinstance(value, list) and key != "numeric":
        return sorted(map(_ordered, value), key=lambda item: json.dumps(item, sort_keys=True))
    return value


def dead_filters(patterns: Sequence[object]) -> tuple[int, int] | None:
    """Returns how many patterns can match no DynamoDB record, and how many there are.

    It returns None if a pattern that might be one of them does not parse.
    """
    return _counted(patterns, "numeric", _is_dead)


def payload_filters(patterns: Sequence[object]) -> tuple[int, int] | None:
    """Does the same for the patterns that can match no message whose body is SNS's envelope."""
    return _counted(patterns, "body", _needs_the_payload)


def _counted(patterns: Sequence[object], word: str, is_counted: Callable[[object], bool]) -> tuple[int, int] | None:
    """Counts the patterns of one kind, each of which has `word` in it."""
    counted = 0
    for pattern in patterns:
        if word not in str(pattern):
            continue
        try:
            if is_counted(json.loads(pattern) if isinstance(pattern, str) else pattern):
                counted += 1
        except (ValueError, RecursionError):
            return None
    return counted, len(patterns)


def _needs_the_payload(pattern: object, path: tuple[str, ...] = ()) -> bool:
    """Tells whether the pattern needs the body to have a key that SNS's envelope lacks."""
    if isinstance(pattern, dict):
        choices = pattern.get("$or")
        if isinstance(choices, list) and all(_needs_the_payload(choice, path) for choice in choices):
            return True
        parts = ((key.split("."), part) for key, part in pattern.items() if key != "$or")
        return any(_needs_the_payload(part, (*path, *keys)) for keys, part in parts)
    if not isinstance(pattern, list) or len(path) < 2 or path[0] != "body" or path[1] in _ENVELOPE_KEYS:
        return False
    # Code gives a boolean as text.
    return not any(isinstance(matcher, dict) and matcher.get("exists") in (False, "false") for matcher in pattern)


def _is_dead(pattern: object, key: str = "") -> bool:
    """Tells whether the pattern needs `numeric` to match an N value.

    A stream writes those as text, so it never does.
    """
    if isinstance(pattern, dict):
        return any(_is_dead(part, name) for name, part in pattern.items())
    if not isinstance(pattern, list) or not pattern:
        return False
    if key == "$or":
        return all(map(_is_dead, pattern))
    return key == "N" and all(isinstance(matcher, dict) and "numeric" in matcher for matcher in pattern)
