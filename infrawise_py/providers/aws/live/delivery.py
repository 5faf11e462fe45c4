"""The reads that say whether a message can be delivered at all: policies, topics with their keys, and alarms."""

import asyncio
from typing import Any

from msgspec.structs import replace

from infrawise_py.model.facts import Many, unseal
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.listings import in_order
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.services import alarms, permissions, sns
from infrawise_py.providers.aws.live.sourcing import gathered
from infrawise_py.providers.aws.reasoning.dead_letters import dead_letter_queues
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.triggers import PUSHED


def sent_to(gateway: Gateway, inventory: AwsInventory, kind: str) -> set[str]:
    """What SNS, EventBridge and S3 send to, their dead-letter queues included."""
    triggers = (each for each in inventory.push_triggers.known() if PUSHED[each.kind].as_a_service)
    ends = (arn for each in triggers for arn in (each.target, unseal(each.dead_letter_target, None)) if arn)
    return {arn for arn in ends if arns.target_kind(arn) == kind and gateway.holds(arn)}


async def with_admissions(gateway: Gateway, inventory: AwsInventory) -> dict[str, Many[PushTrigger]]:
    async def judged(trigger: PushTrigger) -> Many[PushTrigger]:
        return Many([replace(trigger, **await permissions.read_admissions(gateway, trigger, inventory.missing))])

    listings = {row.listing: inventory.listings[row.listing] for row in PUSHED.values() if row.as_a_service}
    found = await asyncio.gather(*(gathered(map(judged, listing.known())) for listing in listings.values()))
    return {name: each.doubting(listings[name]) for name, each in zip(listings, found, strict=True)}


async def topics_and_alarms(gateway: Gateway, inventory: AwsInventory, presence: Presence) -> dict[str, Many[Any]]:
    dlqs = {queue.arn for queue in dead_letter_queues(inventory).known()}
    listed = in_order(await alarms.read_alarms(gateway)) if dlqs else inventory.alarms
    actions = [unseal(alarm.actions, ()) for alarm in listed.known() if alarm.queue in dlqs or alarm.queue == "*"]
    wanted = sent_to(gateway, inventory, "topic") | {arn for each in actions for arn in each if gateway.holds(arn)}
    topics = await gathered(sns.read_topic(gateway, arn, presence) for arn in sorted(wanted))
    keyed = {topic.arn for topic in topics.known() if unseal(topic.kms_key, None)}
    if any(keyed.issuperset(each) for each in actions):  # It may reach nobody by itself.
        listed = await alarms.with_relays(gateway, listed)
    return {"topics": topics, "alarms": listed}
