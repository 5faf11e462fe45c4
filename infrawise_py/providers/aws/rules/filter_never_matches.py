"""A filter can never match, so what it was meant for is dropped for good.

There are three kinds. A DynamoDB mapping applies `numeric` to a number, which a stream writes as text: {"N": "5"}. A
bucket's prefix or suffix holds a * or a space, though S3 has no wildcards and writes a space as +. A queue's mapping
looks for a key in the body, where every known sender is an SNS subscription without raw delivery, so that the body is
SNS's envelope and the message is text inside it.

Severity: high for a bucket. For DynamoDB, high if every filter does so, and medium if only some do. Medium behind SNS's
envelope, since a program may send to the queue too. Quiet if an $or leaves another way to match. Encrypted filters
cannot be read.

Match the number as text. Write a prefix or a suffix as the start or the end of the key. Turn on raw message delivery,
or filter in the subscription.

https://docs.aws.amazon.com/lambda/latest/dg/with-ddb-filtering.html
https://docs.aws.amazon.com/AmazonS3/latest/userguide/notification-how-to-filtering.html
https://docs.aws.amazon.com/lambda/latest/dg/with-sqs-filtering.html
"""

from infrawise_py.base.words import some
from infrawise_py.checking.engine import Verdict
from infrawise_py.model.facts import Many, read
from infrawise_py.model.fixes import Fix
from infrawise_py.model.verdicts import Severity, Worse, share
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.reasoning.envelopes import wrapping_topics
from infrawise_py.providers.aws.resources import Mapping, PushTrigger
from infrawise_py.providers.aws.rules._shared import consumer_name, related_arns, rule, sender_name


def _subjects(inventory: AwsInventory) -> Many[Mapping | PushTrigger]:
    filtered = inventory.active_mappings("sqs").unless(lambda mapping: read(mapping.filter_digest) is None)
    return inventory.active_mappings("dynamodb") + filtered + inventory.notifications


@rule("filter-never-matches", _subjects, worse=Worse("the share of filters that cannot match", share, times=1.2))
def check(inventory: AwsInventory, trigger: Mapping | PushTrigger) -> Verdict | None:
    if isinstance(trigger, PushTrigger):
        return _of_a_bucket(inventory, trigger)
    return _of_a_queue(inventory, trigger) if trigger.kind == "sqs" else _of_a_table(inventory, trigger)


def _of_a_table(inventory: AwsInventory, mapping: Mapping) -> Verdict | None:
    dead, total = read(mapping.dead_filters)
    if not dead or not mapping.is_active():
        return None
    verb = "apply" if 1 < dead < total else "applies"
    harm = "no record reaches it" if dead == total else "the records meant for that are dropped"
    return Verdict(
        severity=Severity.HIGH if dead == total else Severity.MEDIUM,
        message=f"{_which(inventory, mapping, dead, total)} {verb} numeric to an N value, which arrives as text, so "
        f"{harm}.",
        values=f"{dead} of {total} filters",
        resource=mapping.function,
        related=related_arns(mapping),
        fix=Fix('Match the number as text, such as {"N": ["5"]}, or compare it in the handler.'),
    )


def _of_a_queue(inventory: AwsInventory, mapping: Mapping) -> Verdict | None:
    dead, total = read(mapping.payload_filters)
    if not dead or not mapping.is_active():
        return None
    topics = wrapping_topics(inventory, inventory.queue(mapping.source))
    if not topics:
        return None
    verb = "look" if 1 < dead < total else "looks"
    harm = "every message is deleted unread" if dead == total else "the messages meant for that are deleted unread"
    return Verdict(
        severity=Severity.MEDIUM,
        message=f"{_which(inventory, mapping, dead, total)} {verb} in the body for a key that SNS's envelope lacks. "
        f"Only {some([inventory.name(topic) for topic in topics])} is known to send there, without raw delivery, so "
        f"{harm}.",
        values=f"{dead} of {total} filters",
        resource=mapping.function,
        related=[*related_arns(mapping), *topics],
        fix=Fix(
            "Filter in the subscription, with FilterPolicyScope MessageBody. Or turn on RawMessageDelivery, once the "
            "handler no longer unwraps the envelope."
        ),
    )


def _of_a_bucket(inventory: AwsInventory, notification: PushTrigger) -> Verdict | None:
    flaws = read(notification.dead_key_filters)
    if not flaws or not notification.is_active():
        return None
    advice = []
    if any("*" in flaw for flaw in flaws):
        advice.append("Take the * out: a prefix is the start of a key, and a suffix its end, such as .csv.")
    if any("space" in flaw for flaw in flaws):
        advice.append("Write each space as +.")
    return Verdict(
        severity=Severity.HIGH,
        message=f"A notification from the {sender_name(inventory, notification)} to "
        f"{inventory.name(notification.target)} has {some(flaws)}, which S3 never matches, so it reports no object.",
        values=" and ".join(flaws),
        resource=notification.target,
        related=[notification.source],
        fix=Fix(" ".join(advice)),
    )


def _which(inventory: AwsInventory, mapping: Mapping, dead: int, total: int) -> str:
    """Names the filters that cannot match, as the start of a sentence."""
    if dead < total:
        which = f"{dead} of the {total} filters"
    elif total > 1:
        which = "Every filter"
    else:
        which = "The filter"
    return f"{which} of {consumer_name(inventory, mapping)} on {inventory.name(mapping.source)}"
