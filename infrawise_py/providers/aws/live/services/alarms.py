"""The CloudWatch alarms that watch queues."""

import asyncio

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


def _redact_alarms(raw: Raw, _: Context) -> Raw:
    def actions(alarm: Raw) -> list[str]:
        enabled = alarm.get("AlarmActions", []) if alarm.get("ActionsEnabled", True) else []
        return sorted({arn if arns.target_kind(arn) == "topic" else OTHER_ACTION for arn in enabled})

    return {
        "Watches": [
            {
                "Alarm": alarm.get("AlarmArn") or alarm["AlarmName"],
                "Queue": queue,
                "Metric": metric,
                "Actions": actions(alarm),
            }
            for alarm in raw.get("MetricAlarms", [])
            for queue, metric in watches(alarm)
        ],
        "InComposites": [
            name for each in raw.get("CompositeAlarms", []) for name in used_by_composite(each.get("AlarmRule", ""))
        ],
    }


CLOUDWATCH = Service("cloudwatch", 9)
DESCRIBE_ALARMS = CLOUDWATCH("DescribeAlarms", Alarms, _redact_alarms, root=True)


async def read_alarms(gateway: Gateway) -> Many[Alarm]:
    def alarm(watch: AlarmWatch) -> Alarm:
        queue = "*" if watch.queue == "*" else gateway.arn("sqs", watch.queue)
        arn = f"{watch.alarm}#{watch.queue}#{watch.metric}"
        found = Alarm(arn=arn, name=arns.short_name(watch.alarm), queue=queue, metric=watch.metric)
        return (
            found
            if watch.actions is None
            else replace(found, actions=Fact("AlarmActions", watch.actions, "DescribeAlarms", arn))
        )

    return (await gateway.pages(DESCRIBE_ALARMS, MaxRecords=100)).items(lambda page: map(alarm, page.watches))


async def with_relays(gateway: Gateway, alarms: Many[Alarm]) -> Many[Alarm]:
    """Says of each whether a composite alarm or a rule uses it. Alarms send their events to the default bus."""
    composites, rules = await asyncio.gather(
        gateway.pages(DESCRIBE_ALARMS, AlarmTypes=["CompositeAlarm"], MaxRecords=100), list_rules(gateway, "default")
    )
    used = composites.items(lambda page: page.in_composites) + rules.expand(lambda rule: rule.alarms)
    names = {name.partition(":alarm:")[2] or name for name in used.known()}

    def relayed(alarm: Alarm) -> Fact[bool]:
        is_used = bool(names & {"*", alarm.name})
        return (
            Fact.unread(used.gap) if used.gap and not is_used else Fact("Relayed", is_used, "DescribeAlarms", alarm.arn)
        )

    return Many((replace(alarm, relayed=relayed(alarm)) for alarm in alarms.known()), alarms.gap)
