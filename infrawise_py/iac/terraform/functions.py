"""Terraform's built-in functions that a setting can rest on. The result of any other is not known."""

import base64
import csv
import hashlib
import json
import math
import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import chain, product
from typing import Any

from infrawise_py.iac import marks
from infrawise_py.iac.terraform import text_functions as texts
from infrawise_py.iac.terraform import values
from infrawise_py.iac.terraform.values import Invalid, as_number, as_set, as_text, is_open, opened, unknown

MAX_RANGE = 1024


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise Invalid
    return value


def _whole(value: Any) -> int:
    if not isinstance(number := as_number(value), int):
        raise Invalid
    return number


def _lookup(whole: Any, key: Any, *default: Any) -> Any:
    if not (isinstance(whole, dict | values.Lazy) or is_open(whole)):
        raise Invalid
    try:
        found = values.part(whole, key, must_exist=not default)
    except Invalid:
        return default[0]
    return values.either([whole, key], [found, *default]) if is_open(whole) or is_open(key) else found


def _first(candidates: tuple[Any, ...], is_empty: Callable[[Any], bool]) -> Any:
    for position, candidate in enumerate(candidates):
        if is_open(candidate) and not values.is_present(candidate):
            return unknown(list(candidates[position:]))
        if not is_empty(candidate):
            return candidate
    raise Invalid


def _compact(items: list[Any]) -> Any:
    if any(is_open(item) and not values.is_present(item) for item in _list(items)):
        return unknown(items)
    return [as_text(item) for item in items if item not in (None, "")]


def _contains(items: Any, wanted: Any) -> Any:
    if is_open(items):
        return unknown(items)
    return _any([values.equal(item, wanted) for item in _list(items)], decisive=True)


def _any(tests: list[Any], *, decisive: bool) -> Any:
    if any(not is_open(test) and (test is not None and values.as_flag(test)) == decisive for test in _list(tests)):
        return decisive
    return not decisive if values.is_known(tests) else unknown(tests)


def _flattened(items: list[Any]) -> Iterator[Any]:
    for item in _list(items):
        values.spend()
        yield from _flattened(item) if isinstance(item, list) else [item]


def _flatten(items: list[Any]) -> Any:
    flat = list(_flattened(items))
    return unknown(flat) if any(is_open(item) and not values.is_present(item) for item in flat) else flat


def _one(items: list[Any]) -> Any:
    (only,) = _list(items) or [None]
    return only


def _slice(items: list[Any], start: Any, end: Any) -> list[Any]:
    if not 0 <= _whole(start) <= _whole(end) <= len(_list(items)):
        raise Invalid
    return items[_whole(start) : _whole(end)]


def _range(*bounds: Any) -> list[int]:
    start, end, *step = map(_whole, bounds if len(bounds) > 1 else (0, *bounds))
    if len(numbers := range(start, end, *step or [1 if start <= end else -1])) > MAX_RANGE:
        raise Invalid
    return list(numbers)


def _product(*collections: list[Any]) -> list[Any]:
    values.spend(math.prod(len(_list(each)) for each in collections))
    return [list(each) for each in product(*collections)]


def _json(value: Any) -> str:
    if is_open(value):
        return unknown(value)
    values.spend(sum(1 for _ in values.open_parts(value)))
    return json.dumps(value, default=opened, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def _join(separator: str, *lists: list[Any]) -> str:
    values.spend(len(separator) * sum(map(len, lists)) // 20)
    return as_text(separator).join(as_text(item) for items in lists for item in _list(items))


def _converting(conversion: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda value: value if value is None or is_open(value) else conversion(opened(value))


def _hashing(name: str) -> Callable[[Any], str]:
    return lambda text: hashlib.new(name, as_text(text).encode(), usedforsecurity=False).hexdigest()


def _on_text(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*map(as_text, arguments))


def _on_numbers(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: as_number(function(*map(as_number, arguments)))


# These say for themselves what an unknown argument does to the result.
_TAKING_ANYTHING: dict[str, Callable[..., Any]] = {
    "coalesce": lambda *each: _first(each, lambda value: value in (None, "")),
    "coalescelist": lambda *each: _first(each, lambda value: not value),
    "contains": _contains,
    "format": texts.formatted,
    "jsondecode": texts.from_json,
    "jsonencode": _json,
    "lookup": _lookup,
    "nonsensitive": _converting(opened),
    "sensitive": _converting(opened),
    "tobool": _converting(values.as_flag),
    "tolist": _converting(lambda items: list(_list(items))),
    "tomap": _converting(dict),
    "tonumber": _converting(as_number),
    "toset": _converting(lambda items: as_set(_list(items))),
    "tostring": _converting(as_text),
}
# These need each argument, but not what lies inside it.
_TAKING_SHAPES: dict[str, Callable[..., Any]] = {
    "alltrue": lambda tests: _any(tests, decisive=False),
    "anytrue": lambda tests: _any(tests, decisive=True),
    "chunklist": lambda items, size: [items[at : at + _whole(size)] for at in range(0, len(items), _whole(size))],
    "compact": _compact,
    "concat": lambda *lists: list(chain.from_iterable(map(_list, lists))),
    "element": lambda items, index: _list(items)[_whole(index) % len(items)],
    "flatten": _flatten,
    "formatlist": texts.formatted_lists,
    "join": _join,
    "keys": lambda table: sorted(table.keys()),
    "length": len,
    "list": lambda *items: list(items),
    "map": lambda *flat: dict(zip(map(as_text, flat[::2]), flat[1::2], strict=True)),
    "merge": lambda *tables: {key: item for table in tables if table is not None for key, item in table.items()},
    "one": _one,
    "reverse": lambda items: _list(items)[::-1],
    "setproduct": _product,
    "slice": _slice,
    "values": lambda table: [table[key] for key in sorted(table.keys())],
    "zipmap": lambda keys, items: (
        dict(zip(map(as_text, keys), _list(items), strict=True)) if values.is_known(keys) else unknown(keys, items)
    ),
}
_TAKING_KNOWN_VALUES: dict[str, Callable[..., Any]] = {
    "abs": _on_numbers(abs),
    "base64decode": _on_text(lambda text: base64.b64decode(text, validate=True).decode()),
    "base64encode": _on_text(lambda text: base64.b64encode(text.encode()).decode()),
    "basename": _on_text(lambda path: posixpath.basename(path.rstrip("/"))),
    "ceil": _on_numbers(math.ceil),
    "chomp": _on_text(lambda text: text.rstrip("\r\n")),
    "csvdecode": _on_text(lambda text: list(csv.DictReader(text.splitlines()))),
    "dirname": _on_text(lambda path: posixpath.normpath(posixpath.dirname(path))),
    "distinct": lambda items: list({repr(item): item for item in _list(items)}.values()),
    "endswith": _on_text(str.endswith),
    "floor": _on_numbers(math.floor),
    "indent": lambda spaces, text: _join("\n" + " " * min(_whole(spaces), MAX_RANGE), as_text(text).split("\n")),
    "index": lambda items, wanted: _list(items).index(wanted),
    "log": _on_numbers(math.log),
    "lower": _on_text(str.lower),
    "max": _on_numbers(lambda *numbers: max(numbers)),
    "md5": _hashing("md5"),
    "min": _on_numbers(lambda *numbers: min(numbers)),
    "parseint": lambda text, base: int(text, _whole(base)),
    "pow": _on_numbers(math.pow),
    "range": _range,
    "regex": _on_text(lambda pattern, text: texts.matches(pattern, text)[0]),
    "regexall": _on_text(texts.matches),
    "replace": _on_text(texts.replaced),
    "setintersection": lambda first, *rest: as_set(item for item in first if all(item in each for each in rest)),
    "setsubtract": lambda first, second: as_set(item for item in _list(first) if item not in _list(second)),
    "setunion": lambda *sets: as_set(chain.from_iterable(map(_list, sets))),
    "sha1": _hashing("sha1"),
    "sha256": _hashing("sha256"),
    "signum": _on_numbers(lambda number: (number > 0) - (number < 0)),
    "sort": lambda items: sorted(map(as_text, _list(items))),
    "split": _on_text(lambda separator, text: text.split(separator) if separator else list(text)),
    "startswith": _on_text(str.startswith),
    "strcontains": _on_text(str.__contains__),
    "strrev": _on_text(lambda text: text[::-1]),
    "substr": lambda text, start, size: as_text(text)[_whole(start) :][: None if _whole(size) < 0 else _whole(size)],
    "sum": lambda numbers: as_number(sum(map(as_number, _list(numbers) or [None]))),
    "title": _on_text(lambda text: re.sub(r"\b\w", lambda letter: letter[0].upper(), text)),
    "trim": _on_text(str.strip),
    "trimprefix": _on_text(str.removeprefix),
    "trimspace": _on_text(str.strip),
    "trimsuffix": _on_text(str.removesuffix),
    "upper": _on_text(str.upper),
    "yamldecode": _on_text(texts.from_yaml),
}


def call(function: str, arguments: list[Any]) -> Any:
    if (run := _TAKING_ANYTHING.get(function)) is None:
        arguments = list(map(opened, arguments))
        if (run := _TAKING_SHAPES.get(function)) is not None:
            if any(map(is_open, arguments)):
                return unknown(arguments)
        elif not values.is_known(arguments):
            return _derived(function, arguments)
        elif (run := _TAKING_KNOWN_VALUES.get(function)) is None:
            return unknown(name=f"{function}()")
    try:
        result = run(*arguments)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, csv.Error):
        raise Invalid from None
    is_new = function != "lookup" and isinstance(result, str | list | dict)
    values.spend(len(result) // (20 if isinstance(result, str) else 1) if is_new else 0)
    return result


def _derived(function: str, arguments: list[Any]) -> str:
    """Tidied text is still some text, and the same wherever it is tidied alike."""
    is_text = function in ("lower", "upper", "title", "replace", "substr", "md5", "sha1", "sha256", "trimspace")
    if not is_text or any(map(marks.is_undecided, arguments)) or any(marks.links(arguments)):
        return unknown(arguments)
    return marks.hole(marks.first_name(arguments) or function, like=repr([function, arguments]))
