"""One reader per service: it asks the gateway, and turns replies into the model's resources."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import NamedTuple, TypeVar

from infrawise_py.model.facts import AWS_DEFAULT, Fact, Gap, Many

T = TypeVar("T")


class Facts(NamedTuple):
    """Makes the facts that one call gave about one resource."""

    origin: str
    resource: str

    def __call__(self, name: str, value: T) -> Fact[T]:
        return Fact(name, value, self.origin, self.resource)

    def or_default(self, name: str, value: T | None, default: T) -> Fact[T]:
        return Fact(name, default, AWS_DEFAULT, self.resource) if value is None else self(name, value)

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
