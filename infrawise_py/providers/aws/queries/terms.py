"""Holds the terms of a consumer's contract.

A term that could not be worked out is a `Gap`, and one that does not apply is unset.
"""

from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias, TypeVar, cast

import msgspec
from msgspec import UNSET, Struct, UnsetType

from infrawise_py.model.facts import Fact, Gap, attempt, read
from infrawise_py.providers.aws.triggers import PushKind, SourceKind

T = TypeVar("T")
Term: TypeAlias = T | Gap | UnsetType
DownstreamKind = Literal["queue", "topic", "database", "proxy", "other"]


def term(reasoning: Callable[..., T], *arguments: object) -> T | Gap:
    """Returns what the reasoning gives, or the gap of the unread fact that ended it."""
    outcome = attempt(reasoning, *arguments)
    return outcome.gap or cast(T, outcome.value)


def known(fact: Fact[T]) -> T | Gap:
    """Returns the fact's value, or its gap if it was not read."""
    return term(lambda: read(fact))


class Terms(Struct, frozen=True, rename="camel", kw_only=True):
    """Is the base of each group of terms, and gives its fields camel-case keys."""


class Downstream(Terms, frozen=True):
    """Describes something that the function connects or sends to."""

    name: str
    kind: DownstreamKind
    inferred: bool = True
    max_connections: Term[int | None] = UNSET
    estimated: Term[bool] = UNSET


class Batching(Terms, frozen=True):
    """Describes the batches that a mapping hands to the function."""

    batch_size: Term[int]
    batch_window_seconds: Term[int]
    return_batch_item_failures: Term[bool]
    on_error: Term[str]
    handler_today: Term[str]
    filtered: Term[bool]
    cap: Term[int | None]
    concurrency_ceiling: Term[int | str]


class Retries(Terms, frozen=True, kw_only=True):
    """Describes what happens to a message whose handling fails."""

    ordering: Term[str]
    visibility_timeout_seconds: Term[int] = UNSET
    max_deliveries: Term[int | str]
    max_record_age_seconds: Term[int | str] = UNSET
    bisects_failing_batches: Term[bool] = UNSET
    max_event_age_seconds: Term[int] = UNSET
    after_last_failure: Term[str]


class TriggerTerms(Terms, frozen=True):
    """Describes one trigger of the function."""

    kind: SourceKind | PushKind
    source: str
    active: Term[bool]
    timeout_seconds: Term[int]
    qualifier: Term[str] = UNSET
    caller_gives_up_after_seconds: Term[float | None] = UNSET
    note: Term[str] = UNSET
    envelope: Term[str] = UNSET
    batching: Term[Batching] = UNSET
    retries: Term[Retries] = UNSET


class ConsumerTerms(Terms, frozen=True):
    """Describes a function, with one page of its triggers."""

    function: str
    timeout_seconds: Term[int]
    durable_execution_timeout_seconds: Term[int]
    memory_mb: Term[int]
    runtime: Term[str | None]
    reserved_concurrency: Term[int | None]
    trigger_count: Term[int]
    downstreams: Term[list[Downstream]]
    triggers: list[TriggerTerms]
    not_seen: dict[str, str]
    next_offset: Term[int]


class QueueTerms(Terms, frozen=True):
    """Describes a queue, its consumers and its place in the dead-letter path."""

    name: str
    fifo: Term[bool]
    visibility_timeout_seconds: Term[int]
    retention_seconds: Term[int]
    dead_letter_queue: Term[str | None]
    max_receive_count: Term[int | None]
    messages_waiting: Term[int]
    known_consumers: list[str]
    consumer_count: Term[int]
    not_seen: dict[str, str]
    dead_letter_queue_of: Term[list[str]]


def flattened(terms: Terms) -> dict[str, object]:
    """Returns the terms as JSON: each that is known, and under `unknown` the reason that each other one is not."""
    document: dict[str, object] = {}
    unknown = {}
    for key, value in _entries(terms):
        if isinstance(value, Gap):
            unknown[key] = value.reason
        else:
            document[key] = value
    if unknown:
        document["unknown"] = unknown
    return document


def _entries(terms: Terms) -> Iterator[tuple[str, object]]:
    """Yields each key and value, with those of a nested group in place of the group."""
    for info in msgspec.structs.fields(terms):
        value = getattr(terms, info.name)
        if isinstance(value, Terms):
            yield from _entries(value)
        elif isinstance(value, list):
            yield info.encode_name, [flattened(item) if isinstance(item, Terms) else item for item in value]
        elif value is not UNSET:
            yield info.encode_name, value
