"""Reads S3's bucket notifications."""

import asyncio
from collections import defaultdict

from msgspec import field

from infrawise_py.model.facts import Many
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.services.functions import FunctionConfiguration
from infrawise_py.providers.aws.live.sourcing import Facts, Pick, gathered, push_trigger
from infrawise_py.providers.aws.reasoning.uploads import (
    DEAD_KEY_FILTERS,
    UPLOADS,
    Selector,
    dead_key_filters,
    uploads_of_notifications,
)
from infrawise_py.providers.aws.resources import PushTrigger, Uploads
from infrawise_py.providers.aws.settings import dig


class Bucket(Reply, frozen=True):
    name: str
    bucket_region: str | None = None


class Buckets(Page, frozen=True):
    buckets: tuple[Bucket, ...] = ()


class Selection(Reply, frozen=True):
    """Holds what is kept of the events and filters of all the notifications to one target."""

    uploads: Uploads
    dead_key_filters: tuple[str, ...] = ()


class Notifications(Reply, frozen=True):
    targets: tuple[str, ...] = ()
    unfiltered: tuple[str, ...] = ()  # The functions that every new object runs.
    selections: dict[str, Selection] = field(default_factory=dict)  # By target.


def _selector(item: Raw) -> Selector:
    rules = dig(item, "Filter", "Key", "FilterRules") or ()
    parts = {str(rule.get("Name")).lower(): rule.get("Value", "") for rule in rules}
    return Selector(item.get("Events", ()), parts.get("prefix", ""), parts.get("suffix", ""))


def _redact_notifications(raw: Raw, _: Context) -> Raw:
    by_target: defaultdict[str, list[Selector]] = defaultdict(list)
    for kind in ("LambdaFunction", "Queue", "Topic"):
        for item in raw.get(f"{kind}Configurations", []):
            by_target[item[f"{kind}Arn"]].append(_selector(item))
    unfiltered, selections = [], {}
    for target, selectors in sorted(by_target.items()):
        selections[target] = Selection(uploads_of_notifications(selectors), dead_key_filters(selectors))
        takes_every_key = any(not (selector.prefix or selector.suffix) for selector in selectors)
        if takes_every_key and arns.target_kind(target) == "function":
            unfiltered.append(target)
    return {"Targets": sorted(by_target), "Unfiltered": unfiltered, "Selections": selections}


_s3 = Service("s3", 100, ("ContinuationToken", "ContinuationToken"), ("NoSuchBucket",))
LIST_BUCKETS = _s3("ListBuckets", Buckets, root=True, action="ListAllMyBuckets")
GET_NOTIFICATIONS = _s3(
    "GetBucketNotificationConfiguration", Notifications, _redact_notifications, action="GetBucketNotification", since=4
)


def bucket_arn(gateway: Gateway, name: str) -> str:
    return f"arn:{arns.partition(gateway.region)}:s3:::{name}"


def try_bucket(gateway: Gateway, arn: str) -> asyncio.Future[Notifications | Failure]:
    """Asks about a bucket that may be another account's. Names are global, so "no such bucket" holds everywhere."""
    return gateway.try_to_get(GET_NOTIFICATIONS, arn, Bucket=arns.short_name(arn).partition("/")[0])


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
            selection = reply.selections.get(target)
            return push_trigger(
                fact,
                "s3",
                arn,
                target,
                echoes=echoes,
                uploads=fact.unless_older(UPLOADS, selection and selection.uploads),
                dead_key_filters=fact.unless_older(DEAD_KEY_FILTERS, selection and selection.dead_key_filters),
            )

        return Many(map(trigger, reply.targets))

    buckets = await list_buckets(gateway)
    names = {bucket_arn(gateway, name): name for name in buckets.known()}
    picked = await pick(dict.fromkeys(names, ()), GET_NOTIFICATIONS)
    return await gathered((read_bucket(names[arn]) for arn in picked.known()), buckets, picked)
