"""Helps the services' readers to turn replies into facts and listings."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple, TypeVar

import msgspec

from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.limits import AWS_DEFAULT
from infrawise_py.providers.aws.live.calls import ApiCall
from infrawise_py.providers.aws.live.failures import PREDATES
from infrawise_py.providers.aws.live.replies import Reply
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.settings import EMPTY, Setting, dig
from infrawise_py.providers.aws.triggers import PUSHED, PushKind, SourceKind

T = TypeVar("T")
Candidates = Mapping[str, Collection[str]]  # The ARNs of listed senders, each with the ends that the listing gave.
Pick = Callable[[Candidates, ApiCall[Reply]], Awaitable[Many[str]]]  # Chooses those for which a call is to be made.


class Facts(NamedTuple):
    """Makes the facts that one call gave about one resource."""

    origin: str
    resource: str

    def __call__(self, name: str, value: T) -> Fact[T]:
        return Fact(name, value, self.origin, self.resource)

    def or_default(self, name: str, value: T | None, default: T) -> Fact[T]:
        """Makes a fact of the value, or of AWS's default if the reply has none."""
        return Fact(name, default, AWS_DEFAULT, self.resource) if value is None else self(name, value)

    def settings(self, rows: Iterable[Setting], reply: Reply, kind: SourceKind) -> dict[str, Any]:
        """Returns a fact for each of these settings, by its field in the model."""
        value_at = partial(dig, msgspec.to_builtins(reply))

        def fact_of(row: Setting) -> Fact[object]:
            value = value_at(*row.path)
            if row.form != "number":
                return self(row.name, value or EMPTY.get(row.form))
            default = row.default_for(kind, value_at)
            return self(row.name, value) if default is None else self.or_default(row.name, value, default)

        return {row.field: fact_of(row) for row in rows}

    def unless_older(self, name: str, value: T | None) -> Fact[T]:
        """Makes a fact of a field that only the recording of an earlier release lacks."""
        return Fact.unread(PREDATES) if value is None else self(name, value)

    def required(self, name: str, value: T | None) -> Fact[T]:
        """Makes a fact of a field that AWS always sends. Without a value the fact is unread."""
        return Fact.unread(Gap(f"{self.origin} gave no usable {name}")) if value is None else self(name, value)


def moment(value: object) -> datetime | None:
    """Returns a reply's time in UTC and whole seconds, or None if it is none. Each service has its own form."""
    try:
        if isinstance(value, str):
            value = datetime.fromisoformat(value)
        elif isinstance(value, int | float):
            value = datetime.fromtimestamp(value, UTC)
        if isinstance(value, datetime):
            return value.replace(microsecond=0, tzinfo=value.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


async def gathered(listings: Iterable[Awaitable[Many[T]]], *drawn_from: Many[object]) -> Many[T]:
    """Reads several listings side by side and joins them. The result has a gap if they, or `drawn_from`, do."""
    parts = await asyncio.gather(*listings)
    items = [item for part in parts for item in part.known()]
    gap = Many[T]().doubting(*drawn_from, *parts).gap
    if gap and items:  # One that failed beside others that did not leaves a part of the whole.
        gap = Gap(gap.reason, gap.skipped, broke_off=True)
    return Many(items, gap)


async def every_one(candidates: Candidates, _: ApiCall[Reply]) -> Many[str]:
    return Many(candidates)


def only(arn: str) -> Pick:
    async def pick(candidates: Candidates, _: ApiCall[Reply]) -> Many[str]:
        return Many([arn] if arn in candidates else [])

    return pick


def push_trigger(fact: Facts, kind: PushKind, source: str, endpoint: str, **settings: Any) -> PushTrigger:
    """Builds a trigger from `source` to `endpoint`. `settings` are the fields that differ from the usual."""
    return PushTrigger(**trigger_fields(fact, kind, source, endpoint) | settings)


def trigger_fields(fact: Facts, kind: PushKind, source: str, endpoint: str) -> dict[str, Any]:
    """Returns the usual fields of a trigger of this kind."""
    target, qualifier = arns.split_qualifier(endpoint)
    return {
        "arn": fact.resource,
        "name": arns.short_name(source),
        "kind": kind,
        "source": source,
        "target": target,
        "qualifier": qualifier,
        "target_kind": arns.target_kind(target),
        "active": fact("Enabled", True),
        "asynchronous": fact("Asynchronous", PUSHED[kind].asynchronous),
        "dead_letter_target": fact("DeadLetterConfig", None),
        "uses_role": fact("UsesRole", False),
    }
