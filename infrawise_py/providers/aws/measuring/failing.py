"""Finds when a function's runs failed: until now, earlier in the day, on and off, or every time that it ran."""

from itertools import pairwise
from statistics import median
from typing import NamedTuple

from msgspec.structs import asdict

from infrawise_py.model.facts import Unknown
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.measuring.catalog import ERRORS, INVOCATIONS
from infrawise_py.providers.aws.measuring.meter import Meter
from infrawise_py.providers.aws.measuring.onsets import CALM, stretches
from infrawise_py.providers.aws.measuring.series import HOUR, STEP, Series
from infrawise_py.providers.aws.measuring.shares import Share, Spell
from infrawise_py.providers.aws.reasoning.measured import NOTHING_TO_MEASURE
from infrawise_py.providers.aws.reasoning.observed import FEWEST_FAILURES
from infrawise_py.providers.aws.resources import Function
from infrawise_py.providers.aws.symptoms import Failures

_FAILING = Share(fraction=0.1, fewest=10)
_MOSTLY_FAILING = Share(fraction=0.5, fewest=3)
_OUTAGE = Share(fraction=0.25, fewest=FEWEST_FAILURES)
_TIMES_THE_USUAL, _LEAST_SHARE = 4, 0.02
_LONGER_THAN_A_BLIP = 3 * STEP
_A_PATTERN = 3  # This many bouts, or failed runs of a job, are no chance.
_LONGEST_LULL = 2 * HOUR  # Bouts that are further apart are separate troubles.


class _Trouble(NamedTuple):
    """Holds a spell of failures, with the series in which it was found."""

    spell: Spell
    failed: Series
    runs: Series
    bouts: int = 1
    is_every_run: bool = False


def failures(meter: Meter, inventory: AwsInventory, function: Function) -> Failures | None:
    probes = ERRORS.of(function.arn), INVOCATIONS.of(function.arn)
    if not meter.total(probes[1]):
        raise Unknown(NOTHING_TO_MEASURE)
    failed, runs = meter.outline(*probes)
    # A nightly job that always fails has too few errors in one day, and enough in a week.
    always_fails = failed.total >= runs.total
    if not (always_fails or meter.window.is_on_call or _is_worth_a_closer_look(failed, runs)):
        return None
    failed, runs = meter.recent(*probes)
    trouble = _in_the_window(meter, failed, runs)
    if always_fails or (trouble and trouble.spell.began_earlier):
        failed, runs = meter.history(*probes)
        longer = _FAILING.spell(failed.counts, runs)
        if longer is not None and (trouble is None or runs.edges[longer.start] <= _onset(trouble)):
            trouble = _Trouble(longer, failed, runs)
    if trouble is None or trouble.spell.bad < FEWEST_FAILURES:
        is_polled = bool(inventory.mappings_of(function).known())
        trouble = _every_run(failed, runs, is_polled=is_polled) or trouble
    return None if trouble is None else _described(trouble)


def _onset(trouble: _Trouble) -> int:
    return trouble.runs.edges[trouble.spell.start]


def _described(trouble: _Trouble) -> Failures:
    spell, failed, runs = trouble.spell, trouble.failed, trouble.runs
    lately = HOUR
    if spell.end is None and _LONGER_THAN_A_BLIP <= spell.seconds(runs) < HOUR:
        lately = spell.seconds(runs)  # The good runs before the onset say nothing of how bad it is now.
    return Failures(
        **asdict(spell.symptom(failed, runs)),
        last_hour_errors=failed.last(lately).total,
        last_hour_runs=runs.last(lately).total,
        bouts=trouble.bouts,
        is_every_run=trouble.is_every_run,
    )


def _is_worth_a_closer_look(failed: Series, runs: Series) -> bool:
    """Tells from hourly points whether fine ones, which are billed again, could show trouble."""
    pairs = zip(failed.counts, runs.counts, strict=True)
    in_bad_hours = sum(errors for errors, total in pairs if errors >= _FAILING.fraction * total)
    had_an_outage = in_bad_hours >= _FAILING.fewest and failed.total >= _OUTAGE.fewest
    # The first of a job's failed runs may share its hour with a good one.
    keeps_failing = sum(failed.counts[_after_the_last_success(failed, runs) :]) >= _A_PATTERN - 1
    return had_an_outage or keeps_failing or _FAILING.may_be_reached(failed.counts, runs)


def _in_the_window(meter: Meter, failed: Series, runs: Series) -> _Trouble | None:
    spell = _FAILING.spell(failed.counts, runs)
    if spell is None and meter.window.is_on_call:
        # Someone on call already knows that something is wrong, so a few failures count, and so does a blip.
        spell = _MOSTLY_FAILING.spell(failed.counts, runs) or _FAILING.burst(failed.counts, runs)
        spell = spell or _above_the_usual(meter, failed, runs)
    elif spell is None or (spell.bad < FEWEST_FAILURES and 2 * failed.last(HOUR).total < runs.last(HOUR).total):
        outage = _OUTAGE.burst(failed.counts, runs)
        if outage is not None and outage.seconds(runs) >= _LONGER_THAN_A_BLIP:
            spell = outage
    if flapping := _flapping(spell, failed, runs):
        return flapping
    return None if spell is None else _Trouble(spell, failed, runs)


def _above_the_usual(meter: Meter, failed: Series, runs: Series) -> Spell | None:
    """Finds a small share of failures that is far above the function's own, as a canary or one bad source gives."""
    if failed.total < FEWEST_FAILURES:
        return None
    all_failed, all_runs = meter.history(failed.probe, runs.probe)
    shares = [errors / total for errors, total in zip(all_failed.counts, all_runs.counts, strict=True) if total]
    share = max(_TIMES_THE_USUAL * median(shares or [0]), _LEAST_SHARE)
    return Share(share, FEWEST_FAILURES).spell(failed.counts, runs)


def _flapping(spell: Spell | None, failed: Series, runs: Series) -> _Trouble | None:
    """Joins bouts of failures into one trouble, where `spell` has only some of them or takes a lull for the end."""
    bouts = _latest_bouts(failed, runs)
    if len(bouts) < _A_PATTERN:
        return None
    start, last = bouts[0].start, bouts[-1].stop
    longest_lull = max(runs.edges[later.start] - runs.edges[earlier.stop] for earlier, later in pairwise(bouts))
    end = last if runs.end - runs.edges[last] >= max(CALM, 2 * longest_lull) else None
    if spell is not None:
        is_separate = runs.edges[spell.start] - runs.edges[last] > _LONGEST_LULL
        has_them_all = spell.start <= start and (spell.end is None or (end is not None and spell.end >= end))
        if is_separate or has_them_all:
            return None
        if spell.end is None:
            end = None
    joined = Spell.between(start, end, failed.counts, runs, began_earlier=start == 0)
    return _Trouble(joined, failed, runs, bouts=len(bouts)) if joined.bad >= _FAILING.fewest else None


def _latest_bouts(failed: Series, runs: Series) -> list[range]:
    """Returns the last stretches in which runs clearly failed, with good runs and no long lull between them."""
    excess = [errors - _OUTAGE.fraction * total for errors, total in zip(failed.counts, runs.counts, strict=True)]
    bouts: list[range] = []
    for stretch in stretches([amount >= 0 for amount in excess]):  # A period with no run ends no bout.
        failing = [position for position in stretch if failed.counts[position]]
        if sum(excess[position] for position in failing) < _A_PATTERN:
            continue
        if bouts and runs.edges[failing[0]] - runs.edges[bouts[-1].stop] > _LONGEST_LULL:
            bouts = []
        bouts.append(range(failing[0], failing[-1] + 1))
    return bouts


def _after_the_last_success(failed: Series, runs: Series) -> int:
    pairs = enumerate(zip(failed.counts, runs.counts, strict=True))
    return max((position + 1 for position, (errors, total) in pairs if errors < total), default=0)


def _every_run(failed: Series, runs: Series, *, is_polled: bool) -> _Trouble | None:
    """Finds a function that runs too seldom for a share to tell, and has failed every time for an hour or more."""
    first = _after_the_last_success(failed, runs)
    occasions = stretches([position >= first and count > 0 for position, count in enumerate(failed.counts)])
    if not occasions or runs.edges[occasions[-1].stop] - runs.edges[occasions[0].start] < HOUR:
        return None
    spell = Spell.between(occasions[0].start, None, failed.counts, runs, began_earlier=first == 0)
    # A few failed runs behind a mapping may all be the retries of one bad message.
    is_a_pattern = spell.bad >= _FAILING.fewest or (len(occasions) >= _A_PATTERN and not is_polled)
    return _Trouble(spell, failed, runs, is_every_run=True) if is_a_pattern else None
