"""Reads S3's bucket notifications."""

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.services.functions import FunctionConfiguration
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, gathered, push_trigger
from infrawise_py.providers.aws.resources import PushTrigger
from infrawise_py.providers.aws.settings import dig


class Bucket(Reply, frozen=True):
    name: str
    bucket_region: str | None = None


class Buckets(Page, frozen=True):
    buckets: tuple[Bucket, ...] = ()


class Notifications(Reply, frozen=True):
    targets: tuple[str, ...] = ()
    unfiltered: tuple[str, ...] = ()  # The functions that every new object runs.


def _redact_notifications(raw: Raw, _: Context) -> Raw:
    kinds = ("LambdaFunction", "Queue", "Topic")
    targets = {item[f"{kind}Arn"] for kind in kinds for item in raw.get(f"{kind}Configurations", [])}
    unfiltered = {
        item["LambdaFunctionArn"]
        for item in raw.get("LambdaFunctionConfigurations", [])
        if not any(rule.get("Value") for rule in dig(item, "Filter", "Key", "FilterRules") or ())
    }
    return {"Targets": sorted(targets), "Unfiltered": sorted(unfiltered)}


_s3 = Service("s3", 100, ("ContinuationToken", "ContinuationToken"), ("NoSuchBucket",))
LIST_BUCKETS = _s3("ListBuckets", Buckets, root=True, action="ListAllMyBuckets")
GET_NOTIFICATIONS = _s3(
    "GetBucketNotificationConfiguration", Notifications, _redact_notifications, action="GetBucketNotification"
)


def bucket_arn(gateway: Gateway, name: str) -> str:
    return f"arn:{arns.partition(gateway.region)}:s3:::{name}"


async def list_buckets(gateway: Gateway) -> Many[str]:
    """Lists the names of the buckets in this region."""
    listing = await gateway.pages(LIST_BUCKETS, BucketRegion=gateway.region, MaxBuckets=1000)
    return listing.items(
        lambda page: (bucket.name for bucket in page.buckets if bucket.bucket_region in (None, gateway.region))
    )


async def read_notifications(
    gateway: Gateway, configurations: dict[str, FunctionConfiguration], pick: Pick
) -> Many[PushTrigger]:
    """Returns a trigger for each target of each bucket here that is picked.

    `configurations` has the functions', by ARN.
    """

    async def read_bucket(name: str) -> Many[PushTrigger]:
        arn, call = bucket_arn(gateway, name), GET_NOTIFICATIONS
        reply = await gateway.get(call, arn, Bucket=name)
        if isinstance(reply, Failure):
            return Many([], None if reply.gone else reply.gap(call))

        def trigger(target: str) -> PushTrigger:
            fact = Facts(call.operation, f"{arn}#{target}")
            function = configurations.get(arns.split_qualifier(target)[0])
            echoes = fact("NamedInEnvironment", False)
            if target in reply.unfiltered and function is not None and function.bucket_names:
                echoes = fact("NamedInEnvironment", bool(function.bucket_names.ask(name, lambda names: name in names)))
            return push_trigger(fact, "s3", arn, target, echoes=echoes)

        return Many(map(trigger, reply.targets))

    buckets = await list_buckets(gateway)
    names = {bucket_arn(gateway, name): name for name in buckets.known()}
    picked = await pick(dict.fromkeys(names, ()), GET_NOTIFICATIONS)
    return await gathered((read_bucket(names[arn]) for arn in picked.known()), buckets, picked)
