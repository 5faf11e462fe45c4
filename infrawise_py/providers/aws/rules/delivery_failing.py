"""An EventBridge rule or an SNS topic is giving up on deliveries.

Whoever published the event was told that it succeeded. The function never ran, so none of its metrics shows it.

Severity: high if some were lost, and medium if a dead-letter queue took them all. Needs --metrics. Quiet for a topic
that also has HTTP, mail or phone subscribers, since SNS counts their failures with the rest. Where a finding on a
policy, a key or a deleted target explains it, that finding carries the count.

Check each target: that it exists, that its policy and key admit the sender, and that a rule's role may reach it. A
dead-lettered event carries the error's code in its attributes.

https://docs.aws.amazon.com/eventbridge/latest/userguide/eb-monitoring.html
"""

from typing import NamedTuple

from infrawise_py.base.words import count, some
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, attempt
from infrawise_py.model.fixes import Fix
from infrawise_py.model.inventory import group
from infrawise_py.model.symptoms import when
from infrawise_py.model.verdicts import Dormant, Severity, Worse
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.measured import measurement
from infrawise_py.providers.aws.reasoning.observed import fate_of
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.rules import fifo_needs_deduplication, sender_not_permitted, undeliverable_target
from infrawise_py.providers.aws.rules._shared import rule, sender_name

_EXPLAINING = (sender_not_permitted.check, undeliverable_target.check, fifo_needs_deduplication.check)


class Sender(NamedTuple):
    """Holds a rule or a topic, with its triggers."""

    arn: str
    triggers: tuple[PushTrigger, ...]


def _senders(inventory: AwsInventory) -> Many[Sender]:
    triggers = (inventory.subscriptions + inventory.rule_targets).unless(
        lambda trigger: trigger.managed or inventory.is_elsewhere(trigger.source) or not trigger.is_active()
    )
    by_source = group(triggers.known(), lambda trigger: trigger.source)
    return Many((Sender(*pair) for pair in by_source.items()), triggers.gap)


@rule(
    "delivery-failing",
    _senders,
    needs=Needs.METRICS,
    worse=Worse("the number of failed deliveries", lambda failed, _: failed, by=10),
    follows_load=True,
)
def check(inventory: AwsInventory, sender: Sender) -> Verdict | Dormant | None:
    refusals = measurement(sender.triggers[0].refusals)
    if refusals is None:
        return None
    if any(_is_explained(inventory, trigger) for trigger in sender.triggers):
        return Dormant.MASKED
    targets = list(dict.fromkeys(trigger.target for trigger in sender.triggers))
    names = some([inventory.name(target) for target in targets])
    advice = "Check that each target exists, and that its policy and key admit the sender, or the target's role."
    if refusals.lost < refusals.count:
        advice += " Each dead-lettered event has the error's code in its attributes."
    else:
        advice += " A dead-letter queue would keep the events, each with the error's code."
    return Verdict(
        severity=Severity.HIGH if refusals.lost else Severity.MEDIUM,
        message=f"The {sender_name(inventory, sender.triggers[0])}, which sends to {names}, gave up on "
        f"{refusals.count} of {count(refusals.out_of or 0, 'delivery', 'deliveries')} {when(refusals)}. "
        f"{fate_of(refusals)}",
        values=f"{refusals.count} failed, {refusals.lost} lost",
        related=targets,
        symptom=refusals,
        fix=Fix(advice),
    )


def _is_explained(inventory: AwsInventory, trigger: PushTrigger) -> bool:
    if trigger.target_kind == "other":  # Of such a target, it is only judged whether it exists.
        return trigger.target in inventory.missing
    return any(isinstance(attempt(other.check, inventory, trigger).value, Verdict) for other in _EXPLAINING)
