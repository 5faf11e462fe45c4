"""What every reader needs to turn replies into facts and listings."""

import asyncio
from collections.abc import Awaitable, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import msgspec

from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.limits import AWS_DEFAULT
from infrawise_py.providers.aws.live.replies import Reply
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.settings import EMPTY, Setting, dig
from infrawise_py.providers.aws.triggers import PUSHED, PushKind, SourceKind

T = TypeVar("T")


class Facts(NamedTuple):
    """Makes the facts that one call gave about one resource."""

    origin: str
    resource: str

    def __call__(self, name: str, value: T) -> Fact[T]:
        return Fact(name, value, self.origin, self.resource)

    def or_default(self, name: str, value: T | None, default: T) -> Fact[T]:
        return Fact(name, default, AWS_DEFAULT, self.resource) if value is None else self(name, value)

    def settings(self, rows: Iterable[Setting], reply: Reply, kind: SourceKind) -> dict[str, Any]:
        """The model's fields for these rows."""
        given = partial(dig, msgspec.to_builtins(reply))

        def one(row: Setting) -> Fact[object]:
            value = given(*row.path)
            if row.form != "number":
                return self(row.name, value or EMPTY.get(row.form))
            default = row.default_for(kind, given)
            return self(row.name, value) if default is None else self.or_default(row.name, value, default)

        return {row.field: one(row) for row in rows}

    def required(self, name: str, value: T | None) -> Fact[T]:
        """For a field that AWS always sends: without it, nothing is assumed."""
        return Fact.unread(Gap(f"{self.origin} gave no usable {name}")) if value is None else self(name, value)


async def gathered(listings: Iterable[Awaitable[Many[T]]], *drawn_from: Many[object]) -> Many[T]:
    """Several listings as one, read side by side."""
    parts = await asyncio.gather(*listings)
    items = [item for part in parts for item in part.known()]
    gap = Many[T]().doubting(*drawn_from, *parts).gap
    # One that failed beside others that did not leaves a part of the whole.
    return Many(items, Gap(gap.reason, gap.skipped, broke_off=True) if gap and items else gap)


def push_trigger(fact: Facts, kind: PushKind, source: str, endpoint: str, **settings: Any) -> PushTrigger:
    target, qualifier = arns.split_qualifier(endpoint)
    usual: dict[str, Any] = {
        "name": arns.short_name(source),
        "target_kind": arns.target_kind(target),
        "active": fact("Enabled", True),
        "asynchronous": fact("Asynchronous", PUSHED[kind].asynchronous),
        "dead_letter_target": fact("DeadLetterConfig", None),
        "uses_role": fact("UsesRole", False),
    }
    return PushTrigger(
        arn=fact.resource, kind=kind, source=source, target=target, qualifier=qualifier, **usual | settings
    )
