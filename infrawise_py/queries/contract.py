"""What a function's handler must cope with, trigger by trigger. A value that was not read is left out, and named."""

from collections.abc import Callable
from typing import Any

from infrawise_py.model.facts import attempt, read
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.inventory import Inventory, is_kind
from infrawise_py.providers.aws.reasoning.capacity import cap, ceiling
from infrawise_py.providers.aws.reasoning.dead_letters import all_roles, failure_target, roles_of
from infrawise_py.providers.aws.reasoning.graphs import databases_of
from infrawise_py.providers.aws.reasoning.references import is_host
from infrawise_py.providers.aws.resources import (
    STREAM_KINDS,
    Database,
    Function,
    InvokeConfig,
    Mapping,
    PushTrigger,
    Queue,
)

Terms = dict[str, Any]
Readers = dict[str, Callable[[], object]]
MOST_NAMES = 20
ALL = slice(None)
ASYNC_EVENT_AGE = 21_600
KAFKA_RETRIES_WITH_A_DESTINATION = 10
UNSEEN_TRIGGERS = (
    "Direct invocations, Step Functions, function URLs, load balancers, CloudWatch Logs, IoT, Cognito and other "
    "accounts or regions cannot be seen, so a function with no trigger here may still be called."
)
UNSEEN_DOWNSTREAMS = (
    "Only an RDS endpoint, a queue or a topic that is written in the environment is seen: none that comes from a "
    "secret, a parameter or the code, and no other service."
)
UNSEEN_CONSUMERS = "Only this account's mappings and pipes are seen, not a program that receives messages by itself."


def known_terms(readers: Readers) -> Terms:
    """Each term that can be worked out, and under `unknown` why each other one cannot."""
    outcomes = {name: attempt(reader) for name, reader in readers.items()}
    unknown = {name: outcome.gap.reason for name, outcome in outcomes.items() if outcome.gap}
    known = {name: outcome.value for name, outcome in outcomes.items() if not outcome.gap}
    return known | ({"unknown": unknown} if unknown else {})


def consumer_contract(inventory: Inventory, function: Function, shown: slice = ALL) -> Terms:
    mappings, pushed = inventory.mappings_of(function), inventory.triggers_of(function)
    triggers = (mappings + pushed).known()
    contract = known_terms(
        {
            "function": lambda: function.name,
            "timeoutSeconds": lambda: read(function.timeout),
            "memoryMb": lambda: read(function.memory_size),
            "runtime": lambda: read(function.runtime),
            "reservedConcurrency": lambda: read(function.reserved_concurrency),
            "triggerCount": lambda: len(read(mappings + pushed)),
            "downstreams": lambda: _downstreams(inventory, function),
        }
    )
    contract["triggers"] = [known_terms(_trigger(inventory, function, each)) for each in triggers[shown]]
    contract["notSeen"] = {"triggers": UNSEEN_TRIGGERS, "downstreams": UNSEEN_DOWNSTREAMS}
    if shown.stop is not None and shown.stop < len(triggers):
        contract["nextOffset"] = shown.stop
    return contract


def queue_settings(inventory: Inventory, queue: Queue) -> Terms:
    consumers, roles = inventory.consumers(queue), roles_of(inventory, queue, all_roles(inventory))
    readers = [each.function if isinstance(each, Mapping) else each.arn for each in consumers.known()[:MOST_NAMES]]
    return known_terms(
        {
            "name": lambda: queue.name,
            "fifo": lambda: read(queue.fifo),
            "visibilityTimeoutSeconds": lambda: read(queue.visibility_timeout),
            "retentionSeconds": lambda: read(queue.message_retention_period),
            "deadLetterQueue": lambda: (target := read(queue.dead_letter_target)) and inventory.name(target),
            "maxReceiveCount": lambda: read(queue.max_receive_count),
            "messagesWaiting": lambda: read(queue.depth),
            "knownConsumers": lambda: [inventory.name(arn) for arn in readers],
            "consumerCount": lambda: len(read(consumers)),
            "notSeen": lambda: {"knownConsumers": UNSEEN_CONSUMERS},
            "deadLetterQueueOf": lambda: [
                inventory.name(role.owner) for role in (roles.known() or read(roles))[:MOST_NAMES]
            ],
        }
    )


def _downstreams(inventory: Inventory, function: Function) -> list[Terms]:
    databases = databases_of(inventory, function)
    others = (name for name in read(function.references) if not is_host(name) and all(name != d.arn for d in databases))
    return [_database(database) for database in databases] + [
        {"name": inventory.name(arn), "kind": "queue" if inventory.is_queue(arn) else "topic", "inferred": True}
        for arn in others
    ]


def _database(database: Database) -> Terms:
    limit: Readers = {
        "maxConnections": lambda: read(database.max_connections),
        "estimated": lambda: read(database.estimated),
    }
    return {"name": database.name, "kind": "proxy" if database.proxy else "database", "inferred": True} | known_terms(
        limit
    )


def _trigger(inventory: Inventory, function: Function, trigger: Mapping | PushTrigger) -> Readers:
    readers: Readers = {
        "kind": lambda: trigger.kind,
        "source": lambda: inventory.name(trigger.source),
        "active": trigger.is_active,
        "timeoutSeconds": lambda: read(inventory.invoked(function.arn, trigger.qualifier).timeout),
    }
    if trigger.qualifier:
        readers["qualifier"] = lambda: trigger.qualifier
    if isinstance(trigger, Mapping):
        return readers | _polled(inventory, function, trigger)
    if trigger.kind == "api":
        readers["callerGivesUpAfterSeconds"] = lambda: read(trigger.timeout_millis) / 1000
    if trigger.kind == "pipe":
        readers["note"] = lambda: "A pipe's batching and retries are not read."
    if attempt(read, trigger.asynchronous).value:
        return readers | _asynchronous(inventory, function, trigger)
    if trigger.kind == "pipe" and inventory.is_queue(trigger.source):
        return readers | _queue_terms(inventory, inventory.queue(trigger.source), lambda: True)
    return readers


def _polled(inventory: Inventory, function: Function, mapping: Mapping) -> Readers:
    def most_at_once() -> int | str:
        if read(function.managed_instances):
            return "set by the function's Managed Instances"
        bounds = [
            bound for bound in (ceiling(inventory, mapping), read(function.reserved_concurrency)) if bound is not None
        ]
        return min(bounds) if bounds else "set by the source, such as its partitions"

    readers: Readers = {
        "batchSize": lambda: read(mapping.batch_size),
        "batchWindowSeconds": lambda: read(mapping.batching_window),
        "returnBatchItemFailures": mapping.reports_item_failures,
        "onError": lambda: (
            "Only the records listed in batchItemFailures are retried, or on a stream all from the first "
            "of them. An exception fails the whole batch."
            if mapping.reports_item_failures()
            else "Raise to retry the whole batch. Any return drops all of it, batchItemFailures too: turn on "
            "ReportBatchItemFailures before the handler returns that."
        ),
        "filtered": lambda: read(mapping.filter_digest) is not None,
        "cap": lambda: cap(mapping),
        "concurrencyCeiling": most_at_once,
    }
    if mapping.kind == "sqs":
        return readers | _queue_terms(inventory, inventory.queue(mapping.source), mapping.reports_item_failures)
    if attempt(is_kind, mapping.kind, (*STREAM_KINDS, "kafka")).value:
        return readers | _stream_terms(inventory, mapping)
    return readers


def _queue_terms(inventory: Inventory, queue: Queue, takes_a_list: Callable[[], bool]) -> Readers:
    def ordering() -> str:
        if not read(queue.fifo):
            return "none, and a message can arrive twice"
        then = "list it and the rest as failed" if takes_a_list() else "raise an error"
        return f"in order within a message group: stop at the first failure, and {then}"

    def end() -> str:
        target = read(queue.dead_letter_target)
        if target is None or target in inventory.missing:
            return f"deleted when the queue's retention of {read(queue.message_retention_period)} s ends"
        if read(queue.visibility_timeout) * (read(queue.max_receive_count) or 0) >= read(
            queue.message_retention_period
        ):
            return f"deleted when the queue's retention ends, before it can reach {inventory.name(target)}"
        return f"moved to {inventory.name(target)}"

    return {
        "ordering": ordering,
        "visibilityTimeoutSeconds": lambda: read(queue.visibility_timeout),
        "maxDeliveries": lambda: read(queue.max_receive_count) or "unlimited",
        "afterLastFailure": end,
    }


def _stream_terms(inventory: Inventory, mapping: Mapping) -> Readers:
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

    return {
        "ordering": lambda: (
            f"in order for each {'partition' if mapping.kind == 'kafka' else 'key'}" if mapping.ordered else "none"
        ),
        "maxDeliveries": deliveries,
        "maxRecordAgeSeconds": lambda: age if (age := read(mapping.maximum_record_age)) > 0 else "unlimited",
        "bisectsFailingBatches": lambda: read(mapping.bisect_batch),
        "afterLastFailure": end,
    }


def _asynchronous(inventory: Inventory, function: Function, trigger: PushTrigger) -> Readers:
    def config() -> InvokeConfig:
        return next((c for c in read(function.invoke_configs) if c.qualifier == trigger.qualifier), InvokeConfig())

    def end() -> str:
        target = failure_target(inventory, function, trigger.qualifier)
        return f"sent to {inventory.name(target)}" if target else "dropped"

    def deliveries() -> int:
        retries = config().maximum_retry_attempts
        return 1 + (limits.DEFAULT_ASYNC_RETRIES if retries is None else retries)

    return {
        "ordering": lambda: "none, and an event can arrive twice",
        "maxDeliveries": deliveries,
        "maxEventAgeSeconds": lambda: config().maximum_event_age_in_seconds or ASYNC_EVENT_AGE,
        "afterLastFailure": end,
    }
