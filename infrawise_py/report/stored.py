"""An inventory as plain data, so that a saved report can be reasoned over again. An unread fact has no key."""

from datetime import datetime
from functools import cache
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import msgspec

from infrawise_py.model.facts import Fact, Gap, Many, unseal
from infrawise_py.model.scope import Scope
from infrawise_py.providers.aws.inventory import Inventory
from infrawise_py.providers.aws.resources import Resource

ORIGIN = "saved report"
_UNREAD = object()
_NOT_SAVED = Gap("the scan did not read it")


class Listing(msgspec.Struct, rename="camel", omit_defaults=True):
    items: list[dict[str, Any]] = []
    incomplete: str | None = None


class Snapshot(msgspec.Struct, rename="camel", kw_only=True):
    """What was read from one scope."""

    scope: str
    all_reservations: bool = False
    measured_days: int | None = None
    concurrency_limit: int | msgspec.UnsetType = msgspec.UNSET
    unreserved_pool: int | msgspec.UnsetType = msgspec.UNSET
    missing: list[tuple[str, str]] = []
    unreachable: list[str] = []
    blind_spots: list[str] = []
    handed_out: dict[str, str] = {}
    listings: dict[str, Listing] = {}


class _Field(NamedTuple):
    attribute: str
    key: str
    value_type: Any
    is_fact: bool
    default: Any


@cache
def _fields(kind: type[Resource]) -> list[_Field]:
    fields = []
    for info in msgspec.structs.fields(kind):
        first, *rest = info.name.split("_")
        is_fact = get_origin(info.type) is Fact
        value_type = get_args(info.type)[0] if is_fact else info.type
        fields.append(_Field(info.name, first + "".join(map(str.title, rest)), value_type, is_fact, info.default))
    return fields


def plain(resource: Resource) -> dict[str, Any]:
    record = {}
    for field in _fields(type(resource)):
        value = getattr(resource, field.attribute)
        if value is field.default or (not field.is_fact and value == field.default):
            continue
        if field.is_fact:
            value = unseal(value, _UNREAD)
        if value is not _UNREAD:
            record[field.key] = msgspec.to_builtins(list(value) if isinstance(value, tuple) else value)
    return record


def save(inventory: Inventory) -> Snapshot:
    return Snapshot(
        scope=inventory.scope.key,
        all_reservations=inventory.all_reservations,
        measured_days=inventory.measured_days,
        concurrency_limit=unseal(inventory.concurrency_limit, msgspec.UNSET),
        unreserved_pool=unseal(inventory.unreserved_pool, msgspec.UNSET),
        missing=sorted(inventory.missing.items()),
        unreachable=sorted(inventory.unreachable),
        blind_spots=[gap.reason for gap in inventory.blind_spots],
        handed_out={arn: gap.reason for arn, gap in inventory.handed_out.items()},
        listings={
            name: Listing([plain(item) for item in listing.known()], listing.gap.reason if listing.gap else None)
            for name, listing in inventory.listings.items()
        },
    )


def _resource(kind: type[Resource], record: dict[str, Any]) -> Resource:
    values: dict[str, Any] = {}
    for field in _fields(kind):
        if field.key in record:
            value = msgspec.convert(record[field.key], field.value_type)
            name = field.key[0].upper() + field.key[1:]
            values[field.attribute] = Fact(name, value, ORIGIN, values["arn"]) if field.is_fact else value
        elif field.default is msgspec.NODEFAULT:
            raise msgspec.ValidationError(f"a resource lacks its `{field.key}`")
    return kind(**values)


def restore(snapshot: Snapshot, scope: Scope, read_at: datetime) -> Inventory:
    def number(name: str, value: int | msgspec.UnsetType) -> Fact[int]:
        return Fact.unread(_NOT_SAVED) if value is msgspec.UNSET else Fact(name, value, ORIGIN, scope.key)

    listings: dict[str, Any] = {}
    for name, hint in get_type_hints(Inventory).items():
        if get_origin(hint) is Many:
            # A listing that an older release did not save is unread, not empty.
            listing = snapshot.listings.get(name, Listing(incomplete=_NOT_SAVED.reason))
            gap = Gap(listing.incomplete) if listing.incomplete else None
            listings[name] = Many((_resource(get_args(hint)[0], record) for record in listing.items), gap)
    return Inventory(
        scope,
        read_at,
        all_reservations=snapshot.all_reservations,
        measured_days=snapshot.measured_days,
        concurrency_limit=number("ConcurrentExecutions", snapshot.concurrency_limit),
        unreserved_pool=number("UnreservedConcurrentExecutions", snapshot.unreserved_pool),
        missing=dict(snapshot.missing),
        unreachable=dict.fromkeys(snapshot.unreachable, _NOT_SAVED),
        blind_spots=tuple(map(Gap, snapshot.blind_spots)),
        handed_out={arn: Gap(reason) for arn, reason in snapshot.handed_out.items()},
        **listings,
    )
