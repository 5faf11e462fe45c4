"""What makes an ordinary change harmful, so that `lint --fix` does not make it unasked."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar, cast

from infrawise_py.base.words import seconds
from infrawise_py.model.facts import attempt, read
from infrawise_py.model.fixes import Altered, Change
from infrawise_py.model.resource import Resource
from infrawise_py.providers.aws import arns, limits
from infrawise_py.providers.aws.fixes.intent import overruled_choice
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.capacity import ceiling, is_standard_source, retries_forever
from infrawise_py.providers.aws.resources import Function, Mapping, Queue

R = TypeVar("R", bound=Resource)
# A message that fails holds up its FIFO group for the visibility timeout, once for each receive.
LONGEST_FIFO_WAIT = limits.MAX_TIMEOUT
LONGEST_FIFO_RETRIES = LONGEST_FIFO_WAIT * limits.ADVISED_RECEIVES


def hazard(inventory: AwsInventory, change: Change, altered: Altered) -> str | None:
    """Says what harm a change would do. `altered` shows the result of it, and of the changes that go with it."""
    if change.kind == "new-queue":
        return None
    after = _After(inventory, altered)
    for check in _CHECKS.get((change.kind, change.setting), [_is_no_ordinary_change]):
        if harm := check(after, change):
            return harm
    return overruled_choice(inventory, change)


class _After(NamedTuple):
    before: AwsInventory
    altered: Altered

    def of(self, resource: R) -> R:
        return cast(R, self.altered.get(resource.arn, resource))

    def queue(self, arn: str) -> Queue:
        return self.of(self.before.queue(arn))

    def function(self, arn: str) -> Function:
        return self.of(self.before.function(arn))

    def mapping(self, arn: str) -> Mapping:
        return cast(Mapping, self.of(self.before.resources[arn]))


def _is_no_ordinary_change(_: _After, change: Change) -> str:
    return f"a change of {change.setting} needs the owner's judgment"


def _holds_up_a_group(after: _After, change: Change) -> str | None:
    queue = after.queue(change.resource)
    visibility = read(queue.visibility_timeout)
    retrying = visibility * (read(queue.max_receive_count) or 1)
    if (visibility > LONGEST_FIFO_WAIT or retrying > LONGEST_FIFO_RETRIES) and read(queue.fifo):
        return f"a message that keeps failing would hold up its FIFO group for {seconds(visibility)} at each receive"
    return None


def _outlasts_the_retention(after: _After, change: Change) -> str | None:
    queue = after.queue(change.resource)
    retrying = read(queue.visibility_timeout) * (read(queue.max_receive_count) or 1)
    if limits.MAX_DELAY + retrying >= read(queue.message_retention_period):  # Its sender may have delayed it.
        return f"a message could expire from {queue.name} during its retries"
    return _outlasts_the_dlq(after, queue, retrying)


def _waits_longer_than_the_dlq_keeps(after: _After, change: Change) -> str | None:
    queue = after.queue(change.resource)
    return _outlasts_the_dlq(after, queue, min(read(queue.message_retention_period), limits.MAX_RETENTION - 1))


def _outlasts_the_dlq(after: _After, queue: Queue, age: int) -> str | None:
    """A message keeps its age in the DLQ of a standard queue."""
    target = read(queue.dead_letter_target)
    if target is None or target in after.before.missing:
        return None
    dlq = after.queue(target)
    if read(dlq.message_retention_period) <= age and not read(queue.fifo):
        return f"a message would expire as it arrives in {dlq.name}"
    return None


def _dead_letters_good_messages(after: _After, change: Change) -> str | None:
    queue = after.before.queue(change.resource)
    if read(queue.dead_letter_target) is not None:
        return None
    if read(queue.fifo):
        return "later messages of a FIFO group would pass the one that failed"
    for function in _functions_behind(after.before, queue):
        if why := _why_throttled(after, after.function(function)):
            return f"a new dead-letter queue would take good messages that were never run, since {why}"
    visibility = read(after.of(queue).visibility_timeout)
    for mapping in after.before.mappings_on(queue).known():
        if visibility < (attempt(after.before.longest_run, mapping).value or 0):
            return (
                "a new dead-letter queue would take messages still in process, until the visibility timeout is raised"
            )
    return None


def _functions_behind(inventory: AwsInventory, queue: Queue) -> list[str]:
    """Lists the functions that take the queue's messages, or would once their trigger is switched on."""
    mappings = read(inventory.mappings_on(queue))
    piped = [pipe.target for pipe in inventory.pipes_on(queue).known() if inventory.is_function(pipe.target)]
    if not (mappings or piped or inventory.live):  # The code may name the queue by a text that is not known.
        mappings = tuple(mapping for mapping in inventory.mappings.known() if mapping.source not in inventory.resources)
    return [*(mapping.function for mapping in mappings), *(arns.split_qualifier(target)[0] for target in piped)]


def _why_throttled(after: _After, function: Function) -> str | None:
    if attempt(read, function.throttles).value:
        return f"{function.name} is being throttled"
    reserved = read(function.reserved_concurrency)
    if reserved is None:
        return None
    if reserved == 0:
        return f"{function.name} reserves 0"
    mappings = read(after.before.mappings_of(function))
    demand = sum(ceiling(after.before, after.of(mapping)) or limits.MAX_CAP for mapping in mappings)
    if not mappings or min(demand, limits.MAX_CAP) > reserved:
        return f"{function.name} reserves {reserved}, and no cap holds its pollers to that"
    return None


def _is_not_the_reservation(after: _After, change: Change) -> str | None:
    mapping = after.mapping(change.resource)
    function = after.function(mapping.function)
    if read(mapping.maximum_concurrency) != read(function.reserved_concurrency):
        return f"the cap would differ from the reservation of {function.name}"
    return None


def _stalls_on_a_bad_record(after: _After, change: Change) -> str | None:
    mapping = after.mapping(change.resource)
    if mapping.kind != "sqs":
        if retries_forever(mapping):
            return "a record that always fails would stall its shard, since the mapping retries without limit"
        return None
    queue = after.queue(mapping.source)
    if attempt(read, queue.dead_letter_target).value or not _is_fifo(mapping, queue):
        return None
    read(queue.dead_letter_target)  # It is unset, or else unread, which ends the reasoning here.
    return f"a message that always fails would stall its FIFO group, since {queue.name} has no dead-letter queue"


def _reorders_a_group(after: _After, change: Change) -> str | None:
    mapping = after.mapping(change.resource)
    if mapping.kind != "sqs" or attempt(read, mapping.goes_on).value is False:
        return None
    if _is_fifo(mapping, after.queue(mapping.source)) and read(mapping.batch_size) > 1 and read(mapping.goes_on):
        return "later messages of a FIFO group would pass a failed one, since the handler goes on after it"
    return None


def _is_fifo(mapping: Mapping, queue: Queue) -> bool:
    fifo = attempt(read, queue.fifo)
    if fifo.gap and attempt(is_standard_source, mapping).value:
        return False
    return bool(fifo.open())


_CHECKS: dict[tuple[str, str], list[Callable[[_After, Change], str | None]]] = {
    ("queue", "VisibilityTimeout"): [_holds_up_a_group, _outlasts_the_retention],
    ("queue", "RedrivePolicy"): [_dead_letters_good_messages, _holds_up_a_group, _outlasts_the_retention],
    ("queue", "MessageRetentionPeriod"): [_waits_longer_than_the_dlq_keeps],
    ("mapping", "ScalingConfig"): [_is_not_the_reservation],
    ("mapping", "FunctionResponseTypes"): [_stalls_on_a_bad_record, _reorders_a_group],
}
