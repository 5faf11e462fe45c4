"""Operators, and looking things up in lists and maps."""

import operator
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from infrawise_py.handlers.tracing.run import Run
from infrawise_py.handlers.tracing.values import (
    FAILURE,
    IDENTIFIERS,
    Obj,
    Opaque,
    Promise,
    Seq,
    Value,
    blend,
    fold,
    is_callable,
    marks_of,
    records_in,
)

MAX_ITEMS = 200
MISSING = object()
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "|": operator.or_,
    "&": operator.and_,
}


def is_constant(value: Value) -> bool:
    return value is None or isinstance(value, str | int)


def key_of(value: Value) -> Hashable:
    """Equal keys stand for equal values. An identifier is its mark, so it is itself again after a conversion."""
    if isinstance(value, Opaque) and len(value.marks) == 1 and min(value.marks)[1] in IDENTIFIERS:
        return min(value.marks)
    return value if is_constant(value) or isinstance(value, Opaque | Obj | Seq) else id(value)


def negation(run: Run, value: Value) -> Value:
    return Opaque(value.marks, negates=value) if isinstance(value, Opaque) else not run.truth(value, None)


def equal(left: Value, right: Value) -> Value:
    """True, False, or opaque."""
    left, right = (right, left) if isinstance(right, Opaque) and not isinstance(left, Opaque) else (left, right)
    ours, theirs = key_of(left), key_of(right)
    if ours == theirs or not isinstance(left, Opaque):
        is_empty = isinstance(left, Seq) and isinstance(right, Seq) and not (left.items or right.items)
        return is_empty or ours == theirs
    if isinstance(ours, tuple) and not isinstance(theirs, Opaque):
        return False
    if right is None or right is False or right == "":
        return Opaque(left.marks, negates=left)
    return left if right is True else left.parts.setdefault(("==", theirs), blend(left, right, is_plain=True))


def contains(run: Run, whole: Value, part: Value, site: Hashable) -> Value:
    if isinstance(whole, Obj):
        found = find(run, whole, part, site)
        return found is not MISSING or (whole.rest is not None and whole.rest.part(("in", key_of(part))))
    if isinstance(whole, str) and isinstance(part, str):
        return part in whole
    if not isinstance(whole, Seq):
        return (
            whole.parts.setdefault(("in", key_of(part)), blend(whole, part))
            if isinstance(whole, Opaque)
            else blend(part)
        )
    answers = [equal(item, part) for item in whole.items]
    if any(each is True for each in answers) or all(each is False for each in answers):
        return any(each is True for each in answers)
    # What other records left in a list is probably not this one's.
    return Opaque(marks_of(whole, part), likely=False if marks_of(whole) else None)


def find(run: Run, table: Obj, key: Value, site: Hashable = None) -> Value:
    """What a map holds under a key that may be opaque."""
    wanted = key_of(key)
    if wanted in table.fields:
        return table.fields[wanted]
    if isinstance(wanted, str) and table.is_typed:
        return next((value for name, value in table.fields.items() if fold(name) == fold(wanted)), MISSING)
    doubtful = [each for each in table.fields if isinstance(each, Opaque) or isinstance(wanted, Opaque)]
    own = records_in(marks_of(key))
    for each in doubtful:
        if own and own == records_in(marks_of(table.keys.get(each))):
            return table.fields[each]
    for number, each in enumerate(doubtful[:8] if site is not None else ()):
        # A table of the code's own, such as one of handlers, probably has the key.
        if run.decide((site, number), marks_of(key, table.keys.get(each)), not marks_of(table.keys.get(each))):
            return table.fields[each]
    return MISSING


def store(table: Obj, key: Value, value: Value) -> None:
    name = key_of(key)
    if isinstance(name, str) and table.is_typed:
        name = next((each for each in table.fields if fold(each) == fold(name)), name)
    table.fields[name] = value
    if not is_constant(key):
        table.keys[name] = key


def merge(table: Obj, other: Value) -> Obj:
    if isinstance(other, Obj):
        table.fields |= other.fields
        table.keys |= other.keys
        table.rest = table.rest or other.rest
    elif isinstance(other, Opaque):
        table.rest = blend(table.rest, other, is_plain=other.is_plain)
    return table


def entries(table: Obj) -> list[tuple[Value, Value]]:
    listed = [(table.keys.get(key, key), value) for key, value in table.fields.items()]
    return listed + ([(table.rest.part("key"), table.rest.part("value"))] if table.rest else [])


def as_seq(value: Value) -> Seq:
    """One item stands for all of an opaque list."""
    if isinstance(value, Seq):
        return value
    if isinstance(value, Obj) and not value.of_class:
        return Seq([key for key, _ in entries(value)], is_vague=value.rest is not None)
    return (
        Seq() if value is None else Seq([(value if isinstance(value, Opaque) else blend(value)).part(0)], is_vague=True)
    )


def items_of(run: Run, value: Value, site: Hashable) -> Iterator[Value]:
    if isinstance(value, Opaque) and value.marks and not run.truth(value.part("any"), site):
        return
    if isinstance(value, Obj) and not value.of_class and run.language.name != "python":
        value = Seq([Seq(list(pair)) for pair in entries(value)])
    whole = as_seq(value)
    for position in range(MAX_ITEMS):
        if whole.is_drained and not whole.items:
            run.let_goroutines_run()
        if len(whole.items) <= (0 if whole.is_drained else position):
            return
        yield whole.items.pop(0) if whole.is_drained else whole.items[position]


def extend(whole: Seq, more: Value) -> Seq:
    more = as_seq(more)
    for item in more.items[:MAX_ITEMS]:
        if not (whole.is_set and any(equal(item, each) is True for each in whole.items)):
            whole.items.append(item)
    whole.is_vague |= more.is_vague
    del whole.items[MAX_ITEMS:]
    return whole


def length(value: Value) -> Value:
    if isinstance(value, Obj) and value.rest is None:
        return len(value.fields)
    if isinstance(value, Seq):
        return (
            Opaque(marks_of(value), truth=True, is_plain=True) if value.is_vague and value.items else len(value.items)
        )
    return (
        value.part("any")
        if isinstance(value, Opaque)
        else len(value)
        if isinstance(value, str)
        else blend(value)
        if value
        else 0
    )


def sliced(whole: Value, start: Value = None, stop: Value = None) -> Value:
    if not isinstance(whole, Seq):
        return blend(whole, start, stop)
    if whole.is_vague or not all(isinstance(each, int | None) for each in (start, stop)):
        # A chunk of a size that is not known is taken to hold the rest.
        return Seq(whole.items[start if isinstance(start, int) and not whole.is_vague else 0 :], is_vague=True)
    return Seq(whole.items[start:stop])


def item_at(whole: Seq, key: Value) -> Value:
    if isinstance(key, int) and not whole.is_vague:
        return whole.items[key] if -len(whole.items) <= key < len(whole.items) else None
    return whole.items[0] if len(whole.items) == 1 else blend(whole) if whole.items else None


def _is_none_or_some(sign: str, left: Value, right: Value) -> bool | None:
    """Whether comparing a count with a constant asks for some, or for none."""
    if not (isinstance(left, Opaque) and type(right) is int):
        return None
    return {(">", 0): True, (">=", 1): True, ("==", 0): False, ("<", 1): False, ("<=", 0): False}.get((sign, right))


def apply(run: Run, sign: str, operands: list[Value], site: Hashable) -> Value:
    match sign, operands:
        case "!", [value]:
            return negation(run, value)
        case "!!" | "is set", [value]:
            if sign == "is set" and isinstance(value, Opaque) and value.name.endswith("()"):
                value.likely = False  # Of a call, it is the error.
            return value if isinstance(value, Opaque) else run.truth(value, site)
        case "instanceof", [value]:
            # An error of some other library is seldom of a class that the handler names.
            return value is not None and Opaque(marks_of(value), likely=False if FAILURE in marks_of(value) else None)
        case "slice", _:
            return sliced(*operands)
        case "in", [part, whole]:
            return contains(run, whole, part, site)
        case _, [left, right] if sign not in ("", "text"):
            return _binary(run, sign, left, right)
    is_text = sign == "text" or not any(isinstance(each, Obj | Seq | Promise) or is_callable(each) for each in operands)
    return Opaque(marks_of(*operands), is_plain=is_text, truth=True if sign == "text" else None)


def _binary(run: Run, sign: str, left: Value, right: Value) -> Value:
    if (asks_for_some := _is_none_or_some(sign, left, right)) is not None:
        return left if asks_for_some else negation(run, left)
    if sign == "==":
        return equal(left, right)
    if isinstance(left, Seq) and sign.rstrip("=") in ("+", "|"):
        return extend(left if sign.endswith("=") else extend(Seq(is_set=left.is_set), left), right)
    if isinstance(left, Seq) and isinstance(right, Seq) and sign.rstrip("=") == "-":
        return Seq([each for each in left.items if contains(run, right, each, None) is not True], is_set=True)
    if isinstance(left, Obj) and sign.rstrip("=") == "|":
        return merge(merge(Obj(at=left.at), left), right)
    sign = sign if sign in _ARITHMETIC else sign.rstrip("=")
    left = type(right)() if left is None and isinstance(right, int | str) and sign == "+" else left
    if sign in _ARITHMETIC and isinstance(left, int) and isinstance(right, int) and max(abs(left), abs(right)) < 10**9:
        return _ARITHMETIC[sign](left, right)
    if sign == "+" and isinstance(left, str) and isinstance(right, str):
        return (left + right)[:MAX_ITEMS]
    return blend(left, right, is_plain=True)
