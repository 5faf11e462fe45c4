"""What Lambda makes of a handler's return value."""

from typing import NamedTuple

from infrawise_py.handlers.tracing.libraries import ITEM_KEY, LIST_KEY
from infrawise_py.handlers.tracing.values import Obj, Opaque, Seq, Value, contents, fold, marks_of, records_in
from infrawise_py.model.location import Location


class Listed(NamedTuple):
    records: frozenset[int]  # Empty where it fails the whole batch.
    at: Location
    fault: str | None = None  # What is wrong with it, in words.
    is_on_purpose: bool = False  # It has an empty identifier.


class Response(NamedTuple):
    entries: tuple[Listed, ...] = ()
    is_known: bool = True
    has_list: bool = False


def _field(holder: Obj, wanted: str) -> tuple[Value, str | None]:
    """The value, and the fault if its key is spelled otherwise."""
    key = (
        wanted
        if wanted in holder.fields
        else next((each for each in holder.fields if fold(each) == fold(wanted)), None)
    )
    fault = None if key == wanted or holder.is_typed else f"misspells the key {wanted}"
    return holder.fields.get(key), fault


def understood(value: Value, identifier: str) -> Response:
    if isinstance(value, Obj) and (found := _field(value, LIST_KEY))[0] is not None:
        listed, fault = found
        if not isinstance(listed, Seq) or (listed.is_lent and not listed.items):
            return Response(is_known=False)
        entries = [_entry(each, identifier, value.at) for each in listed.items if each is not None]
        if any(isinstance(each, Opaque) and not each.is_plain for each in listed.items):
            return Response(is_known=False)
        return Response(tuple(each._replace(fault=fault or each.fault) for each in entries), has_list=True)
    for part in contents(value):
        inner = part.made_from if isinstance(part, Opaque) else part
        if inner is not value and isinstance(inner, Obj) and _field(inner, LIST_KEY)[0] is not None:
            fault = f"puts {LIST_KEY} inside another value"
            return Response(tuple(each._replace(fault=fault) for each in understood(inner, identifier).entries))
    unknown = value.rest if isinstance(value, Obj) else value
    return Response(is_known=not isinstance(unknown, Opaque) or unknown.is_plain)


def _entry(item: Value, identifier: str, at: Location) -> Listed:
    if not isinstance(item, Obj):
        return Listed(records_in(marks_of(item)), at, f"lists bare values, with no {ITEM_KEY}")
    value, fault = _field(item, ITEM_KEY)
    if value is None and item.fields and not item.is_typed and fold(ITEM_KEY) not in map(fold, item.fields):
        return Listed(records_in(marks_of(item)), item.at, None if item.rest else f"has no key {ITEM_KEY}")
    if not isinstance(value, Opaque | Obj):
        return Listed(frozenset(), item.at, is_on_purpose=True)
    fields = {field for record, field in marks_of(value) if record >= 0}
    if fields and identifier not in fields:
        given = "a value from the record's body" if "body" in fields else f"the record's {min(fields)}"
        fault = fault or f"names {given}, not its {'messageId' if identifier == 'messageId' else 'sequence number'}"
    return Listed(records_in(marks_of(value)), item.at, fault)
