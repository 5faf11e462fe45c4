"""The alarms on a dead-letter queue publish only to topics whose key refuses CloudWatch.

The alarm changes state, and nobody is told. alias/aws/sns admits no service, and a customer key must allow
cloudwatch.amazonaws.com.

Severity: medium. Quiet if any action can be delivered, or if a composite alarm or a rule uses the alarm.

Give the topic a customer key that admits CloudWatch.

https://docs.aws.amazon.com/sns/latest/dg/sns-key-management.html
"""

from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, Unknown, read
from infrawise_py.model.verdicts import Severity
from infrawise_py.providers.aws.fixes.permissions import admit_to_key
from infrawise_py.providers.aws.inventory import ELSEWHERE, AwsInventory
from infrawise_py.providers.aws.reasoning import keys
from infrawise_py.providers.aws.reasoning.admission import alarms_on
from infrawise_py.providers.aws.reasoning.dead_letters import dead_letter_queues
from infrawise_py.providers.aws.resources import OTHER_ACTION, Queue
from infrawise_py.providers.aws.rules._shared import rule


def _subjects(inventory: AwsInventory) -> Many[Queue]:
    return dead_letter_queues(inventory).unless(lambda queue: not alarms_on(inventory, queue).first())


@rule("alarm-undeliverable", _subjects)
def check(inventory: AwsInventory, queue: Queue) -> Verdict | None:
    def gets_through(action: str) -> bool:
        if action != OTHER_ACTION and inventory.is_elsewhere(action):
            raise Unknown(ELSEWHERE)
        return (
            action == OTHER_ACTION
            or action in inventory.missing
            or not keys.refusal(inventory.topic(action), "cloudwatch")
        )

    alarms = alarms_on(inventory, queue)
    actions = alarms.expand(lambda alarm: read(alarm.actions))
    if actions.first(gets_through) or not actions.known() or alarms.first(lambda alarm: read(alarm.relayed)):
        return None
    topic = inventory.topic(actions.known()[0])
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"The alarm on {queue.name} publishes to {topic.name}, {keys.refusal(topic, 'cloudwatch')}, so nobody "
        "is told of dead letters.",
        values="key does not admit CloudWatch",
        related=actions.known(),
        fix=admit_to_key(inventory, topic, "cloudwatch"),
    )
