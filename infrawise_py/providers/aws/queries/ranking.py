"""Puts the causes of some trouble in order, the likeliest first."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.queries.changes import COUNTS_AS_BEFORE
from infrawise_py.providers.aws.queries.past import Past
from infrawise_py.report.diagnosis import Cause

_PAUSES = ("function-disabled", "mapping-disabled")
_REASONS_TO_PAUSE = ("out-of-memory", "duration-near-timeout", "failing-handler", "redelivery")
REFUSING = ("undeliverable-target", "sender-not-permitted", "fifo-needs-deduplication")
# Among causes that the metrics bear out, a mechanism ranks above its symptoms, whatever their severity.
MECHANISM_FIRST = (
    # Nothing can get through.
    *(*_PAUSES, *REFUSING, "filter-drops-all"),
    # Something makes runs fail, or keeps them from starting.
    *("out-of-memory", "duration-near-timeout", "sqs-overpull", "cap-exceeds-reservation", "pool-starvation"),
    "stream-retry-forever",
    # Runs fail, repeat or wait.
    *("failing-handler", "visibility-timeout", "api-timeout", "throttled", "competing-consumers"),
    # What comes of that.
    *("events-lost", "delivery-failing", "redelivery", "consumer-saturated", "queue-not-consumed"),
    *("mapping-unhealthy", "queue-backlog", "consumer-lag", "producer-stopped"),
)
# A rule passes on today's settings. If one of these was changed in the window, that does not speak for all of it.
RESTS_ON = {
    "function-disabled": ("ReservedConcurrentExecutions",),
    "mapping-disabled": ("Enabled",),
    "sqs-overpull": ("ReservedConcurrentExecutions", "MaximumConcurrency"),
    "cap-exceeds-reservation": ("ReservedConcurrentExecutions", "MaximumConcurrency"),
    "visibility-timeout": ("VisibilityTimeout",),
    "duration-near-timeout": ("Timeout",),
    "filter-drops-all": ("FilterCriteria",),
    "sender-not-permitted": ("Policy",),
}


class Ranking(NamedTuple):
    causes: list[Cause]
    was_paused: bool  # The consumer was switched off while it was failing.


def ranked(causes: Sequence[Cause], past: Past) -> Ranking:
    settings = {change.setting for change in past.changes}
    changed = {rule for rule, rests_on in RESTS_ON.items() if not settings.isdisjoint(rests_on)}
    in_order = sorted(causes, key=partial(_rank, changed=changed))
    reason = _reason_for_a_pause(in_order, past)
    if reason is None:
        return Ranking(in_order, was_paused=False)
    # Switching it on again would only bring the failures back, so those are the cause.
    return Ranking([reason, *(found for found in in_order if found is not reason)], was_paused=True)


def _reason_for_a_pause(in_order: Sequence[Cause], past: Past) -> Cause | None:
    """Returns the failures that began in the window, and went on until the first cause switched the consumer off."""
    if not in_order or in_order[0].observed is None or in_order[0].rule not in _PAUSES:
        return None
    paused_at = in_order[0].observed.since
    for found in in_order:
        trouble = found.observed
        if trouble is None or found.rule not in _REASONS_TO_PAUSE or trouble.since < past.since:
            continue
        lasted_until_then = trouble.until is None or trouble.until >= paused_at
        if lasted_until_then and trouble.since + COUNTS_AS_BEFORE < paused_at:
            return found
    return None


def _rank(found: Cause, changed: Collection[str]) -> tuple[bool, bool, int]:
    """Puts first what is measured and still goes on. Of the possible, what rests on a changed setting leads."""
    if found.observed is None:
        return not found.measured, found.rule not in changed, -_weight(found)
    place = MECHANISM_FIRST.index(found.rule) if found.rule in MECHANISM_FIRST else len(MECHANISM_FIRST)
    return False, found.observed.until is not None, place


def _weight(found: Cause) -> int:
    """A low is only advice, and almost any consumer could fill the pool. Both rank below any other possible cause."""
    if found.severity is Severity.LOW:
        return -2
    return -1 if found.rule == "pool-starvation" else found.severity.rank
