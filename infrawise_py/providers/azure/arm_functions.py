"""Holds the functions of ARM templates that need nothing but their arguments, by their names in lower case.

Numbers and booleans are text, as they are once a template is loaded. No function checks its arguments: one that gets
the wrong kind raises whatever Python does, and the evaluator takes its result as unknown.
"""

import json
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

from infrawise_py.iac.declared import Table, Value
from infrawise_py.iac.eval import placeholders

Data: TypeAlias = Any  # Text, None, or a list or a mapping of those, as in `Value.data`.

Function: TypeAlias = Callable[..., Data]
_MAX_INDEX_DIGITS = 9


class PartlyKnown(str):
    """Stands for an object that is not known, but for some of its entries."""

    known: Table


def boolean(holds: bool) -> str:
    return "true" if holds else "false"


def integer(text: str) -> int:
    """Reads an integer, and refuses one that is too large for ARM's 64 bits."""
    number = int(text)
    if number.bit_length() > 64:
        raise ValueError
    return number


def part(whole: Data, key: Data) -> Data:
    """Returns an item of an array or a property of an object, or None if it has no such."""
    if isinstance(whole, list) and str(key).isdecimal():
        is_in_range = len(str(key)) <= _MAX_INDEX_DIGITS and int(key) < len(whole)
        return whole[int(key)] if is_in_range else None
    if placeholders.has_unknown(key):
        return placeholders.undecided(placeholders.first_name(key) or "", [whole])
    if placeholders.is_unknown(whole):
        return placeholders.part(whole, key)
    return Value(whole).at(key).data


def _array(data: Data) -> list[Data]:
    return data if isinstance(data, list) else [data]


def _concat(*parts: Data) -> Data:
    if any(isinstance(argument, list) for argument in parts):
        return [item for argument in parts for item in _array(argument)]
    return "".join(parts)


def _union(*parts: Data) -> Data:
    """Joins arrays, keeping each item once, or merges objects at every depth."""
    if any(isinstance(argument, list) for argument in parts):
        return list({json.dumps(item, sort_keys=True): item for item in _concat(*parts)}.values())
    return _merged(parts, is_deep=True)


def _merged(parts: Sequence[Data], *, is_deep: bool) -> Data:
    known = Table()
    for argument in parts:
        for key, value in Value(getattr(argument, "known", argument)).entries():
            earlier = known.get(key)
            may_be_an_object = isinstance(earlier, dict) or placeholders.is_unknown(earlier)
            if is_deep and may_be_an_object and isinstance(value.data, dict | PartlyKnown):
                value = value._replace(data=_merged([earlier, value.data], is_deep=True))
            known.put(key, value)
    unknown_objects = [argument for argument in parts if isinstance(argument, str)]
    if not unknown_objects:
        return known
    merged = PartlyKnown(placeholders.undecided(placeholders.first_name(unknown_objects) or "union()", parts))
    merged.known = known
    return merged


def _contains(container: Data, item: Data) -> str:
    if isinstance(container, dict):
        return boolean(item.lower() in map(str.lower, container))
    return boolean(item in container)


def _first(whole: Data) -> Data:
    return part(whole, "0") if isinstance(whole, list) else placeholders.known_part(whole)[0]


def _substring(text: str, start: str, length: str | None = None) -> str:
    rest = text[int(start) :]
    return rest if length is None else rest[: int(length)]


def _length(whole: Data) -> str:
    if placeholders.is_unknown(whole):
        raise ValueError
    return str(len(whole))


# These take unknown arguments too.
TOLERANT = dict[str, Function](
    concat=_concat,
    tolower=lambda text: text if placeholders.has_unknown(text) else text.lower(),
    string=lambda data: data if isinstance(data, str) else json.dumps(data),
    createarray=lambda *parts: list(parts),
    createobject=lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    array=_array,
    union=_union,
    shallowmerge=lambda parts: _merged(parts, is_deep=False),
    tryget=lambda whole, *keys: reduce(part, keys, whole),
    coalesce=lambda *options: next((option for option in options if option is not None), None),
    first=_first,
    length=_length,
    items=lambda whole: [{"key": key, "value": whole[key]} for key in sorted(whole.keys())],
    null=lambda: None,
)
# These are called only if no argument is unknown text.
STRICT = dict[str, Function](
    toupper=str.upper,
    trim=str.strip,
    substring=_substring,
    take=lambda whole, length: whole[: int(length)],
    skip=lambda whole, length: whole[int(length) :],
    last=lambda whole: whole[-1],
    contains=_contains,
    startswith=lambda text, start: boolean(text.lower().startswith(start.lower())),
    endswith=lambda text, end: boolean(text.lower().endswith(end.lower())),
    int=lambda text: str(integer(text)),
    bool=lambda text: boolean(text.lower() not in ("false", "0")),
    true=lambda: "true",
    false=lambda: "false",
    add=lambda left, right: str(integer(left) + integer(right)),
    sub=lambda left, right: str(integer(left) - integer(right)),
    mul=lambda left, right: str(integer(left) * integer(right)),
    greater=lambda left, right: boolean(integer(left) > integer(right)),
    less=lambda left, right: boolean(integer(left) < integer(right)),
    greaterorequals=lambda left, right: boolean(integer(left) >= integer(right)),
    lessorequals=lambda left, right: boolean(integer(left) <= integer(right)),
)
