"""Finds a topic, a rule, a bucket or a state machine by its name, and the resources that its events go to."""

import asyncio
import re

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.services import events, s3, sns, states
from infrawise_py.providers.aws.live.sourcing import only
from infrawise_py.providers.aws.resources import PushTrigger, Sender
from infrawise_py.providers.aws.triggers import SENDER_KINDS, UNRESOLVED


async def find_senders(gateway: Gateway, name: str) -> Many[Sender]:
    """Returns the senders in this scope that have this name or ARN, even those with no target."""
    service, short_name = arns.parse(name).service, arns.short_name(name)
    if not re.fullmatch(r"[\w.-]{1,256}", short_name, re.ASCII):
        return Many()
    finders = {"sns": _topics_called, "events": _rules_called, "s3": _buckets_called, "states": _machines_called}
    found = await asyncio.gather(*(find(gateway, short_name) for key, find in finders.items() if service in ("", key)))
    return Many(sender_at(arn) for of_one_kind in found for arn in of_one_kind if not service or arn == name)


def sender_at(arn: str) -> Sender:
    return Sender(arn=arn, name=arns.short_name(arn), kind=SENDER_KINDS[arns.parse(arn).service])


async def _topics_called(gateway: Gateway, name: str) -> list[str]:
    arn = gateway.arn("sns", name)
    reply = await gateway.try_to_get(sns.GET_TOPIC, arn, TopicArn=arn)
    if not isinstance(reply, Failure) and reply.has_policy:  # Every topic has one.
        return [arn]
    topics = {item.topic_arn for item in (await sns.list_subscriptions(gateway)).known()}
    return sorted(topic for topic in topics if arns.short_name(topic).casefold() == name.casefold())


async def _rules_called(gateway: Gateway, name: str) -> list[str]:
    buses = await events.list_buses(gateway)
    listings = await asyncio.gather(*(events.list_rules(gateway, bus) for bus in buses.known()))
    return [rule.arn for rules in listings for rule in rules.known() if rule.name.casefold() == name.casefold()]


async def _buckets_called(gateway: Gateway, name: str) -> list[str]:
    return [s3.bucket_arn(gateway, bucket) for bucket in (await s3.list_buckets(gateway)).known() if bucket == name]


async def _machines_called(gateway: Gateway, name: str) -> list[str]:
    machines = (await states.list_machines(gateway)).known()
    return [arn for arn in machines if arns.short_name(arn).casefold() == name.casefold()]


async def ends_of(gateway: Gateway, senders: list[str]) -> set[str]:
    """Returns the senders' targets, and in turn the targets of those that are topics or state machines."""

    async def triggers_of(source: str) -> Many[PushTrigger]:
        match arns.parse(source).service:
            case "events":
                return (await events.read_rules(gateway, only(source))).rule_targets
            case "states":
                return (await states.read_machines(gateway, only(source))).tasks
            case "s3":
                return await s3.read_notifications(gateway, {}, only(source))
        return await sns.read_subscriptions(gateway, {source})

    async def targets_of(sources: list[str]) -> set[str]:
        listings = await asyncio.gather(*map(triggers_of, sources))
        triggers = (trigger for listing in listings for trigger in listing.known() if trigger.source in sources)
        return {trigger.target for trigger in triggers if trigger.target_kind != UNRESOLVED}

    ends: set[str] = set()
    while senders:
        found = await targets_of(senders) - ends
        ends |= found
        senders = sorted(filter(arns.sends_on, found))
    return ends
