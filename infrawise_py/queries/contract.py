"""What a function's handler must cope with, trigger by trigger. A value that was not read is left out, and named."""

from collections.abc import Callable

from msgspec import UNSET

from infrawise_py.model.facts import NOT_ASKED, Gap, gap_of, read
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import cap, ceiling
from infrawise_py.providers.aws.reasoning.dead_letters import all_roles, failure_target, roles_of
from infrawise_py.providers.aws.reasoning.edges import databases_of
from infrawise_py.providers.aws.reasoning.handlers import today
from infrawise_py.providers.aws.reasoning.references import is_host
from infrawise_py.providers.aws.resources import Database, Function, InvokeConfig, Mapping, PushTrigger, Queue
from infrawise_py.providers.aws.triggers import STREAM_KINDS
from infrawise_py.queries.terms import (
    Batching,
    ConsumerTerms,
    Downstream,
    DownstreamKind,
    QueueTerms,
    Retries,
    Term,
    TriggerTerms,
    known,
    term,
)

MOST_NAMES = 20
ALL = slice(None)
ASYNC_EVENT_AGE = 21_600
KAFKA_RETRIES_WITH_A_DESTINATION = 10
UNSEEN_TRIGGERS = (
    "Direct invocations, Step Functions and other accounts or regions cannot be seen, so a function with no trigger "
    "here may still be called. Function URLs, load balancers, CloudWatch Logs, IoT and Cognito need --all-functions."
)
UNSEEN_DOWNSTREAMS = (
    "Only an RDS endpoint, a queue or a topic that is written in the environment is seen: none that comes from a "
    "secret, a parameter or the code, and no other service, unless [[downstream]] in the configuration names it."
)
UNSEEN_CONSUMERS = "Only this account's mappings and pipes are seen, not a program that receives messages by itself."


def consumer_contract(inventory: AwsInventory, function: Function, shown: slice = ALL) -> ConsumerTerms:
    triggers = inventory.mappings_of(function) + inventory.triggers_of(function)
    return ConsumerTerms(
        function=function.name,
        timeout_seconds=known(function.timeout),
        memory_mb=known(function.memory_size),
        runtime=known(function.runtime),
        reserved_concurrency=known(function.reserved_concurrency),
        trigger_count=triggers.gap or len(triggers.known()),
        downstreams=term(_downstreams, inventory, function),
        triggers=[_trigger(inventory, function, each) for each in triggers.known()[shown]],
        not_seen={"triggers": UNSEEN_TRIGGERS, "downstreams": UNSEEN_DOWNSTREAMS},
        next_offset=shown.stop if shown.stop is not None and shown.stop < len(triggers.known()) else UNSET,
    )


def queue_settings(inventory: AwsInventory, queue: Queue) -> QueueTerms:
    consumers, roles = inventory.consumers(queue), roles_of(inventory, queue, all_roles(inventory))
    readers = [each.function if isinstance(each, Mapping) else each.arn for each in consumers.known()[:MOST_NAMES]]
    return QueueTerms(
        name=queue.name,
        fifo=known(queue.fifo),
        visibility_timeout_seconds=known(queue.visibility_timeout),
        retention_seconds=known(queue.message_retention_period),
        dead_letter_queue=term(lambda: (target := read(queue.dead_letter_target)) and inventory.name(target)),
        max_receive_count=known(queue.max_receive_count),
        messages_waiting=known(queue.depth),
        known_consumers=[inventory.name(arn) for arn in readers],
        consumer_count=consumers.gap or len(consumers.known()),
        not_seen={"knownConsumers": UNSEEN_CONSUMERS},
        dead_letter_queue_of=term(
            lambda: [inventory.name(role.owner) for role in (roles.known() or read(roles))[:MOST_NAMES]]
        ),
    )


def _downstreams(inventory: AwsInventory, function: Function) -> list[Downstream]:
    databases = databases_of(inventory, function)
    others = (name for name in read(function.references) if not is_host(name) and all(name != d.arn for d in databases))
    sent_to = (Downstream(inventory.name(arn), "queue" if inventory.is_queue(arn) else "topic") for arn in others)
    return [*(_database(each, function) for each in databases), *sent_to]


def _database(database: Database, function: Function) -> Downstream:
    limit, estimated = known(database.max_connections), known(database.estimated)
    kind: DownstreamKind = "proxy" if database.proxy else "database" if database.hosts else "other"
    return Downstream(database.name, kind, database.arn not in function.downstreams, limit, estimated)


def _trigger(inventory: AwsInventory, function: Function, trigger: Mapping | PushTrigger) -> TriggerTerms:
    is_called = isinstance(trigger, PushTrigger) and trigger.kind == "api"
    return TriggerTerms(
        kind=trigger.kind,
        source=inventory.name(trigger.source),
        active=term(trigger.is_active),
        timeout_seconds=known(inventory.invoked(function.arn, trigger.qualifier).timeout),
        qualifier=trigger.qualifier or UNSET,
        caller_gives_up_after_seconds=term(_patience, trigger) if is_called else UNSET,
        note="A pipe's batching and retries are not read." if trigger.kind == "pipe" else UNSET,
        batching=_batching(inventory, function, trigger) if isinstance(trigger, Mapping) else UNSET,
        retries=_retries(inventory, function, trigger),
    )


def _patience(trigger: PushTrigger) -> float:
    return read(trigger.timeout_millis) / 1000


def _retries(inventory: AwsInventory, function: Function, trigger: Mapping | PushTrigger) -> Term[Retries]:
    if isinstance(trigger, Mapping):
        if trigger.kind == "sqs":
            return _of_a_queue(inventory, inventory.queue(trigger.source), trigger.reports_item_failures)
        return _of_a_stream(inventory, trigger) if trigger.kind in (*STREAM_KINDS, "kafka") else UNSET
    if known(trigger.asynchronous) is True:
        return _asynchronous(inventory, function, trigger)
    if trigger.kind == "pipe" and inventory.is_queue(trigger.source):
        return _of_a_queue(inventory, inventory.queue(trigger.source), lambda: True)
    return UNSET


def _batching(inventory: AwsInventory, function: Function, mapping: Mapping) -> Batching:
    def most_at_once() -> int | str:
        if read(function.managed_instances):
            return "set by the function's Managed Instances"
        bounds = [
            bound for bound in (ceiling(inventory, mapping), read(function.reserved_concurrency)) if bound is not None
        ]
        return min(bounds) if bounds else "set by the source, such as its partitions"

    def on_error() -> str:
        if mapping.reports_item_failures():
            return (
                "Only the records listed in batchItemFailures are retried, or on a stream all from the first of them. "
                "An exception fails the whole batch."
            )
        return (
            "Raise to retry the whole batch. Any return drops all of it, batchItemFailures too: turn on "
            "ReportBatchItemFailures before the handler returns that."
        )

    return Batching(
        batch_size=known(mapping.batch_size),
        batch_window_seconds=known(mapping.batching_window),
        return_batch_item_failures=term(mapping.reports_item_failures),
        on_error=term(on_error),
        handler_today=UNSET if gap_of(mapping.reports) == NOT_ASKED else term(today, mapping),
        filtered=term(lambda: read(mapping.filter_digest) is not None),
        cap=term(cap, mapping),
        concurrency_ceiling=term(most_at_once),
    )


def _of_a_queue(inventory: AwsInventory, queue: Queue, takes_a_list: Callable[[], bool]) -> Retries:
    def ordering() -> str:
        if not read(queue.fifo):
            return "none, and a message can arrive twice"
        then = "list it and the rest as failed" if takes_a_list() else "raise an error"
        return f"in order within a message group: stop at the first failure, and {then}"

    def deliveries() -> int | str:
        return read(queue.max_receive_count) or "unlimited"

    def end() -> str:
        target = read(queue.dead_letter_target)
        if target is None or target in inventory.missing:
            return f"deleted when the queue's retention of {read(queue.message_retention_period)} s ends"
        if read(queue.visibility_timeout) * (read(queue.max_receive_count) or 0) >= read(
            queue.message_retention_period
        ):
            return f"deleted when the queue's retention ends, before it can reach {inventory.name(target)}"
        return f"moved to {inventory.name(target)}"

    return Retries(
        ordering=term(ordering),
        visibility_timeout_seconds=known(queue.visibility_timeout),
        max_deliveries=term(deliveries),
        after_last_failure=term(end),
    )


def _of_a_stream(inventory: AwsInventory, mapping: Mapping) -> Retries:
    def deliveries() -> int | str:
        retries = read(mapping.maximum_retry_attempts)
        if retries == limits.UNBOUNDED and mapping.kind == "kafka" and read(mapping.on_failure):
            retries = KAFKA_RETRIES_WITH_A_DESTINATION
        if retries == limits.UNBOUNDED:
            return "unlimited"
        return f"{retries + 1}, and one more for each split of the batch" if read(mapping.bisect_batch) else retries + 1

    def end() -> str:
        if target := read(mapping.on_failure):
            return f"skipped, and reported to {inventory.name(target)}"
        if deliveries() == "unlimited" and read(mapping.maximum_record_age) == limits.UNBOUNDED:
            return "it blocks what follows it until it expires"
        return "skipped without a trace"

    age = known(mapping.maximum_record_age)
    return Retries(
        ordering=f"in order for each {'partition' if mapping.kind == 'kafka' else 'key'}"
        if mapping.ordered
        else "none",
        max_deliveries=term(deliveries),
        max_record_age_seconds=age if isinstance(age, Gap) or age > 0 else "unlimited",
        bisects_failing_batches=known(mapping.bisect_batch),
        after_last_failure=term(end),
    )


def _asynchronous(inventory: AwsInventory, function: Function, trigger: PushTrigger) -> Retries:
    def config() -> InvokeConfig:
        return next((c for c in read(function.invoke_configs) if c.qualifier == trigger.qualifier), InvokeConfig())

    def end() -> str:
        target = failure_target(inventory, function, trigger.qualifier)
        return f"sent to {inventory.name(target)}" if target else "dropped"

    def deliveries() -> int:
        retries = config().maximum_retry_attempts
        return 1 + (limits.DEFAULT_ASYNC_RETRIES if retries is None else retries)

    return Retries(
        ordering="none, and an event can arrive twice",
        max_deliveries=term(deliveries),
        max_event_age_seconds=term(lambda: config().maximum_event_age_in_seconds or ASYNC_EVENT_AGE),
        after_last_failure=term(end),
    )
