"""Reads the CloudWatch alarms that watch queues."""

import asyncio
import re

from msgspec.structs import replace

from infrawise_py.model.facts import Fact, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.services.events import list_rules
from infrawise_py.providers.aws.reasoning.watches import used_by_composite, watches
from infrawise_py.providers.aws.resources import OTHER_ACTION, Alarm


class AlarmWatch(Reply, frozen=True):
    alarm: str
    queue: str
    metric: str
    actions: tuple[str, ...] | None = None  # Its topics.


class Alarms(Page, frozen=True):
    watches: tuple[AlarmWatch, ...] = ()
    in_composites: tuple[str, ...] = ()


def _actions(alarm: Raw) -> list[str]:
    """Returns the topics that an alarm notifies. One marker stands for all its other actions."""
    if not alarm.get("ActionsEnabled", True):
        return []
    return sorted({arn if arns.target_kind(arn) == "topic" else OTHER_ACTION for arn in alarm.get("AlarmActions", [])})


def _redact_alarms(raw: Raw, _: Context) -> Raw:
    watched = []
    for alarm in raw.get("MetricAlarms", []):
        for queue, metric in watches(alarm):
            name = alarm.get("AlarmArn") or alarm["AlarmName"]
            watched.append({"Alarm": name, "Queue": queue, "Metric": metric, "Actions": _actions(alarm)})
    in_composites = []
    for composite in raw.get("CompositeAlarms", []):
        in_composites += used_by_composite(composite.get("AlarmRule", ""))
    return {"Watches": watched, "InComposites": in_composites}


CLOUDWATCH = Service("cloudwatch", 9)
DESCRIBE_ALARMS = CLOUDWATCH("DescribeAlarms", Alarms, _redact_alarms, root=True, since=4)


async def read_alarms(gateway: Gateway) -> Many[Alarm]:
    """Returns an `Alarm` for each queue metric that an alarm watches."""

    def alarm_from(watch: AlarmWatch) -> Alarm:
        name = re.split("[:/]", watch.queue)[-1]  # Some give the queue's ARN or its URL.
        queue = "*" if name == "*" else gateway.arn("sqs", name)
        arn = f"{watch.alarm}#{watch.queue}#{watch.metric}"
        alarm = Alarm(
            arn=arn, name=arns.short_name(watch.alarm), queue=queue, metric=watch.metric, misnamed=name != watch.queue
        )
        if watch.actions is None:  # An older recording.
            return alarm
        return replace(alarm, actions=Fact("AlarmActions", watch.actions, "DescribeAlarms", arn))

    listing = await gateway.pages(DESCRIBE_ALARMS, MaxRecords=100)
    return listing.items(lambda page: map(alarm_from, page.watches))


async def with_relays(gateway: Gateway, alarms: Many[Alarm]) -> Many[Alarm]:
    """Notes on each alarm whether a composite alarm or a rule uses it. Alarms send events to the default bus."""
    composites, rules = await asyncio.gather(
        gateway.pages(DESCRIBE_ALARMS, AlarmTypes=["CompositeAlarm"], MaxRecords=100), list_rules(gateway, "default")
    )
    used = composites.items(lambda page: page.in_composites) + rules.expand(lambda rule: rule.alarms)
    names = {name.partition(":alarm:")[2] or name for name in used.known()}

    def relayed(alarm: Alarm) -> Fact[bool]:
        is_used = bool(names & {"*", alarm.name})
        if used.gap and not is_used:
            return Fact.unread(used.gap)
        return Fact("Relayed", is_used, "DescribeAlarms", alarm.arn)

    return Many((replace(alarm, relayed=relayed(alarm)) for alarm in alarms.known()), alarms.gap)
