"""What lies around functions and queues: subnets, alarms and tags."""

from itertools import chain

from infrawise_py.model.facts import Fact, Gap, Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live import calls, replies
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.readers import gathered
from infrawise_py.providers.aws.resources import Alarm

_FILTER_VALUES = 200  # The most that EC2 takes in one filter.


async def read_zones(gateway: Gateway, subnets_of: dict[str, tuple[str, ...]]) -> dict[str, Fact[tuple[str, ...]]]:
    async def describe(ids: list[str]) -> Many[replies.Subnet]:
        # A filter passes over a deleted subnet, where SubnetIds would fail the whole call.
        listing = await gateway.pages(calls.DESCRIBE_SUBNETS, Filters=[{"Name": "subnet-id", "Values": ids}])
        return listing.items(lambda page: page.subnets)

    # One subnet lies in one zone, whichever that is.
    wanted = sorted(set(chain.from_iterable(ids for ids in subnets_of.values() if len(set(ids)) > 1)))
    subnets = await gathered(describe(wanted[at : at + _FILTER_VALUES]) for at in range(0, len(wanted), _FILTER_VALUES))
    zone_of = {subnet.subnet_id: subnet.availability_zone for subnet in subnets.known()}

    def zones(function: str, ids: tuple[str, ...]) -> Fact[tuple[str, ...]]:
        if len(set(ids)) <= 1:
            return Fact("Zones", tuple(f"the zone of {subnet}" for subnet in ids[:1]), "ListFunctions", function)
        if any(subnet not in zone_of for subnet in ids):
            return Fact.unread(subnets.gap or Gap("a function's subnet was not found"))
        return Fact("Zones", tuple(sorted({zone_of[subnet] for subnet in ids})), "DescribeSubnets", function)

    return {function: zones(function, ids) for function, ids in subnets_of.items()}


async def read_alarms(gateway: Gateway) -> Many[Alarm]:
    def alarm(watch: replies.Watch) -> Alarm:
        queue = "*" if watch.queue == "*" else gateway.arn("sqs", watch.queue)
        arn = f"{watch.alarm}#{watch.queue}#{watch.metric}"
        return Alarm(arn=arn, name=arns.short_name(watch.alarm), queue=queue, metric=watch.metric)

    return (await gateway.pages(calls.DESCRIBE_ALARMS, MaxRecords=100)).items(lambda page: map(alarm, page.watches))


async def read_tags(gateway: Gateway) -> dict[str, dict[str, str]] | None:
    """None unless they were read whole: a resource that a broken listing lacks may still have the tag."""
    kinds = ["lambda:function", "sqs", "sns", "kinesis:stream", "rds:db", "rds:cluster", "events:rule"]
    listing = await gateway.pages(calls.GET_TAGS, ResourceTypeFilters=kinds, ResourcesPerPage=100)
    return None if listing.gap else {arn: tags for page in listing.pages for arn, tags in page.tags.items()}
