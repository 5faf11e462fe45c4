"""SNS, EventBridge or S3 sends to a target that cannot receive.

The target no longer exists, or it is a queue whose KMS key the service may not use. The policy of the AWS managed
key alias/aws/sqs admits no service and cannot be changed; a customer key must allow the service principal. The sender
reports nothing to whoever published the event.

Severity: high. Quiet for an EventBridge target that sends as an IAM role. Targets in other accounts or regions are
unknown, never missing.

Use SQS-managed encryption or a customer key that admits the service. Restore or remove a target that is gone.

https://docs.aws.amazon.com/AWSSimpleQueueService/latest/SQSDeveloperGuide/sqs-key-management.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.fixes.changes import change
from infrawise_py.providers.aws.inventory import AwsInventory, is_kind
from infrawise_py.providers.aws.reasoning.keys import is_aws_managed
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.rules._shared import rule, sender_name
from infrawise_py.providers.aws.triggers import PUSHED


def _subjects(inventory: AwsInventory) -> Many[PushTrigger]:
    triggers = inventory.subscriptions + inventory.rule_targets + inventory.notifications
    return triggers.where(lambda trigger: is_kind(trigger.target_kind, ("function", "queue", "topic")))


@rule("undeliverable-target", _subjects)
def check(inventory: AwsInventory, trigger: PushTrigger) -> Verdict | None:
    if not trigger.is_active():
        return None
    needed = [trigger.target, *([f"{trigger.target}:{trigger.qualifier}"] if trigger.qualifier else [])]
    if gone := Many(needed).first(lambda arn: not inventory.exists(arn)):
        problem, values = "which does not exist", "target deleted"
        fix = Fix(f"Restore {inventory.name(gone)}, or remove it from the {sender_name(inventory, trigger)}.")
    elif trigger.target_kind == "queue" and (refusal := _key_refusal(inventory, trigger)):
        problem, fix = refusal
        values = "key does not admit the service"
    else:
        return None
    return Verdict(
        severity=Severity.HIGH,
        message=f"The {sender_name(inventory, trigger)} sends to {inventory.name(gone or trigger.target)}, {problem}, "
        "so no event arrives.",
        values=values,
        resource=trigger.target,
        related=[trigger.source],
        fix=fix,
    )


def _key_refusal(inventory: AwsInventory, trigger: PushTrigger) -> tuple[str, Fix] | None:
    queue, service = inventory.queue(trigger.target), PUSHED[trigger.kind].service
    if (key := read(queue.kms_key)) is None or read(trigger.uses_role):
        return None
    principal = f"{service}.amazonaws.com"
    if is_aws_managed(key):
        return f"which is encrypted under alias/aws/sqs, a key that {principal} may not use", Fix(
            f"Switch the queue to SQS-managed encryption, or to a customer key that admits {principal}.",
            (change(queue, "SqsManagedSseEnabled", True),),
            caution="Messages that are in the queue already still need the old key.",
        )
    if {service, "*"} & set(read(queue.key_admits)):
        return None
    advice = f"Allow {principal} kms:GenerateDataKey* and kms:Decrypt in the policy of the key {inventory.name(key)}."
    return f"whose key's policy does not admit {principal}", Fix(advice)
