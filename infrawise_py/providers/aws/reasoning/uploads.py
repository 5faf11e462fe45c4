"""Judges which new objects a bucket's notifications, or an EventBridge rule, report. No prefix or pattern is kept."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from infrawise_py.iac.declared import Value
from infrawise_py.providers.aws.resources import Uploads

UPLOADS, DEAD_KEY_FILTERS = "Takes uploads by", "Its filter has"  # The names of two facts, in evidence.
_CREATED = "s3:ObjectCreated:"
_MULTIPART = "CompleteMultipartUpload"
# S3 compares a filter with the key as a URL would hold it, and has no wildcards.
_NEVER_IN_A_KEY = {"*": "a *", " ": "a space"}


class Selector(NamedTuple):
    """Holds what one notification selects."""

    events: Sequence[str]
    prefix: str = ""
    suffix: str = ""

    def takes(self, operation: str) -> bool:
        return f"{_CREATED}*" in self.events or _CREATED + operation in self.events

    def covers_the_keys_of(self, other: "Selector") -> bool:
        return other.prefix.startswith(self.prefix) and other.suffix.endswith(self.suffix)


def dead_key_filters(selectors: Sequence[Selector]) -> tuple[str, ...]:
    """Says in words what keeps any of the selectors from ever matching."""

    def flaws(selector: Selector) -> Iterator[str]:
        for part, text in (("prefix", selector.prefix), ("suffix", selector.suffix)):
            yield from (f"{name} in its {part}" for character, name in _NEVER_IN_A_KEY.items() if character in text)

    return tuple(sorted({flaw for selector in selectors for flaw in flaws(selector)}))


def uploads_of_notifications(selectors: Sequence[Selector]) -> Uploads:
    """Judges together all the notifications that a bucket has for one target."""
    in_parts = [selector for selector in selectors if selector.takes(_MULTIPART)]
    for selector in selectors:
        if selector.takes("Put") and not any(other.covers_the_keys_of(selector) for other in in_parts):
            return "put"
    return "multipart" if in_parts else "none"


def buckets_in(pattern: object) -> list[str]:
    """Returns the buckets that a rule's pattern lists by name. It is empty if the rule may take any other."""
    detail = Value(pattern).parsed().at("detail")
    names = detail.at("bucket", "name").otherwise(detail.at("requestParameters", "bucketName")).data
    return names if isinstance(names, list) and all(isinstance(name, str) for name in names) else []


def uploads_of_pattern(pattern: object) -> Uploads | None:
    """Judges a rule's pattern, which is a mapping or its JSON. Returns None if it does not parse."""
    try:
        parsed = json.loads(pattern) if isinstance(pattern, str) and pattern else pattern
    except (ValueError, RecursionError):
        return None
    if not isinstance(parsed, dict):
        return "none"
    detail = parsed.get("detail")
    detail = detail if isinstance(detail, dict) else {}
    # CloudTrail's events give the operation as `eventName`, and S3's own as `reason`.
    operations = detail.get("eventName") or detail.get("reason")
    if not isinstance(operations, list):
        return "multipart" if "Object Created" in str(parsed) or _MULTIPART in str(parsed) else "none"
    if _MULTIPART in operations or not all(isinstance(operation, str) for operation in operations):
        return "multipart" if "s3" in str(parsed) or _MULTIPART in operations else "none"  # A matcher may take it too.
    return "put" if "PutObject" in operations else "none"
