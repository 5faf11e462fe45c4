"""Finds what stands between a service and the queue, topic or function that it sends to."""

from infrawise_py.model.facts import Fact, Many, Unknown, attempt, read
from infrawise_py.model.inventory import group, remembered
from infrawise_py.providers.aws.inventory import ELSEWHERE, AwsInventory, is_kind
from infrawise_py.providers.aws.reasoning import keys
from infrawise_py.providers.aws.resources import Alarm, Attachment, PushTrigger, Queue
from infrawise_py.providers.aws.triggers import PUSHED

_MOVED_BY_DEAD_LETTERING = ("ApproximateNumberOfMessagesVisible", "ApproximateAgeOfOldestMessage")


def service_triggers(inventory: AwsInventory) -> Many[PushTrigger]:
    """Returns the triggers that send to a function, a queue or a topic as an AWS service."""
    triggers = inventory.subscriptions + inventory.rule_targets + inventory.notifications
    return triggers.where(lambda trigger: is_kind(trigger.target_kind, ("function", "queue", "topic")))


def is_gone(inventory: AwsInventory, arn: str) -> bool:
    """Tells whether something that is sent to does not exist. What another scope holds is outside the question."""
    if arn not in inventory.missing and arn not in inventory.resources and inventory.is_elsewhere(arn):
        raise Unknown(ELSEWHERE)
    return not inventory.exists(arn)


def missing_part(inventory: AwsInventory, trigger: PushTrigger) -> str | None:
    """Returns the ARN of the trigger's target, or of its alias or version, if that does not exist."""
    needed = [trigger.target]
    if trigger.qualifier and trigger.target_kind == "function":
        needed.append(f"{trigger.target}:{trigger.qualifier}")
    return Many(needed).first(lambda arn: not inventory.exists(arn))


def key_refusal(inventory: AwsInventory, trigger: PushTrigger) -> keys.KeyRefusal | None:
    """Says why the trigger cannot use its target's key, or returns None if nothing keeps it from that."""
    if trigger.target_kind == "function":
        return None
    holder = inventory.encrypted(trigger.target, trigger.target_kind)
    if not read(holder.kms_key):
        return None
    return keys.refusal(holder, PUSHED[trigger.kind].service, as_a_role=read(trigger.uses_role))


def unless_granted(grantor: Fact[str | None]) -> str:
    """Returns the sentences that end a finding which something in the code may absorb. Otherwise it is empty."""
    outcome = attempt(read, grantor)
    if outcome.value is None and not outcome.gap:  # That there is none would only clutter the evidence.
        return ""
    return f" {outcome.open()} may grant that access at run time. No change is needed if it does."


@remembered
def _by_target(inventory: AwsInventory) -> dict[str, tuple[Attachment, ...]]:
    in_order = sorted(inventory.attachments.known(), key=lambda attachment: (str(attachment.site), attachment.name))
    return group(in_order, lambda attachment: attachment.target)


def attachments_of(inventory: AwsInventory, target: str) -> tuple[Attachment, ...]:
    """Returns the resources that set the target's whole policy, in an order that every piece of code agrees on."""
    return _by_target(inventory).get(target, ())


@remembered
def is_overwritten(inventory: AwsInventory, target: str) -> bool:
    """Tells whether several resources give the target different policies, so that the last one deployed wins."""
    attachments = attachments_of(inventory, target)
    if len(attachments) < 2:
        return False
    digests = Many(attachments).expand(lambda attachment: [read(attachment.digest)])
    # Two known ones that differ settle it. Otherwise it takes them all.
    return len(set(digests.known())) > 1 or len(set(read(digests))) > 1


def has_no_one_policy(inventory: AwsInventory, target: str) -> bool:
    """Tells whether the target is known to be deleted, or to have several policies that overwrite each other."""
    return target in inventory.missing or bool(attempt(is_overwritten, inventory, target).value)


@remembered
def _by_queue(inventory: AwsInventory, misnamed: bool) -> dict[str, tuple[Alarm, ...]]:
    moved = (alarm for alarm in inventory.alarms.known() if alarm.metric in _MOVED_BY_DEAD_LETTERING)
    return group((alarm for alarm in moved if alarm.misnamed == misnamed), lambda alarm: alarm.queue)


def misnamed_alarms(inventory: AwsInventory, queue: Queue) -> tuple[Alarm, ...]:
    """Returns the alarms that were meant for this queue, and give its ARN or its URL for its name."""
    return _by_queue(inventory, True).get(queue.arn, ())


def alarms_on(inventory: AwsInventory, queue: Queue) -> Many[Alarm]:
    """Returns the alarms that dead letters in this queue would set off."""
    by_queue = _by_queue(inventory, False)
    return Many((*by_queue.get(queue.arn, ()), *by_queue.get("*", ())), inventory.alarms.gap)
