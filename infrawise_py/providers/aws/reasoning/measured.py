"""Opens measurements, for the rules that rest on them and for those that only mention them."""

from typing import TypeVar

from infrawise_py.base.words import span
from infrawise_py.model.facts import NOT_ASKED, Fact, Gap, Many, Unknown, attempt, gap_of, read
from infrawise_py.model.symptoms import Symptom
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.resources import Function

T = TypeVar("T")
S = TypeVar("S", bound=Symptom)
NOT_MEASURED = Gap("a function with no trigger is measured only with --all-functions", by_design=True)
NOTHING_TO_MEASURE = Gap("it was idle, so there was nothing to measure")
INCONCLUSIVE = Gap("the measurements show no trouble, and nor do they show that all is well")
_NOT_IN_THE_REPORT = Gap("it was not measured", by_design=True)


def measurement(fact: Fact[T], if_not_asked: Gap = _NOT_IN_THE_REPORT) -> T:
    """Does what `read` does, but passes over what was left out on purpose, since each metric is billed."""
    if gap_of(fact) == NOT_ASKED:
        raise Unknown(if_not_asked)
    return read(fact)


def was_idle(fact: Fact[object]) -> bool:
    """Tells whether a measurement is missing because nothing ran. Its check is then moot, and has not passed."""
    return gap_of(fact) == NOTHING_TO_MEASURE


def proves_nothing(fact: Fact[object]) -> bool:
    """Tells whether a measurement found neither trouble nor the good runs that would show an earlier one is over."""
    return gap_of(fact) in (NOTHING_TO_MEASURE, INCONCLUSIVE)


def has_only_totals(inventory: AwsInventory) -> bool:
    """Tells whether it comes from a release that read no series. Such a recording is judged as that release did."""
    return inventory.recent_minutes is None


def seen(fact: Fact[S | None]) -> S | None:
    """Returns a symptom, or None if there is none or it is unread. That can add to a finding, and never clear one."""
    return attempt(read, fact).value


def going_on(fact: Fact[S | None]) -> S | None:
    symptom = seen(fact)
    return symptom if symptom is not None and symptom.until is None else None


def triggered_functions(inventory: AwsInventory) -> Many[Function]:
    """Returns the functions that may have a trigger, and any other that was measured."""

    def is_left_out(function: Function) -> bool:
        is_triggered = (inventory.mappings_of(function) + inventory.triggers_of(function)).known()
        return not is_triggered and gap_of(function.invocations) == NOT_ASKED

    return inventory.functions.unless(is_left_out).doubting(inventory.mappings)


def every_day(inventory: AwsInventory) -> str:
    """Words all the days that were asked for, such as "the last 7 days"."""
    return _the_last((inventory.measured_days or 0) * limits.DAY)


def period(inventory: AwsInventory) -> str:
    """Words the recent window, such as "the last day"."""
    return _the_last(60 * inventory.recent_minutes) if inventory.recent_minutes else every_day(inventory)


def _the_last(seconds: int) -> str:
    return f"the last {span(seconds).removeprefix('1 ')}"
