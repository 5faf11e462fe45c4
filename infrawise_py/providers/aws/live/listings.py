"""Listings, as the crawler puts them together."""

from collections.abc import Iterable
from typing import Any, TypeVar

from infrawise_py.model.facts import Many
from infrawise_py.model.resource import Resource

T = TypeVar("T")
R = TypeVar("R", bound=Resource)


def may_exist(listing: Many[Any]) -> bool:
    return bool(listing.known() or listing.gap)


def present(found: Iterable[T | None]) -> Many[T]:
    return Many(item for item in found if item is not None)


def in_order(listing: Many[R]) -> Many[R]:
    """Sorted, and once each: pages can overlap when the account changes between them."""
    by_arn = {item.arn: item for item in listing.known()}
    return Many((by_arn[arn] for arn in sorted(by_arn)), listing.gap)
