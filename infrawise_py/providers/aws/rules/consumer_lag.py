"""A stream consumer has fallen behind by more than half of the stream's retention, or has stopped.

Records that age out before the function reads them are lost, with no error anywhere.

Severity: high if records have expired, or the lag is past half of the retention and not falling. High too if a Kinesis
stream has taken records for an hour, and its enabled mapping has not run the function. Medium if the lag grew past
half, and is being caught up with, or if it is past an hour and growing with no other finding to say why. Needs
--metrics. Quiet for a lag that has only fallen, as when a stream is replayed.

Lambda reports one iterator age per function, so a function on several streams is held to the longest retention among
them.

Look for a failing batch first. Then raise the parallelization factor or the batch size, or add shards.

https://docs.aws.amazon.com/lambda/latest/dg/monitoring-metrics-types.html
"""

from infrawise_py.base.words import count, seconds, some, span
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.symptoms import moment_in_words, when
from infrawise_py.model.verdicts import Dormant, Severity, Worse, share
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import (
    has_only_totals,
    measurement,
    period,
    proves_nothing,
    seen,
    was_idle,
)
from infrawise_py.providers.aws.resources import Function, Mapping
from infrawise_py.providers.aws.rules import consumer_saturated
from infrawise_py.providers.aws.rules._shared import (
    is_reported_by,
    may_be_unable_to_invoke,
    related_arns,
    rule,
    source_names,
)
from infrawise_py.providers.aws.symptoms import Overdue, Silence

_LONG_LAG = 3600


def _subjects(inventory: AwsInventory) -> Many[Function]:
    return inventory.polled_functions.unless(lambda function: not inventory.stream_mappings(function).first())


@rule("consumer-lag", _subjects, needs=Needs.METRICS, worse=Worse("the lag", share, times=1.3), passes_the_rest=True)
def check(inventory: AwsInventory, function: Function) -> Verdict | Dormant | None:
    if was_idle(function.iterator_age):
        return Dormant.MOOT
    mappings = read(inventory.stream_mappings(function))
    peak, retention = round(read(function.iterator_age)), inventory.longest_retention(function)
    if has_only_totals(inventory):
        return _behind(inventory, function, peak, None) if 2 * peak > retention else None

    lagging = None if proves_nothing(function.lagging) else measurement(function.lagging)
    if lagging is not None and lagging.is_grave:
        return _behind(inventory, function, lagging.count, lagging)
    quiet = Dormant.MOOT if proves_nothing(function.lagging) else None
    for mapping in mappings:
        if (silence := _silence(inventory, mapping)) is None:
            continue
        if silence.is_unusual and silence.was_working and not may_be_unable_to_invoke(inventory, mapping):
            return _stopped(inventory, mapping, silence)
        quiet = Dormant.MOOT
    if lagging is not None:
        return _behind(inventory, function, lagging.count, lagging)
    return next(filter(None, (_falling_behind(inventory, mapping) for mapping in mappings)), quiet)


def _falling_behind(inventory: AwsInventory, mapping: Mapping) -> Verdict | None:
    """Reports a lag that keeps growing, where neither a limit nor failures explain it. One hot shard does that."""
    backlog, function = seen(mapping.backlog), inventory.function(mapping.function)
    if (
        backlog is None
        or backlog.count < _LONG_LAG
        or backlog.is_stuck
        or consumer_saturated.is_mostly_failing(function)
    ):
        return None
    if is_reported_by(consumer_saturated.check, inventory, mapping):
        return None
    retention = read(inventory.stream(mapping.source).retention)
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{function.name} has been falling behind {inventory.name(mapping.source)} {when(backlog)}, and is "
        f"{span(backlog.count)} behind. Records are deleted at {seconds(retention)}.",
        values=f"lag {backlog.count} s, retention {retention} s",
        related=related_arns(mapping),
        symptom=backlog,
        fix=Fix("Look for a hot shard. Then raise the parallelization factor or the batch size."),
    )


def _silence(inventory: AwsInventory, mapping: Mapping) -> Silence | None:
    """Returns the silence of a mapping that should pass every record on. A filter's is left to filter-drops-all."""
    if not mapping.is_active() or read(mapping.filter_digest) is not None or inventory.is_elsewhere(mapping.source):
        return None
    return None if was_idle(mapping.silence) else measurement(mapping.silence)


def _behind(inventory: AwsInventory, function: Function, age: int, lagging: Overdue | None) -> Verdict:
    mappings, retention = read(inventory.stream_mappings(function)), inventory.longest_retention(function)
    message = (
        f"{function.name} fell {seconds(age)} behind {some(source_names(inventory, mappings))} in "
        f"{period(inventory)}, and records are deleted at {seconds(retention)}."
    )
    if lagging is not None:
        message += f" It was past half of that {when(lagging)}."
        if lagging.expired_at is not None:
            message += f" Records were expiring unread by {moment_in_words(lagging.expired_at)}, and those are lost."
        if lagging.is_falling:
            message += " It is catching up."
    return Verdict(
        severity=Severity.HIGH if lagging is None or lagging.is_grave else Severity.MEDIUM,
        message=message,
        values=f"lag {age} s, retention {retention} s",
        related=related_arns(*mappings),
        symptom=lagging,
        fix=Fix("Look for a failing batch. Then raise the parallelization factor or the batch size, or add shards."),
    )


def _stopped(inventory: AwsInventory, mapping: Mapping, silence: Silence) -> Verdict:
    name, source = inventory.name(mapping.function), inventory.name(mapping.source)
    return Verdict(
        severity=Severity.HIGH,
        message=f"{source} has taken {count(silence.count, 'record')} {when(silence)}, and its enabled mapping has not "
        f"run {name} for any of them. Each is deleted at {seconds(read(inventory.stream(mapping.source).retention))}.",
        values="stopped",
        related=related_arns(mapping),
        symptom=silence,
        fix=Fix(f"Check that the role of {name} may read the stream and use its key, and that the function is active."),
    )
