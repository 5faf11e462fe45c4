"""Terraform's values as Python's. One that only a deployment knows is marked text, as in a template."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from infrawise_py.iac import marks
from infrawise_py.iac.choices import Choices

MAX_STEPS = 10_000_000
# A resource always has these, and they tell which one is meant.
IDENTIFYING = re.compile(
    r"id|url|uri|fqdn|queue_id|connection_name|name|function_name|version|address|endpoint|(\w+_)?arn"
)

_steps_left: ContextVar[list[int]] = ContextVar("steps_left")
_choices: ContextVar[Choices] = ContextVar("choices")


class Invalid(Exception):
    """Terraform would stop here too, so try() takes its next argument. Its text could quote a value, so it has none."""


class TooMuchWork(Exception):
    pass


class Unordered(list[Any]):
    """A set."""


class Lazy(ABC):
    """A resource, or a module's outputs: each part is worked out when it is asked for."""

    @abstractmethod
    def part(self, name: str) -> Any: ...

    @abstractmethod
    def whole(self) -> Any: ...


class Named(str):
    """A resource's name, which still tells whose it is."""

    link: str


class Present(str):
    """Unknown text that is sure not to be null or empty."""


class Uncertain(str):
    """The instances of a block whose count is not known. The first may exist."""

    first: Lazy


@contextmanager
def evaluating(choices: Choices) -> Iterator[None]:
    """Work is counted and not timed, so that a busy machine gives the same result."""
    steps, assumed = _steps_left.set([MAX_STEPS]), _choices.set(choices)
    try:
        yield
    finally:
        _steps_left.reset(steps)
        _choices.reset(assumed)


def choices() -> Choices:
    return _choices.get()


def spend(steps: int = 1) -> None:
    left = _steps_left.get()
    left[0] -= steps
    if left[0] < 0:
        raise TooMuchWork


def opened(value: Any) -> Any:
    return value.whole() if isinstance(value, Lazy) else value


is_open = marks.is_marked_text  # Whether the value itself is not known, or is text with a part that is not.


def open_parts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        spend()
        value = opened(pending.pop())
        if isinstance(value, dict):
            pending += reversed([*filter(is_open, value), *value.values()])
        elif isinstance(value, list):
            pending += reversed(value)
        elif is_open(value):
            yield value


def is_known(value: Any) -> bool:
    return next(open_parts(value), None) is None


def unknown(*inputs: Any, name: str | None = None) -> str:
    """Something made from these, of which nothing is known but the resources that it may mention."""
    parts = list(open_parts(list(inputs)))
    return marks.undecided(name or marks.first_name(parts) or "an expression", parts)


def is_present(text: str) -> bool:
    """Whether text with open parts is sure to be neither null nor empty."""
    if marks.literal(text) or isinstance(text, Present):
        return True
    return not marks.is_undecided(text) and any(IDENTIFYING.fullmatch(name) for _, name in marks.links(text))


@lru_cache(4096)
def is_an_input(text: str) -> bool:
    """Whether it is one value that the deployment brings, and that no resource here computes."""
    return marks.sole_label(text) is not None and all("data." in address for address, _ in marks.links(text))


def either(doubt: Any, candidates: Iterable[Any]) -> Any:
    """One of the candidates, as `doubt` decides. What they all agree on is known."""
    first, *others = options = list(candidates) or [unknown(doubt)]
    spend(len(options))
    if all(type(other) is type(first) for other in others):
        if isinstance(first, dict) and all(other.keys() == first.keys() for other in others):
            return {key: either(doubt, (each[key] for each in options)) for key in first}
        if isinstance(first, list) and all(len(other) == len(first) for other in others):
            return type(first)(either(doubt, each) for each in zip(*options, strict=True))
        if not isinstance(first, dict | list) and all(other == first for other in others):
            return first
    return unknown(options, name=marks.first_name(list(open_parts(doubt))))


def equal(left: Any, right: Any) -> bool | str:
    if isinstance(left, Lazy) or isinstance(right, Lazy):
        return False if left is None or right is None else unknown(left, right)
    if is_open(right):
        left, right = right, left
    if is_open(left):
        if left == right and not marks.is_undecided(left):
            return True
        if right in (None, "") and is_present(left):
            return False
        is_plain = not is_open(right) and not isinstance(right, dict | list)
        verdict = choices().equal(left, right) if is_plain and is_an_input(left) else None
        return unknown(left, right) if verdict is None else verdict
    if isinstance(left, dict | list) and isinstance(right, dict | list):
        # Two that hold the same can still differ in type, as a list and a tuple do.
        is_other = len(left) != len(right) or (is_known([left, right]) and left != right)
        return False if is_other else unknown(left, right, name="a comparison of collections")
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, int | float):
        raise Invalid
    return str(value).lower() if isinstance(value, bool) else str(as_number(value))


def as_number(value: Any) -> int | float:
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d{1,30}(\.\d+)?([eE][-+]?\d{1,2})?", value):
        value = int(value) if value.isdecimal() else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        raise Invalid
    return int(value) if value == int(value) else float(value)


def as_flag(value: Any) -> bool:
    if not isinstance(value, bool) and value not in ("true", "false", "1", "0"):
        raise Invalid
    return value in (True, "true", "1")


def as_set(items: Iterable[Any]) -> Unordered:
    members = list(items)
    if any(isinstance(item, str) for item in members):
        members = [as_text(item) if isinstance(item, int | float) else item for item in members]
    is_known(members)  # Pays for the comparisons.
    distinct = list({n if marks.is_undecided(item) else repr(item): item for n, item in enumerate(members)}.values())
    is_sortable = all(isinstance(item, str) for item in distinct) or all(type(i) in (int, float) for i in distinct)
    return Unordered(sorted(distinct) if is_sortable else distinct)


def pairs(collection: Any) -> list[tuple[Any, Any]]:
    """Each key with its value, in the order of a `for`."""
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    if isinstance(collection, Unordered):
        return [(item, item) for item in collection]
    if isinstance(collection, list):
        return list(enumerate(collection))
    raise Invalid


def part(whole: Any, key: Any, *, must_exist: bool = False) -> Any:
    if isinstance(whole, Lazy) and not is_open(key):
        return whole.part(as_text(key))
    if is_open(whole := opened(whole)):
        return marks.part(whole, key) if isinstance(key, str | int) and not is_open(key) else unknown(whole, key)
    if isinstance(whole, dict):
        if (key := as_text(key)) in whole and not marks.is_undecided(key):
            return whole[key]
        if is_open(key):
            is_asked = is_an_input(key) and not any(map(is_open, whole))
            if names := choices().possible(key, whole, closed=must_exist) if is_asked else list(whole):
                return either(key, (whole[name] for name in names))
        if doubts := list(filter(is_open, whole)):
            return unknown(doubts, whole)
    elif isinstance(whole, list) and not isinstance(whole, Unordered):
        if is_open(key):
            return either(key, whole)
        if isinstance(index := as_number(key), int) and 0 <= index < len(whole):
            return whole[index]
    raise Invalid
