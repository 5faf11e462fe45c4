"""Reduces the event filters of mappings and pipes to a digest, since a pattern can hold a secret."""

from infrawise_py.model.facts import Fact, Gap
from infrawise_py.providers.aws.live.failures import PREDATES
from infrawise_py.providers.aws.live.replies import Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts
from infrawise_py.providers.aws.reasoning.filters import dead_filters, filter_digest, payload_filters

_ENCRYPTED = Fact.unread(Gap("a filter is encrypted, so it cannot be compared"))


class Filtered(Reply, frozen=True):
    """Holds what is kept of the filters of a mapping or a pipe."""

    filter_digest: str | None = None
    filter_encrypted: bool = False
    dead_filters: tuple[int, int] | None = None
    payload_filters: tuple[int, int] | None = None


def redact_filters(criteria: Raw | None, encrypted: object) -> Raw:
    """Returns the fields of `Filtered`. `encrypted` is truthy if the reply says that a key protects them."""
    patterns = [item.get("Pattern", "") for item in (criteria or {}).get("Filters") or []]
    return {
        "FilterDigest": filter_digest(patterns),
        "FilterEncrypted": bool(encrypted) and not patterns,
        "DeadFilters": dead_filters(patterns) if patterns else None,
        "PayloadFilters": payload_filters(patterns) if patterns else None,
    }


def filter_fact(reply: Filtered, fact: Facts) -> Fact[str | None]:
    return _ENCRYPTED if reply.filter_encrypted else fact("FilterCriteria", reply.filter_digest)


def counted_filters(reply: Filtered, counts: tuple[int, int] | None, name: str, fact: Facts) -> Fact[tuple[int, int]]:
    """Makes a fact of one of the reply's counts: how many filters are of some kind, and how many there are."""
    if reply.filter_encrypted:
        return Fact.unread(Gap("a filter is encrypted", by_design=True))
    if reply.filter_digest and counts is None:  # Lambda takes no filter that does not parse.
        return Fact.unread(PREDATES)
    return fact(name, counts or (0, 0))
