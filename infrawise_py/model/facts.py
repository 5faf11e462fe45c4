"""Seals the values that may have gone unread, so that an unread one cannot become a claim.

A `Fact` holds one value and a `Many` holds a listing. Neither can be tested or compared. A rule opens them with `read`,
which raises `Unknown` if there is nothing to give, and the engine then counts that one check as undecided.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, Generic, NoReturn, TypeVar, cast, overload

from msgspec import Struct

from infrawise_py.model.location import Origin

T = TypeVar("T")
U = TypeVar("U")
T_co = TypeVar("T_co", covariant=True)

# A check may read thousands of facts; a finding shows the first few.
EVIDENCE_LIMIT = 24

# The facts that the current `attempt` has read.
_evidence: ContextVar[list[Fact[object]] | None] = ContextVar("evidence", default=None)


class Gap(Struct, frozen=True, omit_defaults=True):
    """Says why something is not known."""

    reason: str
    skipped: bool = False  # The user left it out.
    broke_off: bool = False  # A listing that gave some pages.
    by_design: bool = False  # Outside what the rule promises, so it does not count against coverage.
    needs: str | None = None  # The input of the linted code that would settle it.
    way: str | None = None  # How a user can supply what is missing.


NOT_ASKED = Gap("it was not read")


class Unknown(Exception):
    """Ends the current check: it needs something that is not known."""

    def __init__(self, gap: Gap) -> None:
        self.gap = gap


class Sealed:
    """Refuses to be tested or compared, so that code cannot mistake an unread value for a false or empty one."""

    __slots__ = ()

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} may be unread: open it with read()")

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse

    def __eq__(self, other: object) -> NoReturn:
        self._refuse()

    __hash__ = object.__hash__


class Fact(Sealed, Generic[T_co]):
    """Holds a value with its origin, or else the reason that it is unread. Open it with `read`."""

    __slots__ = ("_gap", "_value", "name", "origin", "resource")

    def __init__(self, name: str, value: T_co, origin: Origin, resource: str) -> None:
        self.name = name
        self.origin = origin
        self.resource = resource
        self._value = value
        self._gap: Gap | None = None

    @staticmethod
    def unread(gap: Gap) -> Fact[Any]:
        fact = Fact("", None, "", "")
        fact._gap = gap
        return fact


UNREAD = Fact.unread(NOT_ASKED)


def gap_of(fact: Fact[object]) -> Gap | None:
    """Returns why a fact is unread, or None if it has a value."""
    return fact._gap


class Many(Sealed, Generic[T_co]):
    """Holds a listing, such as a region's queues, that may be incomplete. `gap` then says why.

    An incomplete listing can prove that something exists, never that it does not.
    """

    __slots__ = ("_items", "gap")

    def __init__(self, items: Iterable[T_co] = (), gap: Gap | None = None) -> None:
        self._items = tuple(items)
        self.gap = gap

    def __add__(self, other: Many[U]) -> Many[T_co | U]:
        return Many(self._items + other._items, self.gap or other.gap)

    def doubting(self, *others: Many[object]) -> Many[T_co]:
        """Returns the same items, incomplete if any of the listings that they were drawn from is."""
        return Many(self._items, self.gap or next((other.gap for other in others if other.gap), None))

    def known(self) -> tuple[T_co, ...]:
        """Returns the items that are known to exist. There may be more, so do not rule anything out with it."""
        return self._items

    def where(self, wanted: Callable[[T_co], object]) -> Many[T_co]:
        """Keeps the items that are known to be wanted. One that cannot be judged leaves a gap."""
        return self.expand(lambda item: [item] if wanted(item) else [])

    def unless(self, unwanted: Callable[[T_co], object]) -> Many[T_co]:
        """Drops only the items known to be unwanted, so that a check of a doubtful one counts as unknown."""
        return Many((item for item in self._items if not attempt(unwanted, item).value), self.gap)

    def expand(self, parts: Callable[[T_co], Iterable[U]]) -> Many[U]:
        """Lists every item's parts. An item whose parts are unknown leaves a gap."""
        all_parts: list[U] = []
        gap = self.gap
        token = _evidence.set(None)
        try:
            for item in self._items:
                try:
                    all_parts.extend(parts(item))
                except Unknown as unknown:
                    gap = gap or unknown.gap
        finally:
            _evidence.reset(token)
        return Many(all_parts, gap)

    def first(self, wanted: Callable[[T_co], object] = lambda _: True) -> T_co | None:
        """Returns a wanted item, or None if there is known to be none. Otherwise it ends the check."""
        gap = self.gap
        for item in self._items:
            outcome = attempt(wanted, item)
            if outcome.value:
                outcome.open()
                return item
            gap = gap or outcome.gap
        if gap:
            raise Unknown(gap)
        return None

    def tally(self, amount: Callable[[T_co], int]) -> Tally[T_co]:
        """Adds up an amount over the items. One whose amount is unknown leaves a gap."""
        parts = []
        gap = self.gap
        for item in self._items:
            outcome = attempt(amount, item)
            if outcome.value:
                parts.append((item, outcome.open()))
            gap = gap or outcome.gap
        return Tally(parts, gap)


class Tally(Generic[T_co]):
    """Holds a sum over what is known. With a gap it is a lower bound: it can prove "at least", never "less"."""

    def __init__(self, parts: list[tuple[T_co, int]], gap: Gap | None) -> None:
        self.parts = parts
        self.total = sum(amount for _, amount in parts)
        self.gap = gap

    def reaches(self, threshold: int) -> bool:
        if self.total < threshold and self.gap:
            raise Unknown(self.gap)
        return self.total >= threshold


class Outcome(Struct, Generic[T]):
    """Holds what came of some reasoning over facts: its value and evidence, or the gap that ended it."""

    value: T | None
    gap: Gap | None
    evidence: list[Fact[object]]

    def open(self) -> T:
        """Continues the current check as if it had done that reasoning itself."""
        if self.gap:
            raise Unknown(self.gap)
        if (evidence := _evidence.get()) is not None:
            evidence.extend(self.evidence[: 4 * EVIDENCE_LIMIT])
        return cast(T, self.value)


def attempt(reasoning: Callable[..., T], *arguments: object) -> Outcome[T]:
    """Calls a function that reads facts. An unread one ends only that call, and not the current check."""
    evidence: list[Fact[object]] = []
    token = _evidence.set(evidence)
    try:
        return Outcome(reasoning(*arguments), None, evidence)
    except Unknown as unknown:
        return Outcome(None, unknown.gap, [])
    finally:
        _evidence.reset(token)


@overload
def read(sealed: Fact[T]) -> T: ...
@overload
def read(sealed: Many[T]) -> tuple[T, ...]: ...
def read(sealed: Fact[T] | Many[T]) -> T | tuple[T, ...]:
    """Opens a fact and records it as evidence, or opens a whole listing. Ends the check if it is unread."""
    if isinstance(sealed, Many):
        if sealed.gap:
            raise Unknown(sealed.gap)
        return sealed._items
    if sealed._gap:
        raise Unknown(sealed._gap)
    if (evidence := _evidence.get()) is not None:
        evidence.append(sealed)
    return sealed._value


def optional_text(wording: Callable[[], str], otherwise: str = "") -> str:
    """Returns text that needs more facts than the verdict does, or `otherwise` if one of them is unread."""
    outcome = attempt(wording)
    return otherwise if outcome.gap else outcome.open()


def unseal(fact: Fact[T], otherwise: U) -> T | U:
    """Returns a fact's value, or `otherwise` if it is unread. This is for display and storage, never for a rule."""
    return otherwise if fact._gap else fact._value
