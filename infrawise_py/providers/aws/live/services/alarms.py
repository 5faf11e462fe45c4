"""The CloudWatch alarms that watch queues."""

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.reasoning.watches import watches
from infrawise_py.providers.aws.resources import Alarm


class AlarmWatch(Reply, frozen=True):
    alarm: str
    queue: str
    metric: str


class Alarms(Page, frozen=True):
    watches: tuple[AlarmWatch, ...] = ()


def _redact_alarms(raw: Raw, _: Context) -> Raw:
    return {
        "Watches": [
            {"Alarm": alarm.get("AlarmArn") or alarm["AlarmName"], "Queue": queue, "Metric": metric}
            for alarm in raw.get("MetricAlarms", [])
            for queue, metric in watches(alarm)
        ]
    }


CLOUDWATCH = Service("cloudwatch", 9)
DESCRIBE_ALARMS = CLOUDWATCH("DescribeAlarms", Alarms, _redact_alarms, root=True)


async def read_alarms(gateway: Gateway) -> Many[Alarm]:
    def alarm(watch: AlarmWatch) -> Alarm:
        queue = "*" if watch.queue == "*" else gateway.arn("sqs", watch.queue)
        arn = f"{watch.alarm}#{watch.queue}#{watch.metric}"
        return Alarm(arn=arn, name=arns.short_name(watch.alarm), queue=queue, metric=watch.metric)

    return (await gateway.pages(DESCRIBE_ALARMS, MaxRecords=100)).items(lambda page: map(alarm, page.watches))
