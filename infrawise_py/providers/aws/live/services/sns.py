"""Reads SNS subscriptions, and the topics that services and alarms send to."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import OUT_OF_SCOPE
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import PREDATES, Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.services.sqs import (
    AttributesReply,
    TextAttributes,
    redact_policy,
    redrive_facts,
    whole_number,
)
from infrawise_py.providers.aws.live.sourcing import Facts, gathered, push_trigger
from infrawise_py.providers.aws.resources import PushTrigger, Topic

MAX_OTHER_SUBSCRIPTIONS = 200
_PERSONAL = ("sms", "application", "email", "email-json")


class Subscription(Reply, frozen=True):
    subscription_arn: str
    topic_arn: str
    protocol: str = ""
    target: str | None = None  # The endpoint, only where it is a function or a queue.


class Subscriptions(Page, frozen=True):
    subscriptions: tuple[Subscription, ...] = ()


def _redact_subscriptions(raw: Raw, _: Context) -> Raw:
    def target(item: Raw) -> str | None:
        return item.get("Endpoint") if item.get("Protocol") in ("lambda", "sqs") else None

    return {"Subscriptions": [item | {"Target": target(item)} for item in raw.get("Subscriptions", [])]}


def _redact_subscription(raw: Raw, _: Context) -> Raw:
    """Gives the default where it is left out, so that only an older recording lacks it."""
    return {"Attributes": {"RawMessageDelivery": "false"} | (raw.get("Attributes") or {})}


_sns = Service("sns", 30, gone=("NotFound",))
LIST_SUBSCRIPTIONS = _sns("ListSubscriptions", Subscriptions, _redact_subscriptions, root=True)
GET_SUBSCRIPTION = _sns("GetSubscriptionAttributes", AttributesReply, _redact_subscription)
GET_TOPIC = _sns("GetTopicAttributes", AttributesReply, redact_policy, since=4)


async def list_subscriptions(gateway: Gateway) -> Many[Subscription]:
    listed = (await gateway.pages(LIST_SUBSCRIPTIONS)).items(lambda page: page.subscriptions)
    return listed.where(lambda item: item.subscription_arn.startswith("arn:"))  # An unconfirmed one has no ARN.


def _subscription(item: Subscription, dead_letter_target: Fact[str | None], raw: Fact[bool]) -> Many[PushTrigger]:
    fact, endpoint = Facts(LIST_SUBSCRIPTIONS.operation, item.subscription_arn), item.target or item.protocol
    return Many([push_trigger(fact, "sns", item.topic_arn, endpoint, dead_letter_target=dead_letter_target, raw=raw)])


def _unread_subscription(item: Subscription, gap: Gap) -> Many[PushTrigger]:
    return _subscription(item, Fact.unread(gap), Fact.unread(gap))


async def _read_subscription(gateway: Gateway, item: Subscription) -> Many[PushTrigger]:
    arn, call = item.subscription_arn, GET_SUBSCRIPTION
    is_local = gateway.holds(arn)
    if is_local:
        reply = await gateway.get(call, arn, SubscriptionArn=arn)
    else:  # The topic's account may never allow it.
        reply = await gateway.try_to_get(call, arn, SubscriptionArn=arn)
    if not isinstance(reply, Failure):
        fact, raw = Facts(call.operation, arn), reply.attributes.raw_message_delivery
        is_raw = fact.unless_older("RawMessageDelivery", None if raw is None else raw.lower() == "true")
        return _subscription(item, redrive_facts(reply.attributes.redrive_policy, fact)[0], is_raw)
    if is_local and reply.gone:
        return Many()
    return _unread_subscription(item, reply.gap(call) if is_local else OUT_OF_SCOPE)


async def read_subscriptions(gateway: Gateway, near: Collection[str] | None = None) -> Many[PushTrigger]:
    """Reads the subscriptions that send to a function or a queue: all, or those with an end in `near`."""
    listed = await list_subscriptions(gateway)
    if near is not None:
        listed = listed.where(lambda item: item.topic_arn in near or arns.split_qualifier(item.target or "")[0] in near)
    return await gathered((_read_subscription(gateway, item) for item in listed.known() if item.target), listed)


async def read_other_subscriptions(gateway: Gateway) -> Many[PushTrigger]:
    """Reads a limited number of the subscriptions of URLs, mailboxes and phones.

    They matter only for their dead-letter queues, and can be countless.
    """
    others = [item for item in (await list_subscriptions(gateway)).known() if not item.target]
    others.sort(key=lambda item: (item.protocol in _PERSONAL, item.subscription_arn))
    subscriptions = await gathered(_read_subscription(gateway, item) for item in others[:MAX_OTHER_SUBSCRIPTIONS])
    gap = Gap(f"only {MAX_OTHER_SUBSCRIPTIONS} subscriptions of URLs, mailboxes and phones are read in a region")
    # One stands for all of a topic's that are left.
    left = {item.topic_arn: item for item in others[MAX_OTHER_SUBSCRIPTIONS:]}.values()
    return subscriptions + Many(left).expand(lambda item: _unread_subscription(item, gap).known())


async def topics_with_other_subscribers(gateway: Gateway) -> set[str]:
    """Returns the topics that send to something other than a function or a queue."""
    return {item.topic_arn for item in (await list_subscriptions(gateway)).known() if not item.target}


def ask_topic(gateway: Gateway, arn: str) -> asyncio.Future[AttributesReply | Failure]:
    return gateway.get(GET_TOPIC, arn, TopicArn=arn)


async def read_topics(gateway: Gateway, wanted: Sequence[str], presence: Presence) -> list[Topic]:
    """Reads topics, but not their keys. Of one that is left out, `presence` says why."""
    replies = await asyncio.gather(*(ask_topic(gateway, arn) for arn in wanted))
    subscriptions = await list_subscriptions(gateway) if wanted else Many()
    listed = Counter(item.topic_arn for item in subscriptions.known())
    topics = []
    for arn, reply in zip(wanted, replies, strict=True):
        if isinstance(reply, Failure):
            presence.note(arn, GET_TOPIC, reply, listed=False)
            continue
        key = Fact("KmsMasterKeyId", reply.attributes.kms_master_key_id or None, GET_TOPIC.operation, arn)
        topic = Topic(arn=arn, name=arns.short_name(arn), kms_key=key if reply.policy else Fact.unread(PREDATES))
        topics.append(_with_subscribers(topic, reply.attributes, listed[arn], subscriptions.gap))
    return topics


def _with_subscribers(topic: Topic, attributes: TextAttributes, listed: int, listing_gap: Gap | None) -> Topic:
    """Counts a topic's subscribers. Its own count can lag, and the listing lacks other accounts', so 0 takes both."""
    fact = Facts(GET_TOPIC.operation, topic.arn)
    confirmed = whole_number(attributes.subscriptions_confirmed)
    subscribers = fact.unless_older("SubscriptionsConfirmed", confirmed)
    if listed and not confirmed:
        subscribers = Fact("Subscriptions", listed, LIST_SUBSCRIPTIONS.operation, topic.arn)
    elif listing_gap and confirmed == 0:
        subscribers = Fact.unread(listing_gap)
    unconfirmed = fact.unless_older("SubscriptionsPending", whole_number(attributes.subscriptions_pending))
    return replace(topic, subscribers=subscribers, unconfirmed=unconfirmed)
