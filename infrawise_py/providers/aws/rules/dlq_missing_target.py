"""Failures are sent to a dead-letter queue or a destination that does not exist.

AWS keeps the setting when its target is deleted. A queue's failing messages then stay until they expire. What a
function, a stream's mapping, a subscription, a rule, a schedule or a pipe gives up on is lost.

Severity: high. It fires only when AWS says that the target does not exist; a denial is not that, and one in another
account or region is not judged. For a function it is verify if its other failure target keeps a copy, or if none of its
triggers is asynchronous. Quiet for a trigger that is switched off.

Create the target again, or point the setting at another.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/sqs-dead-letter-queues.html
"""

from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.fixes.queues import create_queue
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.admission import is_gone
from infrawise_py.providers.aws.reasoning.dead_letters import failure_target
from infrawise_py.providers.aws.reasoning.edges import End, failure_ends, failure_senders
from infrawise_py.providers.aws.resources import Function, Mapping, PushTrigger, Queue
from infrawise_py.providers.aws.rules._shared import (
    consumer_name,
    consumers_of,
    is_idle,
    related_arns,
    rule,
    sender_name,
)
from infrawise_py.providers.aws.triggers import PUSHED

Owner = Function | Mapping | PushTrigger | Queue


def _subjects(inventory: AwsInventory) -> Many[Owner]:
    owners = failure_senders(inventory).where(lambda owner: not isinstance(owner, Queue)) + inventory.queues_in_use
    return owners.unless(lambda owner: failure_ends(inventory, owner).first() is None)


@rule("dlq-missing-target", _subjects, needs=Needs.LIVE_ACCOUNT)
def check(inventory: AwsInventory, owner: Owner) -> Verdict | Dormant | None:
    end = failure_ends(inventory, owner).first(lambda end: is_gone(inventory, end.target))
    if end is None:
        return None
    if isinstance(owner, Mapping | PushTrigger) and is_idle(owner):
        return Dormant.SWITCHED_OFF
    gone = f"{inventory.name(end.target)}, which does not exist"
    resource, doubt = owner.arn, ""
    if isinstance(owner, Queue):
        read(owner.dead_letter_target)  # Reading a fact puts it in the evidence.
        message = f"{owner.name} redrives to {gone}, so failing messages stay until they expire."
        related = consumers_of(inventory, owner)
    elif isinstance(owner, Mapping):
        message = (
            f"{consumer_name(inventory, owner)} reports the records of {inventory.name(owner.source)} that it gives up "
            f"on to {gone}, so they are skipped without a trace."
        )
        resource, related = owner.function, related_arns(owner)
    elif isinstance(owner, PushTrigger):
        message = (
            f"The {sender_name(inventory, owner)} sends what it cannot deliver to {gone}, so those events are lost."
        )
        resource = owner.source if PUSHED[owner.kind].starts_at_itself else owner.arn
        related = [arn for arn in (owner.source, owner.target) if arns.parse(arn).service]
    else:
        doubt = _what_may_absorb_it(inventory, owner)
        place = "dead-letter queue" if end.kind == "dead-letter" else "on-failure destination"
        message = f"The {place} of {owner.name} is {gone}" + (doubt or ", so an event that fails its retries is lost.")
        related = [trigger.source for trigger in inventory.triggers_of(owner).known()]
    return Verdict(
        severity=Severity.VERIFY if doubt else Severity.HIGH,
        message=message,
        values="target deleted",
        resource=resource,
        related=[end.target, *related],
        fix=_restore(inventory, owner, end),
    )


def _what_may_absorb_it(inventory: AwsInventory, function: Function) -> str:
    """Returns the end of the message where a function may lose nothing. Otherwise it is empty."""
    triggers = inventory.triggers_of(function)
    is_asynchronous = triggers.first(lambda trigger: read(trigger.asynchronous)) is not None
    if not is_asynchronous and (triggers + inventory.mappings_of(function)).first():
        return ". None of its triggers uses that. No change is needed if nothing else invokes it asynchronously."
    qualifiers = {trigger.qualifier for trigger in triggers.where(lambda trigger: read(trigger.asynchronous)).known()}
    kept_in = {failure_target(inventory, function, qualifier) or "" for qualifier in qualifiers}
    if kept_in and all(target and target not in inventory.missing for target in kept_in):
        return f". Its failures also go to {inventory.name(min(kept_in))}. No change is needed if that is enough."
    return ""


def _restore(inventory: AwsInventory, owner: Owner, end: End) -> Fix:
    name = inventory.name(end.target)
    if arns.target_kind(end.target) != "queue":
        return Fix(f"Create {name} again, or send the failures somewhere else.")
    sender = None
    if isinstance(owner, PushTrigger) and PUSHED[owner.kind].as_a_service:
        sender = PUSHED[owner.kind].service, owner.source
    return Fix(f"Create {name} again.", (create_queue(end.target, fifo=name.endswith(".fifo"), sender=sender),))
