"""Events are sent to a target that cannot receive them.

The target of a subscription, a rule, a schedule, a pipe, a bucket, a state machine's task or an on-success destination
no longer exists. That is checked for functions, queues, topics, Kinesis streams, buses and state machines.

Or SNS, EventBridge or S3 sends to a queue or a topic whose KMS key it may not use. The AWS managed keys alias/aws/sqs
and alias/aws/sns admit no service and cannot be changed; a customer key must allow the service principal, and be
neither disabled, pending deletion nor gone. The sender reports nothing to whoever published the event.

Severity: high, or verify if a role, a grant or a custom resource in the code may open the key at run time. On a topic's
key, a statement that tests aws:SourceAccount or aws:SourceArn does not admit EventBridge. A key's policy is not judged
for an EventBridge target that sends as an IAM role. Targets in other accounts or regions are unknown, never missing.
Quiet for a name that is worked out at run time, and for a schedule whose last run is past.

Use SQS-managed encryption or a customer key that admits the service. Restore or remove a target that is gone.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/sqs-key-management.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, attempt, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.fixes.permissions import OF_TARGET, admit_to_key, permit
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.admission import (
    is_gone,
    key_refusal,
    missing_part,
    service_triggers,
    unless_granted,
)
from infrawise_py.providers.aws.reasoning.edges import success_ends
from infrawise_py.providers.aws.reasoning.keys import KeyRefusal
from infrawise_py.providers.aws.resources import Function, PushTrigger, Task
from infrawise_py.providers.aws.rules._shared import is_idle, rule, sender_name
from infrawise_py.providers.aws.triggers import PUSHED


def _subjects(inventory: AwsInventory) -> Many[Function | PushTrigger]:
    if not inventory.live:  # A target that the code lacks may exist elsewhere, so only keys can be judged.
        return service_triggers(inventory)
    triggers = inventory.subscriptions + inventory.rule_targets + inventory.notifications
    triggers += inventory.schedules + inventory.pipes + inventory.all_tasks
    functions = inventory.functions.unless(lambda function: success_ends(inventory, function).first() is None)
    return triggers.where(lambda trigger: arns.receiver_kind(trigger.target)) + functions


@rule("undeliverable-target", _subjects)
def check(inventory: AwsInventory, sender: Function | PushTrigger) -> Verdict | None:
    if isinstance(sender, Function):
        return _judge_success_destination(inventory, sender)
    if not sender.is_active():
        return None
    if not PUSHED[sender.kind].as_a_service or sender.target_kind == "other":
        is_lost = is_gone(inventory, sender.target) or missing_part(inventory, sender)
        return _missing_target_verdict(inventory, sender) if is_lost and not is_idle(sender) else None
    if missing_part(inventory, sender):
        return _missing_target_verdict(inventory, sender)
    refusal = key_refusal(inventory, sender)
    return _key_verdict(inventory, sender, refusal) if refusal else None


def _judge_success_destination(inventory: AwsInventory, function: Function) -> Verdict | None:
    end = success_ends(inventory, function).first(lambda end: is_gone(inventory, end.target))
    if end is None:
        return None
    name = inventory.name(end.target)
    return Verdict(
        severity=Severity.HIGH,
        message=f"The on-success destination of {function.name} is {name}, which does not exist, so no result arrives.",
        values="target deleted",
        resource=end.target,
        fix=Fix(f"Restore {name}, or remove the destination."),
    )


def _missing_target_verdict(inventory: AwsInventory, trigger: PushTrigger) -> Verdict:
    sender, gone = sender_name(inventory, trigger), inventory.name(missing_part(inventory, trigger) or trigger.target)
    harm = "no event arrives"
    # PutEvents succeeds even if the bus is missing.
    if isinstance(trigger, Task) and arns.receiver_kind(trigger.target) != "bus":
        harm = "it fails whenever it runs"
    return Verdict(
        severity=Severity.HIGH,
        message=f"The {sender} sends to {gone}, which does not exist, so {harm}.",
        values="target deleted",
        resource=trigger.target,
        related=[trigger.source],
        fix=Fix(f"Restore {gone}, or remove it from the {sender}."),
    )


def _key_verdict(inventory: AwsInventory, trigger: PushTrigger, refusal: KeyRefusal) -> Verdict:
    holder = inventory.encrypted(trigger.target, trigger.target_kind)
    fix = admit_to_key(inventory, holder, PUSHED[trigger.kind].service)
    admission = attempt(read, trigger.admission).value
    is_refused_too = False
    if admission and admission != "allows" and not read(trigger.uses_role):
        fix = fix.joined(permit(inventory, trigger, OF_TARGET, admission))
        is_refused_too = admission != "no policy here" and not unless_granted(trigger.grantor)
    # This finding stands for the target's own refusal too, which no change to the key would cure.
    doubt = unless_granted(trigger.key_grantor) if refusal.is_by_policy and not is_refused_too else ""
    return Verdict(
        severity=Severity.VERIFY if doubt else Severity.HIGH,
        message=f"The {sender_name(inventory, trigger)} sends to {inventory.name(trigger.target)}, {refusal.words}, "
        f"so no event arrives.{doubt}",
        values="key does not admit the service" if refusal.is_by_policy else "key cannot be used",
        resource=trigger.target,
        related=[trigger.source],
        fix=fix,
    )
