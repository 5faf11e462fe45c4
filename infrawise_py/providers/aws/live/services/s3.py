"""S3's bucket notifications."""

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts, gathered, push_trigger
from infrawise_py.providers.aws.resources import PushTrigger


class Bucket(Reply, frozen=True):
    name: str
    bucket_region: str | None = None


class Buckets(Page, frozen=True):
    buckets: tuple[Bucket, ...] = ()


class Notifications(Reply, frozen=True):
    targets: tuple[str, ...] = ()


def _redact_notifications(raw: Raw, _: Context) -> Raw:
    kinds = ("LambdaFunction", "Queue", "Topic")
    return {"Targets": sorted({item[f"{kind}Arn"] for kind in kinds for item in raw.get(f"{kind}Configurations", [])})}


_s3 = Service("s3", 100, ("ContinuationToken", "ContinuationToken"), ("NoSuchBucket",))
LIST_BUCKETS = _s3("ListBuckets", Buckets, root=True, action="ListAllMyBuckets")
GET_NOTIFICATIONS = _s3(
    "GetBucketNotificationConfiguration", Notifications, _redact_notifications, action="GetBucketNotification"
)


async def read_notifications(gateway: Gateway) -> Many[PushTrigger]:
    async def read_bucket(name: str) -> Many[PushTrigger]:
        arn, call = f"arn:{arns.partition(gateway.region)}:s3:::{name}", GET_NOTIFICATIONS
        reply = await gateway.get(call, arn, Bucket=name)
        if isinstance(reply, Failure):
            return Many([], None if reply.gone else reply.gap(call))
        return Many(
            push_trigger(Facts(call.operation, f"{arn}#{target}"), "s3", arn, target) for target in reply.targets
        )

    listing = await gateway.pages(LIST_BUCKETS, BucketRegion=gateway.region, MaxBuckets=1000)
    buckets = listing.items(lambda page: page.buckets)
    here = (bucket.name for bucket in buckets.known() if bucket.bucket_region in (None, gateway.region))
    return await gathered(map(read_bucket, here), buckets)
