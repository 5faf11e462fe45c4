"""Holds the wording and reasoning that more than one rule needs."""

from collections.abc import Iterable
from typing import NamedTuple

from infrawise_py.checking.engine import Rule, RuleMaker, S, Verdict
from infrawise_py.model.facts import Many, Unknown, attempt, optional_text, read
from infrawise_py.model.fixes import Change, Fix, first_fix
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.fixes.queues import failure_queue, role_caution
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import measurement, period
from infrawise_py.providers.aws.resources import Admission, Function, Mapping, PushTrigger, Queue, Task, Topic
from infrawise_py.providers.aws.triggers import BATCHED_KINDS, PUSHED

rule = RuleMaker[AwsInventory]()


def related_arns(*mappings: Mapping) -> list[str]:
    """Returns the ARNs of all that a finding on these mappings concerns."""
    return [arn for mapping in mappings for arn in (mapping.function, mapping.arn, mapping.source)]


def source_names(inventory: AwsInventory, mappings: Iterable[Mapping]) -> list[str]:
    return list(dict.fromkeys(inventory.name(mapping.source) for mapping in mappings))


def consumer_name(inventory: AwsInventory, mapping: Mapping) -> str:
    return inventory.name(mapping.function) + (f":{mapping.qualifier}" if mapping.qualifier else "")


def batched_mappings(inventory: AwsInventory) -> Many[Mapping]:
    return inventory.active_mappings(*BATCHED_KINDS)


def report_item_failures(mapping: Mapping) -> Change:
    return change(mapping, "FunctionResponseTypes", ["ReportBatchItemFailures"])


def redriven_queues(inventory: AwsInventory) -> Many[Queue]:
    """Returns the queues that have a redrive policy, or may have one."""
    return inventory.queues_in_use.unless(lambda queue: read(queue.dead_letter_target) is None)


def add_destination(inventory: AwsInventory, mapping: Mapping) -> tuple[Change, Change]:
    """Returns the changes that create a queue and make it the mapping's on-failure destination."""
    queue = failure_queue(inventory, inventory.function(mapping.function), mapping)
    return queue, change(mapping, "DestinationConfig", {"OnFailure": {"Destination": queue.resource}})


def destination_fix(inventory: AwsInventory, mapping: Mapping, advice: str) -> Fix:
    def add() -> Fix:
        changes = add_destination(inventory, mapping)
        return Fix(advice, changes, role_caution(changes[0]))

    return first_fix(add, otherwise=Fix(advice))


def observed_peak(inventory: AwsInventory, function: Function) -> str:
    return optional_text(lambda: f" It peaked at {read(function.peak_concurrency)} in {period(inventory)}.")


def consumers_of(inventory: AwsInventory, queue: Queue) -> list[str]:
    """Returns the ARNs of the mappings, pipes and functions that are known to read a queue."""
    readers = []
    for consumer in inventory.consumers(queue).where(lambda consumer: consumer.is_active()).known():
        target = consumer.function if isinstance(consumer, Mapping) else consumer.target
        readers += [target, consumer.arn]
    return readers


def sources_of(inventory: AwsInventory, function: Function) -> list[str]:
    """Returns the ARNs of a function's mappings, and of all that is known to send to it."""
    mappings, triggers = inventory.mappings_of(function).known(), inventory.triggers_of(function).known()
    return [*related_arns(*mappings), *(trigger.source for trigger in triggers)]


def is_reported_by(other: Rule[AwsInventory, S], inventory: AwsInventory, subject: S) -> bool:
    """Tells whether another rule has a finding on this subject. Raises `Unknown` if a failed read blocks it."""
    outcome = attempt(other.check, inventory, subject)
    if outcome.gap and not outcome.gap.by_design:
        raise Unknown(outcome.gap)
    return isinstance(outcome.value, Verdict)


def may_be_unable_to_invoke(inventory: AwsInventory, mapping: Mapping) -> bool:
    """Tells whether throttles or a problem that the mapping reports may be what keeps its function from running."""
    throttling = measurement(inventory.function(mapping.function).throttling)
    is_throttled = throttling is not None and throttling.until is None
    return is_throttled or (read(mapping.last_processing_result) or "").upper().startswith("PROBLEM")


def sender_name(inventory: AwsInventory, trigger: PushTrigger) -> str:
    """Names what sends, with its kind, in words that follow "the"."""
    row = PUSHED[trigger.kind]
    name = f"{row.noun} {inventory.name(trigger.source) if row.starts_at_itself else trigger.name}"
    return f'task "{trigger.name}" of the {name}' if isinstance(trigger, Task) else name


def is_idle(trigger: Mapping | PushTrigger) -> bool:
    """Tells whether a trigger is switched off, or is a schedule that will not run again."""
    return not trigger.is_active() or (isinstance(trigger, PushTrigger) and _is_spent(trigger))


def _is_spent(trigger: PushTrigger) -> bool:
    return trigger.kind == "scheduler" and read(trigger.spent)


def function_tasks(inventory: AwsInventory) -> Many[Task]:
    """Returns the tasks that call a function and wait for it, or may."""
    tasks = inventory.all_tasks.where(lambda task: task.target_kind == "function")
    return tasks.unless(lambda task: read(task.asynchronous))


def refusal_clause(admission: Admission, principal: str) -> str:
    """Says how a policy refuses a principal, in words that follow the name of its resource."""
    if admission.startswith("no policy"):
        return f"which has no policy that admits {principal}"
    return f"whose policy {'denies' if admission == 'denies' else 'does not admit'} {principal} for that source"


class Stoppage(NamedTuple):
    reason: str  # It follows the mapping's name.
    advice: str


def stoppage(inventory: AwsInventory, mapping: Mapping) -> Stoppage | None:
    """Says what has stopped a mapping, and what to do about it. Returns None if nothing has, or a person did."""
    if not inventory.live:
        return None
    if reason := read(mapping.stop_reason):
        return Stoppage(f"was stopped by Lambda ({reason})", "Mend what the reason names, and then enable the mapping.")
    has_table_stream = mapping.kind == "dynamodb" and arns.stream_of(mapping.source) not in inventory.missing
    if has_table_stream and not read(inventory.stream(mapping.source).enabled):
        return Stoppage(
            "reads a stream that is disabled",
            "Turn the table's stream on. It gets a new ARN, so make a new mapping.",
        )
    return None


class NoSubscriber(NamedTuple):
    words: str  # They follow the topic's name.
    advice: str


def no_subscriber(topic: Topic) -> NoSubscriber | None:
    """Says how a topic comes to deliver to nobody, or returns None if it has a subscriber."""
    if read(topic.subscribers):
        return None
    unconfirmed = attempt(read, topic.unconfirmed)
    if unconfirmed.gap:
        advice = f"Confirm a subscription to {topic.name} if one is pending. Otherwise add one."
        return NoSubscriber("which has no confirmed subscription", advice)
    if unconfirmed.value:
        return NoSubscriber("where no subscription has been confirmed", f"Confirm a subscription to {topic.name}.")
    return NoSubscriber("which has no subscription", f"Subscribe something to {topic.name}, or send to another topic.")
