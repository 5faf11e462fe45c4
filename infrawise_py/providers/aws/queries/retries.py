"""Works out, for a consumer's contract, how often a failing message comes again and where it ends up."""

from collections.abc import Callable

from msgspec import UNSET

from infrawise_py.model.facts import read
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries.terms import Retries, Term, known, term
from infrawise_py.providers.aws.reasoning.dead_letters import failure_target
from infrawise_py.providers.aws.resources import Function, InvokeConfig, Mapping, PushTrigger, Queue, Task
from infrawise_py.providers.aws.triggers import STREAM_KINDS

DEFAULT_ASYNC_EVENT_AGE = 21_600
KAFKA_RETRIES_WITH_A_DESTINATION = 10
_UNLIMITED = "unlimited"


def retries_of(inventory: AwsInventory, function: Function, trigger: Mapping | PushTrigger) -> Term[Retries]:
    """Returns the trigger's retry terms. They are unset where the caller retries, or the source is not modelled."""
    if isinstance(trigger, Mapping):
        if trigger.kind == "sqs":
            return _of_a_queue(inventory, inventory.queue(trigger.source), trigger.reports_item_failures)
        if trigger.kind in (*STREAM_KINDS, "kafka"):
            return _of_a_stream(inventory, trigger)
        return UNSET
    if known(trigger.asynchronous) is True:
        return _of_asynchronous_invocation(inventory, function, trigger)
    if isinstance(trigger, Task):
        return Retries(
            ordering="as the state machine runs its tasks",
            max_deliveries=term(lambda: 1 + max(read(trigger.failure_retries), read(trigger.timeout_retries))),
            after_last_failure="the task fails, and with it the execution, unless a Catch takes the error",
        )
    if trigger.kind == "pipe" and inventory.is_queue(trigger.source):
        return _of_a_queue(inventory, inventory.queue(trigger.source), reports_item_failures=lambda: True)
    return UNSET


def _of_a_queue(inventory: AwsInventory, queue: Queue, reports_item_failures: Callable[[], bool]) -> Retries:
    def ordering() -> str:
        if not read(queue.fifo):
            return "none, and a message can arrive twice"
        way_to_fail = "list it and the rest as failed" if reports_item_failures() else "raise an error"
        return f"in order within a message group: stop at the first failure, and {way_to_fail}"

    def after_last_failure() -> str:
        target = read(queue.dead_letter_target)
        if target is None or target in inventory.missing:
            reason = f", since {inventory.name(target)} does not exist" if target else ""
            return f"deleted when the queue's retention of {read(queue.message_retention_period)} s ends{reason}"
        time_retrying = read(queue.visibility_timeout) * (read(queue.max_receive_count) or 0)
        if time_retrying >= read(queue.message_retention_period):
            return f"deleted when the queue's retention ends, before it can reach {inventory.name(target)}"
        return f"moved to {inventory.name(target)}"

    return Retries(
        ordering=term(ordering),
        visibility_timeout_seconds=known(queue.visibility_timeout),
        max_deliveries=term(lambda: read(queue.max_receive_count) or _UNLIMITED),
        after_last_failure=term(after_last_failure),
    )


def _of_a_stream(inventory: AwsInventory, mapping: Mapping) -> Retries:
    def most_deliveries() -> int | str:
        retries = read(mapping.maximum_retry_attempts)
        if retries == limits.UNBOUNDED and mapping.kind == "kafka" and read(mapping.on_failure):
            retries = KAFKA_RETRIES_WITH_A_DESTINATION
        if retries == limits.UNBOUNDED:
            return _UNLIMITED
        if read(mapping.bisect_batch):
            return f"{retries + 1}, and one more for each split of the batch"
        return retries + 1

    def oldest_record() -> int | str:
        age = read(mapping.maximum_record_age)
        return age if age > 0 else _UNLIMITED

    def after_last_failure() -> str:
        if target := read(mapping.on_failure):
            if target in inventory.missing:
                return f"skipped without a trace, since {inventory.name(target)} does not exist"
            return f"skipped, and reported to {inventory.name(target)}"
        if most_deliveries() == _UNLIMITED and read(mapping.maximum_record_age) == limits.UNBOUNDED:
            return "it blocks what follows it until it expires"
        return "skipped without a trace"

    unit_of_order = "partition" if mapping.kind == "kafka" else "key"
    return Retries(
        ordering=f"in order for each {unit_of_order}" if mapping.ordered else "none",
        max_deliveries=term(most_deliveries),
        max_record_age_seconds=term(oldest_record),
        bisects_failing_batches=known(mapping.bisect_batch),
        after_last_failure=term(after_last_failure),
    )


def _of_asynchronous_invocation(inventory: AwsInventory, function: Function, trigger: PushTrigger) -> Retries:
    def invoke_config() -> InvokeConfig:
        configs = read(function.invoke_configs)
        return next((config for config in configs if config.qualifier == trigger.qualifier), InvokeConfig())

    def most_deliveries() -> int:
        retries = invoke_config().maximum_retry_attempts
        return 1 + (limits.DEFAULT_ASYNC_RETRIES if retries is None else retries)

    def after_last_failure() -> str:
        target = failure_target(inventory, function, trigger.qualifier)
        if target is None:
            return "dropped"
        name = inventory.name(target)
        return f"dropped, since {name} does not exist" if target in inventory.missing else f"sent to {name}"

    return Retries(
        ordering="none, and an event can arrive twice",
        max_deliveries=term(most_deliveries),
        max_event_age_seconds=term(lambda: invoke_config().maximum_event_age_in_seconds or DEFAULT_ASYNC_EVENT_AGE),
        after_last_failure=term(after_last_failure),
    )
