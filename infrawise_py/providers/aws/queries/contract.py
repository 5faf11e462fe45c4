"""Works out what a function's handler must cope with, trigger by trigger, and describes a queue."""

from msgspec import UNSET

from infrawise_py.model.facts import NOT_ASKED, gap_of, read, unseal
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.queries.payloads import envelope_of
from infrawise_py.providers.aws.queries.retries import retries_of
from infrawise_py.providers.aws.queries.terms import (
    Batching,
    ConsumerTerms,
    Downstream,
    DownstreamKind,
    QueueTerms,
    Term,
    TriggerTerms,
    known,
    term,
)
from infrawise_py.providers.aws.reasoning.capacity import cap, ceiling
from infrawise_py.providers.aws.reasoning.dead_letters import all_roles, roles_of
from infrawise_py.providers.aws.reasoning.edges import databases_of
from infrawise_py.providers.aws.reasoning.handlers import today
from infrawise_py.providers.aws.reasoning.references import is_host
from infrawise_py.providers.aws.resources import Database, Function, Mapping, PushTrigger, Queue, Task

MOST_NAMES = 20
TRIGGERS_IN_A_PAGE = 6
UNSEEN_TRIGGERS = (
    "Direct invocations, a task that picks its function at run time, and other accounts or regions cannot be seen, so "
    "a function with no trigger here may still be called. Function URLs, load balancers, CloudWatch Logs, IoT and "
    "Cognito are seen only by a scan with --all-functions."
)
UNSEEN_DOWNSTREAMS = (
    "Only an RDS endpoint, a queue or a topic that is written in the environment is seen: none that comes from a "
    "secret, a parameter or the code, and no other service, unless [[downstream]] in the configuration names it."
)
UNSEEN_CONSUMERS = "Only this account's mappings and pipes are seen, not a program that receives messages by itself."


def consumer_contract(inventory: AwsInventory, function: Function, offset: int) -> ConsumerTerms:
    """Describes the function, with the page of its triggers that starts at `offset`."""
    triggers = inventory.mappings_of(function) + inventory.triggers_of(function)
    if (unread := inventory.all_tasks.gap) and not unread.by_design:
        triggers = triggers.doubting(inventory.all_tasks)
    end = offset + TRIGGERS_IN_A_PAGE
    return ConsumerTerms(
        function=function.name,
        timeout_seconds=known(function.timeout),
        durable_execution_timeout_seconds=term(lambda: read(function.execution_timeout) or UNSET),
        memory_mb=known(function.memory_size),
        runtime=known(function.runtime),
        reserved_concurrency=known(function.reserved_concurrency),
        trigger_count=triggers.gap or len(triggers.known()),
        downstreams=term(_downstreams, inventory, function),
        triggers=[_trigger(inventory, function, trigger) for trigger in triggers.known()[offset:end]],
        not_seen={"triggers": UNSEEN_TRIGGERS, "downstreams": UNSEEN_DOWNSTREAMS},
        next_offset=end if end < len(triggers.known()) else UNSET,
    )


def queue_settings(inventory: AwsInventory, queue: Queue) -> QueueTerms:
    """Describes the queue's settings, its consumers and its place in the dead-letter path."""
    consumers = inventory.consumers(queue)
    consumer_arns = [
        consumer.function if isinstance(consumer, Mapping) else consumer.arn
        for consumer in consumers.known()[:MOST_NAMES]
    ]
    return QueueTerms(
        name=queue.name,
        fifo=known(queue.fifo),
        visibility_timeout_seconds=known(queue.visibility_timeout),
        retention_seconds=known(queue.message_retention_period),
        dead_letter_queue=term(_dead_letter_queue, inventory, queue),
        max_receive_count=known(queue.max_receive_count),
        messages_waiting=known(queue.depth),
        known_consumers=[inventory.name(arn) for arn in consumer_arns],
        consumer_count=consumers.gap or len(consumers.known()),
        not_seen={"knownConsumers": UNSEEN_CONSUMERS},
        dead_letter_queue_of=term(_dead_letter_senders, inventory, queue),
    )


def _dead_letter_queue(inventory: AwsInventory, queue: Queue) -> str | None:
    target = read(queue.dead_letter_target)
    if target in inventory.missing:
        return f"{inventory.name(target)}, which does not exist"
    return inventory.name(target) if target else None


def _dead_letter_senders(inventory: AwsInventory, queue: Queue) -> list[str]:
    """Names what sends its failures to the queue. To answer "nothing", it must have read every listing."""
    roles = roles_of(inventory, queue, all_roles(inventory))
    senders = roles.known() or read(roles)
    return [inventory.name(role.owner) for role in senders[:MOST_NAMES]]


def _downstreams(inventory: AwsInventory, function: Function) -> list[Downstream]:
    databases = databases_of(inventory, function)
    database_arns = {database.arn for database in databases}
    downstreams = [_database(database, function) for database in databases]
    for reference in read(function.references):
        if not is_host(reference) and reference not in database_arns:
            kind: DownstreamKind = "queue" if inventory.is_queue(reference) else "topic"
            downstreams.append(Downstream(inventory.name(reference), kind))
    return downstreams


def _database(database: Database, function: Function) -> Downstream:
    kind: DownstreamKind = "other"  # Something that only the configuration names.
    if database.proxy:
        kind = "proxy"
    elif database.hosts:
        kind = "database"
    return Downstream(
        name=database.name,
        kind=kind,
        inferred=database.arn not in function.downstreams,
        max_connections=known(database.max_connections),
        estimated=known(database.estimated),
    )


def _trigger(inventory: AwsInventory, function: Function, trigger: Mapping | PushTrigger) -> TriggerTerms:
    return TriggerTerms(
        kind=trigger.kind,
        source=inventory.name(trigger.source),
        active=term(trigger.is_active),
        timeout_seconds=known(inventory.invoked(function.arn, trigger.qualifier).timeout),
        qualifier=trigger.qualifier or UNSET,
        caller_gives_up_after_seconds=_caller_timeout(trigger),
        note=_note(trigger),
        envelope=envelope_of(inventory, trigger),
        batching=_batching(inventory, function, trigger) if isinstance(trigger, Mapping) else UNSET,
        retries=retries_of(inventory, function, trigger),
    )


def _caller_timeout(trigger: Mapping | PushTrigger) -> Term[float | None]:
    if isinstance(trigger, Task) and known(trigger.asynchronous) is not True:
        return term(trigger.time_limit)
    if isinstance(trigger, PushTrigger) and trigger.kind == "api":
        return term(lambda: read(trigger.timeout_millis) / 1000)
    return UNSET


def _note(trigger: Mapping | PushTrigger) -> Term[str]:
    if isinstance(trigger, Task):
        sentences = [f'It is the task "{trigger.name}".']
        if known(trigger.waits_for_token) is True:
            sentences.append("It waits until its token is sent back, with SendTaskSuccess or SendTaskFailure.")
        if at_once := unseal(trigger.concurrency, None):
            sentences.append(f"A Map runs it up to {at_once} times at once.")
        return " ".join(sentences)
    return "A pipe's batching and retries are not read." if trigger.kind == "pipe" else UNSET


def _batching(inventory: AwsInventory, function: Function, mapping: Mapping) -> Batching:
    return Batching(
        batch_size=known(mapping.batch_size),
        batch_window_seconds=known(mapping.batching_window),
        return_batch_item_failures=term(mapping.reports_item_failures),
        on_error=term(_how_to_fail, mapping),
        handler_today=UNSET if gap_of(mapping.reports) == NOT_ASKED else term(today, mapping),
        filtered=term(lambda: read(mapping.filter_digest) is not None),
        cap=term(cap, mapping),
        concurrency_ceiling=term(_most_concurrency, inventory, function, mapping),
    )


def _most_concurrency(inventory: AwsInventory, function: Function, mapping: Mapping) -> int | str:
    if read(function.managed_instances):
        return "set by the function's Managed Instances"
    bounds = [ceiling(inventory, mapping), read(function.reserved_concurrency)]
    known_bounds = [bound for bound in bounds if bound is not None]
    return min(known_bounds) if known_bounds else "set by the source, such as its partitions"


def _how_to_fail(mapping: Mapping) -> str:
    if mapping.reports_item_failures():
        return (
            "Only the records listed in batchItemFailures are retried, or on a stream all from the first of them. "
            "An exception fails the whole batch."
        )
    return (
        "Raise to retry the whole batch. Any return drops all of it, batchItemFailures too: turn on "
        "ReportBatchItemFailures before the handler returns that."
    )
