"""The dead-letter queue of a subscription or a rule's target refuses the service that would fill it.

SNS and EventBridge send dead letters as themselves, so the queue's policy and its key must admit them. Otherwise an
event that cannot be delivered is discarded, as if there were no such queue.

Severity: medium, or verify if a role or a custom resource in the code may change the queue's policy at run time. Quiet
for SQS's own redrive, for Scheduler, and for a queue that SAM makes for an event. A target with a role is not judged.

Add a statement for the service to the queue's policy, or use a key that admits it.

https://docs.aws.amazon.com/eventbridge/latest/userguide/eb-rule-dlq.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Gap, Many, Unknown, attempt, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.fixes.permissions import OF_DLQ, admit_to_key, permit
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.policies.regions import principal_name
from infrawise_py.providers.aws.reasoning import keys
from infrawise_py.providers.aws.reasoning.admission import has_no_one_policy, is_gone, is_overwritten, unless_granted
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.rules._shared import refusal_clause, rule, sender_name
from infrawise_py.providers.aws.triggers import PUSHED

_AS_A_ROLE = Gap("a rule's target sends as a role", by_design=True)


def _subjects(inventory: AwsInventory) -> Many[PushTrigger]:
    triggers = inventory.subscriptions + inventory.rule_targets
    return triggers.unless(lambda trigger: not read(trigger.dead_letter_target))


@rule("dlq-unusable", _subjects)
def check(inventory: AwsInventory, trigger: PushTrigger) -> Verdict | Dormant | None:
    target, service = read(trigger.dead_letter_target), PUSHED[trigger.kind].service
    if not target or trigger.managed:
        return None
    if not trigger.is_active():
        return Dormant.SWITCHED_OFF
    if is_gone(inventory, target):
        return Dormant.MOOT
    if read(trigger.uses_role):
        raise Unknown(_AS_A_ROLE)
    queue = inventory.queue(target)

    def by_key() -> tuple[str, Fix] | None:
        refusal = keys.refusal(queue, service)
        return (refusal.words, admit_to_key(inventory, queue, service)) if refusal else None

    def by_policy() -> tuple[str, Fix] | None:
        admission = read(trigger.dead_letter_admission)
        if admission == "allows" or is_overwritten(inventory, queue.arn):
            return None
        problem = refusal_clause(admission, principal_name(service))
        if admission == "no policy here":
            problem += " in this code"
        return problem, permit(inventory, trigger, OF_DLQ, admission)

    # Either refusal is a finding, even if the other cannot be judged.
    cause = Many([by_policy, by_key]).first(lambda refuses: refuses())
    refusal = cause() if cause is not None else None
    if refusal is None:
        return Dormant.MOOT if has_no_one_policy(inventory, target) else None
    problem, fix = refusal
    doubt = ""
    if cause is by_policy:
        key_refusal = attempt(by_key).value
        if key_refusal:
            _, key_fix = key_refusal
            fix = fix.joined(key_fix)
        else:
            doubt = unless_granted(trigger.dead_letter_grantor)
    return Verdict(
        severity=Severity.VERIFY if doubt else Severity.MEDIUM,
        message=f"The {sender_name(inventory, trigger)} sends what it cannot deliver to {queue.name}, {problem}, so "
        f"those events are discarded.{doubt}",
        values=f"{'policy' if cause is by_policy else 'key'} does not admit the sender",
        resource=queue.arn,
        related=[trigger.source, trigger.target if trigger.target_kind != "other" else None],
        fix=fix,
    )
