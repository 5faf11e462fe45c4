"""Joins a finding from settings to the measurements: how much passes through it, and whether its harm is happening.

`_HARMS` has a row for each rule whose harm a metric can show. A row takes the finding's subject.
"""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from infrawise_py.base.words import count, some, span
from infrawise_py.checking.engine import Found
from infrawise_py.model.facts import attempt, read, unseal
from infrawise_py.model.symptoms import Observed, Symptom, observed, when
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import draws_on_the_pool
from infrawise_py.providers.aws.reasoning.measured import seen
from infrawise_py.providers.aws.resources import Function, Mapping, PushTrigger, Queue
from infrawise_py.providers.aws.symptoms import Failures, Refusals, Throttling

FEWEST_FAILURES = 20  # With fewer than these, a share of a tenth can be chance.
FEWEST_THROTTLES = 10
FULL_POOL = 0.9  # A metric is sampled, so a pool that is this full has run out at moments.


def traffic(inventory: AwsInventory, found: Found) -> int | None:
    """Returns the messages or invocations of the first of a finding's resources that was measured."""
    if found.resource == inventory.arn:
        return None
    for arn in found.concerns:
        resource = inventory.resources.get(arn)
        if isinstance(resource, Function | Queue):
            amount = unseal(resource.invocations if isinstance(resource, Function) else resource.messages_sent, None)
            if amount is not None:
                return amount
    return None


def harm_seen(inventory: AwsInventory, found: Found) -> Observed | None:
    look = _HARMS.get(found.rule)
    if look is None:
        return None
    return attempt(look, inventory, inventory.resources.get(found.subject, inventory)).value


def failing(function: Function) -> Failures | None:
    """Returns the function's failures, if they are more than the errors that any function has."""
    failures = seen(function.failures)
    return failures if failures is not None and failures.count >= FEWEST_FAILURES else None


def _throttling(function: Function) -> Throttling | None:
    throttling = seen(function.throttling)
    return throttling if throttling is not None and throttling.count >= FEWEST_THROTTLES else None


def dead_letters(inventory: AwsInventory, function: Function) -> list[tuple[str, Symptom]]:
    """Names each DLQ that has grown since the function's trouble began, with its growth."""
    grown = []
    for mapping in inventory.mappings_of(function).known():
        if (growth := seen(mapping.dead_lettered)) is not None:
            grown.append((inventory.name(unseal(inventory.queue(mapping.source).dead_letter_target, "") or ""), growth))
    return grown


def _throttled(inventory: AwsInventory, function: Function, *, fewest: int = FEWEST_THROTTLES) -> Observed | None:
    throttling = seen(function.throttling)
    if throttling is None or throttling.count < fewest:
        return None
    message = f"{function.name} was throttled {count(throttling.count, 'time')} {when(throttling)}"
    series = throttling.series
    for name, growth in dead_letters(inventory, function):
        if growth.since < throttling.since:  # Failed runs began to fill it.
            continue
        message += f", and {count(growth.count, 'message')} went to {name}"
        series += growth.series
    if series != throttling.series and attempt(read, function.errors).value == 0:
        message += ", though no run failed"
    return observed(throttling, f"{message}.", series)


def _overpull(inventory: AwsInventory, mapping: Mapping) -> Observed | None:
    # With few receives to spare, one throttle can dead-letter a message.
    fewest = (
        1 if seen(mapping.dead_lettered) and not failing(inventory.function(mapping.function)) else FEWEST_THROTTLES
    )
    return _throttled(inventory, inventory.function(mapping.function), fewest=fewest)


def _cannot_run(inventory: AwsInventory, function: Function) -> Observed | None:
    throttled, dropped = _throttled(inventory, function, fewest=1), _dropped(inventory, function)
    if throttled is None or dropped is None:
        return throttled or dropped or _left_waiting(inventory, function)
    return replace(throttled, message=f"{throttled.message} {dropped.message}")


def _left_waiting(inventory: AwsInventory, function: Function) -> Observed | None:
    piles = (_piling_up(inventory, mapping) for mapping in inventory.mappings_of(function).known())
    return next(filter(None, piles), None)


def starved_by_the_pool(inventory: AwsInventory, function: Function) -> Throttling | None:
    """Returns the throttles of a function without a reservation, if the pool was full when they happened."""

    def judge() -> Throttling | None:
        throttling = _throttling(function)
        if throttling is None or (throttling.pool_peak or 0) < FULL_POOL * read(inventory.unreserved_pool):
            return None
        return throttling if draws_on_the_pool(function) else None

    return attempt(judge).value


def _pool_ran_out(inventory: AwsInventory, _: AwsInventory) -> Observed | None:
    starved = {}
    for function in inventory.functions.known():
        if (throttling := starved_by_the_pool(inventory, function)) is not None:
            starved[function.name] = throttling
    if not starved:
        return None
    first = min(starved.values(), key=lambda throttling: throttling.since)
    is_over = all(throttling.until for throttling in starved.values())
    until = max(throttling.until or first.since for throttling in starved.values()) if is_over else None
    whole = replace(first, count=sum(throttling.count for throttling in starved.values()), until=until)
    return observed(whole, f"The pool was full, and throttled {some(list(starved))} {whole.count} times {when(whole)}.")


def _piling_up(inventory: AwsInventory, mapping: Mapping) -> Observed | None:
    source = inventory.name(mapping.source)
    silence = seen(inventory.queue(mapping.source).silence if mapping.kind == "sqs" else mapping.silence)
    if silence is None:
        return None
    waiting = f"holds {count(silence.count, 'message')}"
    if mapping.kind != "sqs":
        waiting = f"has taken {count(silence.count, 'record')}"
    return observed(silence, f"Nothing has been read from {source} {when(silence)}, and it {waiting}.")


def fate_of(refusals: Refusals) -> str:
    """Says in a sentence what became of the failed deliveries."""
    if not refusals.lost:
        return f"A dead-letter queue took {'it' if refusals.count == 1 else 'them'}."
    if refusals.count == 1:
        return "It was lost, since no dead-letter queue took it."
    if refusals.lost >= refusals.count:
        return "They were lost, since no dead-letter queue took them."
    verb = "was" if refusals.lost == 1 else "were"
    return f"{refusals.lost} of them {verb} lost, and a dead-letter queue took the rest."


def _refused(inventory: AwsInventory, trigger: Function | PushTrigger) -> Observed | None:
    if isinstance(trigger, Function):
        return None
    refusals = seen(trigger.refusals)
    if refusals is None:
        return None
    message = (
        f"{refusals.count} of {count(refusals.out_of or 0, 'delivery', 'deliveries')} by "
        f"{inventory.name(trigger.source)} failed {when(refusals)}. {fate_of(refusals)}"
    )
    return observed(refusals, message)


def _refused_with_no_dlq(inventory: AwsInventory, trigger: PushTrigger) -> Observed | None:
    """A sender's failures may all be those of another target, so only a single target is known to have them."""
    is_alone = len(read(inventory.triggers_from(trigger.source))) == 1
    return _refused(inventory, trigger) if is_alone else None


def _not_dead_lettered(inventory: AwsInventory, owner: Function | Mapping | PushTrigger | Queue) -> Observed | None:
    if isinstance(owner, PushTrigger):
        return _refused_with_no_dlq(inventory, owner)
    if isinstance(owner, Queue):
        return None
    function = inventory.function(owner.function) if isinstance(owner, Mapping) else owner
    lost = seen(function.destination_failures) or seen(function.dead_letter_errors)
    if lost is None:
        return None
    return observed(lost, f"Lambda could not hand on {count(lost.count, 'failure')} {when(lost)}.")


def _stalled(inventory: AwsInventory, mapping: Mapping) -> Observed | None:
    backlog = seen(mapping.backlog)
    if backlog is None or not backlog.is_stuck:
        return None
    failures = seen(inventory.function(mapping.function).failures)
    if failures is not None and unseal(inventory.stream(mapping.source).shards, 1) > 1:
        errors, runs = (sum(value or 0 for value in chart.values[-3:]) for chart in failures.series)
        if errors >= runs:  # Every shard stands still, so it is no one bad record.
            return None
    name = inventory.name(mapping.function)
    return observed(
        backlog,
        f"A shard has stood still {when(backlog)} while {name} kept failing, and is {span(backlog.count)} behind.",
    )


def _duplicated(inventory: AwsInventory, mapping: Mapping) -> Observed | None:
    duplicates = seen(mapping.duplicates)
    if duplicates is None:
        return None
    message = (
        f"Runs outlasted the visibility timeout {when(duplicates)}, and {duplicates.count} of "
        f"{count(duplicates.out_of or 0, 'receive')} from {inventory.name(mapping.source)} were repeats."
    )
    return observed(duplicates, message)


def _dropped(_: AwsInventory, function: Function) -> Observed | None:
    dropped = seen(function.dropped)
    if dropped is None:
        return None
    return observed(dropped, f"Lambda dropped {count(dropped.count, 'event')} {when(dropped)}.")


def _dropped_for_good(inventory: AwsInventory, function: Function) -> Observed | None:
    has_some_destination = any(config.on_failure for config in read(function.invoke_configs))
    return None if has_some_destination else _dropped(inventory, function)


def _discarded(_: AwsInventory, mapping: Mapping) -> Observed | None:
    discarded = seen(mapping.discarded)
    if discarded is None:
        return None
    return observed(discarded, f"It discarded {count(discarded.count, 'record')} {when(discarded)}.")


def _failed_runs(function: Function, consequence: str) -> Observed | None:
    failures = failing(function)
    if failures is None:
        return None
    return observed(failures, f"{failures.count} runs of {function.name} failed {when(failures)}, {consequence}.")


def _batches_repeated(inventory: AwsInventory, mapping: Mapping) -> Observed | None:
    function = inventory.function(mapping.function)
    if not inventory.is_only_trigger(mapping):
        return None
    return _failed_runs(function, "and each one's whole batch was returned")


def _retried_in_vain(inventory: AwsInventory, queue: Queue) -> Observed | None:
    for mapping in inventory.mappings_on(queue).known():
        function = inventory.function(mapping.function)
        if mapping.is_active() and inventory.is_only_trigger(mapping) and failing(function):
            return _failed_runs(function, "and their messages went back to the queue")
    return None


_HARMS: dict[str, Callable[[AwsInventory, Any], Observed | None]] = {
    "sqs-overpull": _overpull,
    "cap-exceeds-reservation": _throttled,
    "function-disabled": _cannot_run,
    "pool-starvation": _pool_ran_out,
    "mapping-disabled": _piling_up,
    "mapping-unhealthy": _piling_up,
    "sender-not-permitted": _refused,
    "undeliverable-target": _refused,
    "dlq-missing-target": _not_dead_lettered,
    "fifo-needs-deduplication": _refused,
    "target-no-dlq": _refused_with_no_dlq,
    "stream-retry-forever": _stalled,
    "visibility-timeout": _duplicated,
    "async-no-destination": _dropped_for_good,
    "stream-no-destination": _discarded,
    "partial-batch": _batches_repeated,
    "missing-dlq": _retried_in_vain,
}
