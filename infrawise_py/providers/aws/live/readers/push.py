"""Push triggers, found from the source's side: SNS, EventBridge, Scheduler, Pipes and S3."""

from collections import Counter
from typing import Any

from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.inventory import OUT_OF_SCOPE
from infrawise_py.providers.aws.live import calls, replies
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.readers import Facts, gathered
from infrawise_py.providers.aws.live.readers.mappings import filter_fact
from infrawise_py.providers.aws.live.readers.queues import redrive_facts
from infrawise_py.providers.aws.resources import PushTrigger, Resource

MAX_OTHER_SUBSCRIPTIONS = 200
_PERSONAL = ("sms", "application", "email", "email-json")
_STOPPED_PIPE = ("STOPPED", "STOPPING", "DELETING", "CREATE_FAILED", "START_FAILED")


def push_trigger(fact: Facts, kind: str, source: str, endpoint: str, **settings: Any) -> PushTrigger:
    target, qualifier = arns.split_qualifier(endpoint)
    usual: dict[str, Any] = {
        "name": arns.short_name(source),
        "target_kind": arns.target_kind(target),
        "active": fact("Enabled", True),
        "asynchronous": fact("Asynchronous", kind != "pipe"),
        "dead_letter_target": fact("DeadLetterConfig", None),
        "uses_role": fact("UsesRole", False),
    }

    return PushTrigger(
        arn=fact.resource, kind=kind, source=source, target=target, qualifier=qualifier, **usual | settings
    )


async def _listed_subscriptions(gateway: Gateway) -> Many[replies.Subscription]:
    listed = (await gateway.pages(calls.LIST_SUBSCRIPTIONS)).items(lambda page: page.subscriptions)
    return listed.where(lambda item: item.subscription_arn.startswith("arn:"))  # An unconfirmed one has no ARN.


def _subscription(item: replies.Subscription, dead_letter_target: Fact[str | None]) -> Many[PushTrigger]:
    fact, endpoint = Facts(calls.LIST_SUBSCRIPTIONS.operation, item.subscription_arn), item.target or item.protocol
    return Many([push_trigger(fact, "sns", item.topic_arn, endpoint, dead_letter_target=dead_letter_target)])


async def _read_subscription(gateway: Gateway, item: replies.Subscription) -> Many[PushTrigger]:
    arn, call = item.subscription_arn, calls.GET_SUBSCRIPTION
    is_own = gateway.scope.holds(arn)
    reply = await (gateway.get if is_own else gateway.try_to_get)(call, arn, SubscriptionArn=arn)
    if not isinstance(reply, Failure):
        return _subscription(item, redrive_facts(reply.attributes.redrive_policy, Facts(call.operation, arn))[0])
    if is_own and reply.gone:
        return Many()
    return _subscription(item, Fact.unread(reply.gap(call) if is_own else OUT_OF_SCOPE))


async def read_subscriptions(gateway: Gateway) -> Many[PushTrigger]:
    """Those that send to a function or a queue."""
    listed = await _listed_subscriptions(gateway)
    return await gathered((_read_subscription(gateway, item) for item in listed.known() if item.target), listed)


async def read_other_subscriptions(gateway: Gateway) -> Many[PushTrigger]:
    """Those of URLs, mailboxes and phones. They matter only for their dead-letter queues, and can be countless."""
    others = [item for item in (await _listed_subscriptions(gateway)).known() if not item.target]
    others.sort(key=lambda item: (item.protocol in _PERSONAL, item.subscription_arn))
    found = await gathered(_read_subscription(gateway, item) for item in others[:MAX_OTHER_SUBSCRIPTIONS])
    gap = Gap(f"only {MAX_OTHER_SUBSCRIPTIONS} subscriptions of URLs, mailboxes and phones are read in a region")
    # One stands for all of a topic's that are left.
    left = {item.topic_arn: item for item in others[MAX_OTHER_SUBSCRIPTIONS:]}.values()
    return found + Many(left).expand(lambda item: _subscription(item, Fact.unread(gap)).known())


async def read_rule_targets(gateway: Gateway) -> Many[PushTrigger]:
    async def read_rule(bus: str, rule: replies.Named) -> Many[PushTrigger]:
        def trigger(target: replies.EventTarget) -> PushTrigger:
            fact = Facts(calls.LIST_TARGETS.operation, f"{rule.arn}#{target.id}")
            return push_trigger(
                fact,
                "eventbridge",
                rule.arn,
                target.arn,
                active=Facts(calls.LIST_RULES.operation, rule.arn)("Enabled", rule.state != "DISABLED"),
                dead_letter_target=fact("DeadLetterConfig", target.dead_letter_config.arn or None),
                uses_role=fact("UsesRole", bool(target.role_arn)),
                managed=bool(rule.managed_by),
            )

        listing = await gateway.pages(calls.LIST_TARGETS, rule.arn, Rule=rule.name, EventBusName=bus, Limit=100)
        return listing.items(lambda page: map(trigger, page.targets))

    async def read_bus(bus: str) -> Many[PushTrigger]:
        listing = await gateway.pages(
            calls.LIST_RULES, gateway.arn("events", f"event-bus/{bus}"), EventBusName=bus, Limit=100
        )
        rules = listing.items(lambda page: page.rules)
        return await gathered((read_rule(bus, rule) for rule in rules.known()), rules)

    buses = (await gateway.pages(calls.LIST_BUSES, Limit=100)).items(lambda page: page.event_buses)
    return await gathered(map(read_bus, sorted({"default", *(bus.name for bus in buses.known())})), buses)


async def read_schedules(gateway: Gateway, *, has_queues: bool) -> Many[PushTrigger]:
    async def read_one(item: replies.Schedule) -> Many[PushTrigger]:
        # Its DLQ matters only as the role of a queue.
        target: Fact[str | None] = Fact.unread(Gap("the region has no queue, so it was not read", by_design=True))
        if has_queues:
            reply = await gateway.get(calls.GET_SCHEDULE, item.arn, Name=item.name, GroupName=item.group_name)
            if not isinstance(reply, Failure):
                target = Fact("DeadLetterConfig", reply.target.dead_letter_config.arn or None, "GetSchedule", item.arn)
            elif reply.gone:
                return Many()
            else:
                target = Fact.unread(reply.gap(calls.GET_SCHEDULE))
        fact = Facts(calls.LIST_SCHEDULES.operation, item.arn)
        active = fact("Enabled", item.state != "DISABLED")
        return Many(
            [push_trigger(fact, "scheduler", item.arn, item.target.arn, active=active, dead_letter_target=target)]
        )

    listed = (await gateway.pages(calls.LIST_SCHEDULES, MaxResults=100)).items(lambda page: page.schedules)
    return await gathered(map(read_one, listed.known()), listed)


async def read_pipes(gateway: Gateway, polled: set[str]) -> Many[PushTrigger]:
    async def read_one(pipe: replies.Pipe) -> Many[PushTrigger]:
        fact = Facts(calls.LIST_PIPES.operation, pipe.arn)
        settings: dict[str, Any] = {
            "name": pipe.name,
            "active": fact("Enabled", pipe.current_state not in _STOPPED_PIPE),
        }
        # Only a stream's pipe has a DLQ, and a filter matters only where a queue has a second consumer.
        kind = arns.source_kind(pipe.source)
        if kind in ("kinesis", "dynamodb") or (kind == "sqs" and (pipe.source in polled or readers[pipe.source] > 1)):
            reply = await gateway.get(calls.DESCRIBE_PIPE, pipe.arn, Name=pipe.name)
            if not isinstance(reply, Failure):
                described = Facts(calls.DESCRIBE_PIPE.operation, pipe.arn)
                settings["dead_letter_target"] = described("DeadLetterConfig", reply.dead_letter_arn)
                settings["filter_digest"] = filter_fact(reply, described)
            elif reply.gone:
                return Many()
            else:
                settings["filter_digest" if kind == "sqs" else "dead_letter_target"] = Fact.unread(
                    reply.gap(calls.DESCRIBE_PIPE)
                )
        triggers = [push_trigger(fact, "pipe", pipe.source, pipe.target, **settings)]
        if pipe.enrichment and arns.target_kind(pipe.enrichment) == "function":
            enriching = Facts(fact.origin, f"{pipe.arn}#enrichment")
            triggers.append(push_trigger(enriching, "pipe", pipe.arn, pipe.enrichment, active=settings["active"]))
        return Many(triggers)

    listed = (await gateway.pages(calls.LIST_PIPES, Limit=100)).items(lambda page: page.pipes)
    readers = Counter(pipe.source for pipe in listed.known())
    return await gathered(map(read_one, listed.known()), listed)


async def read_notifications(gateway: Gateway) -> Many[PushTrigger]:
    async def read_bucket(name: str) -> Many[PushTrigger]:
        arn, call = f"arn:{arns.partition(gateway.region)}:s3:::{name}", calls.GET_NOTIFICATIONS
        reply = await gateway.get(call, arn, Bucket=name)
        if isinstance(reply, Failure):
            return Many([], None if reply.gone else reply.gap(call))
        return Many(
            push_trigger(Facts(call.operation, f"{arn}#{target}"), "s3", arn, target) for target in reply.targets
        )

    listing = await gateway.pages(calls.LIST_BUCKETS, BucketRegion=gateway.region, MaxBuckets=1000)
    buckets = listing.items(lambda page: page.buckets)
    here = (bucket.name for bucket in buckets.known() if bucket.bucket_region in (None, gateway.region))
    return await gathered(map(read_bucket, here), buckets)


async def read_topic(gateway: Gateway, arn: str, presence: Presence) -> Many[Resource]:
    """Only whether it exists."""
    reply = await gateway.get(calls.GET_TOPIC, arn, TopicArn=arn)
    if isinstance(reply, Failure):
        presence.note(arn, calls.GET_TOPIC, reply, listed=False)
        return Many()
    return Many([Resource(arn=arn, name=arns.short_name(arn))])
