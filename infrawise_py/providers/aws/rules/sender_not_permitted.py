"""SNS, EventBridge or S3 sends to a queue, a topic or a function whose policy refuses it.

The subscription or the rule deploys cleanly, and every event is then dropped without a sound. A principal that is an
account or a role never admits a service. A function's permission must be on the alias or version that is invoked.
From an opt-in region to one that is enabled by default, SNS sends as sns.REGION.amazonaws.com.

Severity: high. In code it is medium if the target is an output, and is a function or has no policy at all, since
another stack may add one. It is verify if a role, a custom resource or a provisioner may change the policy at run time.
It is blocked if code that could name the target is unread.
Quiet for Scheduler, Pipes and a target with a role, for a disabled rule, and for a target in another account or
outside the linted code. An Allow under a condition that is not understood is never taken for a refusal.

Add a statement for the service to the policy, and keep those that are there.

https://docs.aws.amazon.com/eventbridge/latest/userguide/eb-use-resource-based.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Unknown, attempt, read
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.fixes.permissions import OF_TARGET, permit
from infrawise_py.providers.aws.inventory import ELSEWHERE, AwsInventory
from infrawise_py.providers.aws.policies.regions import principal_name
from infrawise_py.providers.aws.reasoning.admission import (
    has_no_one_policy,
    is_overwritten,
    key_refusal,
    missing_part,
    service_triggers,
    unless_granted,
)
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.rules._shared import refusal_clause, rule, sender_name
from infrawise_py.providers.aws.triggers import PUSHED


@rule("sender-not-permitted", service_triggers)
def check(inventory: AwsInventory, trigger: PushTrigger) -> Verdict | Dormant | None:
    if trigger.managed:
        return None
    if not trigger.is_active():
        return Dormant.SWITCHED_OFF
    if read(trigger.uses_role):
        return None
    if has_no_one_policy(inventory, trigger.target):
        return Dormant.MOOT
    if inventory.is_elsewhere(trigger.target):
        raise Unknown(ELSEWHERE)
    if (admission := read(trigger.admission)) == "allows":
        return None
    if is_overwritten(inventory, trigger.target):
        return Dormant.MOOT
    if _is_undeliverable(inventory, trigger):
        return Dormant.MASKED
    target = inventory.name(trigger.target) + (f":{trigger.qualifier}" if trigger.qualifier else "")
    outcome = "the deployment will fail" if trigger.kind == "s3" and not inventory.live else "no event arrives"
    problem = refusal_clause(admission, trigger.principal or principal_name(PUSHED[trigger.kind].service))
    if doubt := unless_granted(trigger.grantor):
        severity = Severity.VERIFY
    elif admission == "no policy here":
        severity, doubt = Severity.MEDIUM, " It is an output, so another stack may attach one."
    else:
        severity = Severity.HIGH
    return Verdict(
        severity=severity,
        message=f"The {sender_name(inventory, trigger)} sends to {target}, {problem}, so {outcome}.{doubt}",
        values="no policy" if admission.startswith("no policy") else "policy does not admit the sender",
        resource=trigger.target,
        related=[trigger.source],
        fix=permit(inventory, trigger, OF_TARGET, admission),
    )


def _is_undeliverable(inventory: AwsInventory, trigger: PushTrigger) -> bool:
    """Tells whether undeliverable-target reports this trigger."""
    by_key = attempt(key_refusal, inventory, trigger)
    if inventory.live:
        return bool(missing_part(inventory, trigger) or by_key.open())
    # In code, a key is often declared elsewhere, and the policy refuses whatever that key allows.
    return bool(by_key.value)
