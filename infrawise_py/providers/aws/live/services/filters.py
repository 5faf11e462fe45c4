"""The event filters of mappings and pipes, which are kept only as a digest."""

from infrawise_py.model.facts import Fact, Gap
from infrawise_py.providers.aws.live.replies import Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts
from infrawise_py.providers.aws.reasoning.filters import filter_digest

_ENCRYPTED = Fact.unread(Gap("a filter is encrypted, so it cannot be compared"))


class Filtered(Reply, frozen=True):
    filter_digest: str | None = None
    filter_encrypted: bool = False


def redact_filters(criteria: Raw | None, encrypted: object) -> Raw:
    patterns = [item.get("Pattern", "") for item in (criteria or {}).get("Filters") or []]
    return {"FilterDigest": filter_digest(patterns), "FilterEncrypted": bool(encrypted) and not patterns}


def filter_fact(reply: Filtered, fact: Facts) -> Fact[str | None]:
    return _ENCRYPTED if reply.filter_encrypted else fact("FilterCriteria", reply.filter_digest)
