"""Events are sent to a topic that has no subscription, or match a rule that has no target.

Both accept an event and discard it, and the sender is told that it succeeded. A subscription that was never confirmed
gets nothing either.

Severity: verify. A topic is judged only if a setting sends to it: a rule, a schedule, a pipe, a bucket, a task, a
destination or a dead-letter queue. No change is needed if nothing is meant to listen yet. Quiet on a rule that is
disabled, or that an AWS service manages.

Add the subscription or the target, or stop sending there.

https://docs.aws.amazon.com/sns/latest/dg/sns-create-subscribe-endpoint-to-topic.html
"""

from infrawise_py.base.words import some
from infrawise_py.checking.engine import Needs, Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.graph import Edge
from infrawise_py.model.verdicts import Dormant, Severity
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.edges import declared_graph, edges_into
from infrawise_py.providers.aws.resources import EventRule, Topic
from infrawise_py.providers.aws.rules._shared import no_subscriber, rule


def _senders(inventory: AwsInventory, topic: Topic) -> Many[Edge]:
    return edges_into(inventory, declared_graph(inventory), topic.arn)


def _subjects(inventory: AwsInventory) -> Many[EventRule | Topic]:
    graph = declared_graph(inventory)
    sent_to = {edge.target for edge in graph.known} - inventory.missing.keys()
    topics = (
        inventory.topic(arn) for arn in sorted(sent_to) if inventory.is_topic(arn) and not inventory.is_elsewhere(arn)
    )
    return Many(topics, graph.gap) + inventory.rules.where(lambda event_rule: not event_rule.managed)


@rule("no-subscribers", _subjects, needs=Needs.LIVE_ACCOUNT, follows_load=True)
def check(inventory: AwsInventory, subject: EventRule | Topic) -> Verdict | Dormant | None:
    if isinstance(subject, EventRule):
        return _of_a_rule(subject)
    lack = no_subscriber(subject)
    if lack is None:
        return None
    senders = list(dict.fromkeys(edge.source for edge in _senders(inventory, subject).known()))
    return Verdict(
        severity=Severity.VERIFY,
        message=f"What {some([inventory.name(arn) for arn in senders])} {'sends' if len(senders) == 1 else 'send'} to "
        f"the topic {subject.name}, {lack.words}, is discarded. No change is needed if nothing is meant to listen yet.",
        values="no confirmed subscriber",
        related=senders,
        fix=Fix(lack.advice),
    )


def _of_a_rule(event_rule: EventRule) -> Verdict | Dormant | None:
    if read(event_rule.target_count):
        return None
    if not read(event_rule.active):
        return Dormant.SWITCHED_OFF
    return Verdict(
        severity=Severity.VERIFY,
        message=f"The rule {event_rule.name} is enabled and has no target, so what it matches goes nowhere. "
        "No change is needed if it is only there for its metrics.",
        values="no target",
        fix=Fix("Add a target, or delete the rule."),
    )
