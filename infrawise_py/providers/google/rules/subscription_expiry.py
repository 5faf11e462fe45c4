"""A subscription is deleted after 31 idle days.

That is the default with no expiration_policy. What its topic gets after that is discarded.

Severity: medium for a pull subscription on a dead-letter topic, which is idle when all is well; verify for a push
subscription. Quiet if any policy is written, and for other pull subscriptions and exports.

Make it never expire.

https://cloud.google.com/pubsub/docs/subscription-properties
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.delivery import Deliveries, turn
from infrawise_py.model.facts import read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.google.provider import Trigger
from infrawise_py.rules._shared import delivery_rule


@delivery_rule("subscription-expiry", lambda _, each: each.kind in ("push", "pull"), safe_fix="never expiring")
def check(_: Deliveries, trigger: Trigger) -> Verdict | None:
    is_pushed = trigger.kind == "push"
    if not (is_pushed or read(trigger.reads_dead_letters)) or not read(trigger.idle_lifetime):
        return None
    return Verdict(
        severity=Severity.VERIFY if is_pushed else Severity.MEDIUM,
        message=f"{trigger.name} has no expiration_policy, so Pub/Sub deletes it after 31 days "
        + (
            "with no successful push. No change is needed if its topic is never that quiet."
            if is_pushed
            else "in which nobody pulls from it, and the dead letters that come after that are discarded."
        ),
        values="expires after 31 idle days",
        fix=Fix("Make it never expire.", turn(trigger, "idle_lifetime", ""), safe=True),
    )
