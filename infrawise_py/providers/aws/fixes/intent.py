"""Signs that a setting is as its owner means it to be, so that changing it is theirs to decide."""

from infrawise_py.base.words import span
from infrawise_py.model.facts import attempt, read
from infrawise_py.model.fixes import Change
from infrawise_py.model.inventory import group, remembered
from infrawise_py.model.location import NOWHERE, Location
from infrawise_py.providers.aws import settings
from infrawise_py.providers.aws.fixes.queues import visibility_for
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.limits import DAY, MAX_TIMEOUT
from infrawise_py.providers.aws.resources import Queue

_USUAL_RETENTION = settings.DEFAULTS["MessageRetentionPeriod"]
_USUAL_RECEIVES = settings.DEFAULTS["maxReceiveCount"]
_LONGEST_NEEDED = visibility_for(MAX_TIMEOUT, 300)  # By the slowest function, with the longest batching window.


def overruled_choice(inventory: AwsInventory, change: Change) -> str | None:
    """Says which choice of the owner's a change would overrule. It goes only by facts that are known."""
    queue = inventory.resources.get(change.resource)
    if not isinstance(queue, Queue):
        return None
    if change.setting == "MessageRetentionPeriod":
        return attempt(_short_retention, inventory, queue).value
    receives = attempt(read, queue.max_receive_count).value
    if change.setting == "RedrivePolicy" and receives is None:
        return None
    if change.setting == "RedrivePolicy" and receives == 1:
        return f"{queue.name} allows no retry, which may be meant to keep its handler from running twice"
    if change.setting == "RedrivePolicy" and attempt(_repeats_good_messages, inventory, queue).value:
        return f"each further receive from {queue.name} would run the good messages of a failed batch again"
    if attempt(_delivers_twice, inventory, queue).value:  # Nobody chooses that.
        return None
    if queue.arn in _with_an_age_alarm(inventory):
        return f"longer retries could set off the alarm on the age of messages in {queue.name}"
    if (receives or 0) > _USUAL_RECEIVES or (attempt(read, queue.visibility_timeout).value or 0) > _LONGEST_NEEDED:
        return f"the pace of the retries on {queue.name} looks chosen"
    return None


def _short_retention(inventory: AwsInventory, dlq: Queue) -> str | None:
    """Under a day, or under a week where its source's is set too, it is a policy more often than an oversight."""
    kept, sources = read(dlq.message_retention_period), _sources_by_dlq(inventory).get(dlq.arn, ())
    if sources and inventory.mappings_on(dlq).known() and read(dlq.dead_letter_target) is None:
        return f"{dlq.name} is polled, and only its retention ends the retries of a message that always fails"
    if not sources or kept == _USUAL_RETENTION or kept >= 7 * DAY:
        return None
    if kept < DAY or any(map(_sets_its_retention, sources)):
        return f"{dlq.name} may be meant to keep its messages for only {span(kept)}"
    return None


def _sets_its_retention(queue: Queue) -> bool:
    origin = queue.message_retention_period.origin
    is_written = isinstance(origin, Location) and origin != NOWHERE and origin.line > 0
    return is_written or read(queue.message_retention_period) != _USUAL_RETENTION


def _repeats_good_messages(inventory: AwsInventory, queue: Queue) -> bool:
    """Tells whether a handler was read, and is known to take whole batches again without being idempotent."""
    return any(
        read(mapping.batch_size) > 1 and not mapping.reports_item_failures() and not read(mapping.idempotent)
        for mapping in inventory.mappings_on(queue).known()
    )


def _delivers_twice(inventory: AwsInventory, queue: Queue) -> bool:
    visibility = read(queue.visibility_timeout)
    return any(visibility < inventory.longest_run(mapping) for mapping in inventory.mappings_on(queue).known())


@remembered
def _sources_by_dlq(inventory: AwsInventory) -> dict[str, tuple[Queue, ...]]:
    return group(inventory.queues.known(), lambda queue: attempt(read, queue.dead_letter_target).value or "")


@remembered
def _with_an_age_alarm(inventory: AwsInventory) -> set[str]:
    return {alarm.queue for alarm in inventory.alarms.known() if alarm.metric == "ApproximateAgeOfOldestMessage"}
