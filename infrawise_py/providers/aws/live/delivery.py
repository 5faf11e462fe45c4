"""Reads what decides whether a message can be delivered at all: policies, topics with their keys, and alarms."""

import asyncio

from msgspec.structs import replace

from infrawise_py.model.facts import Many, unseal
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import AwsInventory
from infrawise_py.providers.aws.live import receivers
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.listings import in_order
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.services import alarms, kms, permissions, sns
from infrawise_py.providers.aws.live.sourcing import gathered
from infrawise_py.providers.aws.reasoning.dead_letters import dead_letter_queues
from infrawise_py.providers.aws.resources import Alarm, PushTrigger, Topic
from infrawise_py.providers.aws.triggers import PUSHED, TargetKind


def sent_to(gateway: Gateway, inventory: AwsInventory, kind: TargetKind) -> set[str]:
    """Returns the local resources of one kind that SNS, EventBridge and S3 send to, dead-letter queues included."""
    targets: set[str | None] = set()
    for trigger in inventory.push_triggers.known():
        if PUSHED[trigger.kind].as_a_service:
            targets.update((trigger.target, unseal(trigger.dead_letter_target, None)))
    return {arn for arn in targets if arn and arns.target_kind(arn) == kind and gateway.holds(arn)}


async def with_admissions(gateway: Gateway, inventory: AwsInventory) -> dict[str, Many[PushTrigger]]:
    """Returns the listings of triggers that send as a service, with what their targets' policies say of each."""

    async def judged(trigger: PushTrigger) -> Many[PushTrigger]:
        return Many([replace(trigger, **await permissions.read_admissions(gateway, trigger, inventory.missing))])

    listings = {row.listing: inventory.listings[row.listing] for row in PUSHED.values() if row.as_a_service}
    results = await asyncio.gather(*(gathered(map(judged, listing.known())) for listing in listings.values()))
    return {name: result.doubting(listings[name]) for name, result in zip(listings, results, strict=True)}


async def topics_and_alarms(gateway: Gateway, inventory: AwsInventory, presence: Presence) -> dict[str, Many[object]]:
    """Reads the alarms, if there is a dead-letter queue, and the topics that anything or those alarms send to."""
    # `why` judges no alarm.
    dlqs = set() if inventory.is_partial else {queue.arn for queue in dead_letter_queues(inventory).known()}
    listed = in_order(await alarms.read_alarms(gateway)) if dlqs else inventory.alarms
    on_dlqs = [alarm for alarm in listed.known() if alarm.queue in dlqs or alarm.queue == "*"]
    by_services = sent_to(gateway, inventory, "topic")  # Only these need their keys to admit the sender.
    for alarm in on_dlqs:
        by_services.update(filter(gateway.holds, unseal(alarm.actions, ())))
    by_others = {arn for arn in receivers.named_in(gateway, inventory) if arns.target_kind(arn) == "topic"}

    async def with_key(topic: Topic) -> Topic:
        return await kms.with_key(gateway, topic) if topic.arn in by_services else topic

    read = await sns.read_topics(gateway, sorted(by_services | by_others), presence)
    topics = {topic.arn: topic for topic in await asyncio.gather(*map(with_key, read))}
    judged = [await permissions.with_topic_policies(gateway, alarm, topics) for alarm in on_dlqs]
    listed = in_order(listed + Many(judged))
    if any(_may_reach_nobody(alarm, topics, presence) for alarm in judged):
        listed = await alarms.with_relays(gateway, listed)
    return {"topics": Many(topics.values()), "alarms": listed}


def _may_reach_nobody(alarm: Alarm, topics: dict[str, Topic], presence: Presence) -> bool:
    """Tells whether every action of an alarm may fail, so that it matters whether something relays it."""

    def may_fail(action: str) -> bool:
        if action not in topics:
            return action in presence.missing
        is_unheard = unseal(topics[action].subscribers, None) == 0
        return is_unheard or bool(unseal(topics[action].kms_key, None)) or action in unseal(alarm.refused_by, ())

    return all(map(may_fail, unseal(alarm.actions, ())))
