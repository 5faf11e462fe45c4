"""Reads what decides whether a message can be delivered at all: policies, topics with their keys, and alarms."""

import asyncio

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
    """Reads the alarms, if there is a dead-letter queue, and the topics that services and those alarms send to."""
    # `why` judges no alarm.
    dlqs = set() if inventory.is_partial else {queue.arn for queue in dead_letter_queues(inventory).known()}
    listed = in_order(await alarms.read_alarms(gateway)) if dlqs else inventory.alarms
    on_dlqs = [alarm for alarm in listed.known() if alarm.queue in dlqs or alarm.queue == "*"]
    wanted = sent_to(gateway, inventory, "topic")
    for alarm in on_dlqs:
        wanted.update(filter(gateway.holds, unseal(alarm.actions, ())))
    topics = await gathered(sns.read_topic(gateway, arn, presence) for arn in sorted(wanted))
    encrypted = {topic.arn for topic in topics.known() if unseal(topic.kms_key, None)}
    # An alarm with no action, or with encrypted topics alone, may reach nobody unless something relays it.
    if any(encrypted.issuperset(unseal(alarm.actions, ())) for alarm in on_dlqs):
        listed = await alarms.with_relays(gateway, listed)
    return {"topics": topics, "alarms": listed}
