"""Reads SQS queues."""

import asyncio
import json
import re
from collections.abc import Iterable

from msgspec import field

from infrawise_py.model.facts import Fact, Gap, Many, unseal
from infrawise_py.providers.aws import arns, settings
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import PREDATES, Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply, Withheld
from infrawise_py.providers.aws.live.sourcing import Facts, moment
from infrawise_py.providers.aws.resources import Queue


class QueueUrls(Page, frozen=True):
    queue_urls: tuple[str, ...] = ()


class SourceUrls(Page, frozen=True):
    urls: tuple[str, ...] = field(name="queueUrls", default=())


class TextAttributes(Reply, frozen=True):
    """Holds the attributes of a queue, a topic or a subscription as text, so that a bad one costs only itself."""

    visibility_timeout: str | None = None
    message_retention_period: str | None = None
    redrive_policy: str | None = None
    approximate_number_of_messages: str | None = None
    approximate_number_of_messages_not_visible: str | None = None
    delay_seconds: str | None = None
    kms_master_key_id: str | None = None
    content_based_deduplication: str | None = None
    last_modified_timestamp: str | None = None
    raw_message_delivery: str | None = None
    subscriptions_confirmed: str | None = None
    subscriptions_pending: str | None = None


class AttributesReply(Reply, frozen=True):
    attributes: TextAttributes = TextAttributes()
    has_policy: bool | None = None
    policy: Withheld | None = None


def redact_policy(raw: Raw, _: Context) -> Raw:
    text = (raw.get("Attributes") or {}).get("Policy")
    return {"HasPolicy": bool(text), "Policy": Withheld(text or "")}


_sqs = Service("sqs", 500, gone=("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"))
LIST_QUEUES = _sqs("ListQueues", QueueUrls, root=True)
LIST_SOURCE_QUEUES = _sqs("ListDeadLetterSourceQueues", SourceUrls)
GET_QUEUE_ATTRIBUTES = _sqs("GetQueueAttributes", AttributesReply, redact_policy, since=4)


def ask_attributes(gateway: Gateway, arn: str) -> asyncio.Future[AttributesReply | Failure]:
    return gateway.get(GET_QUEUE_ATTRIBUTES, arn, QueueUrl=arns.queue_url(arn), AttributeNames=["All"])


def arn_of_url(gateway: Gateway, url: str) -> str:
    """Returns the ARN of a queue that this scope has listed. Only the URL's end counts, since its host varies."""
    return gateway.arn("sqs", url.rstrip("/").rpartition("/")[2])


async def list_queues(gateway: Gateway) -> Many[str]:
    """Lists the queues' ARNs, and starts to read their attributes."""

    def queue_arns(page: QueueUrls) -> list[str]:
        return [arn_of_url(gateway, url) for url in page.queue_urls]

    def start_reading(page: QueueUrls) -> None:
        for arn in queue_arns(page):
            ask_attributes(gateway, arn)

    # Without MaxResults, SQS stops at 1,000 queues and gives no token.
    return (await gateway.pages(LIST_QUEUES, None, start_reading, MaxResults=1000)).items(queue_arns)


async def read_queues(
    gateway: Gateway, listed: Many[str], named: Iterable[str | None], presence: Presence
) -> Many[Queue]:
    """Reads the listed queues, the `named` ones, and their DLQs. Only a direct read shows that one is gone."""
    in_listing = set(listed.known())
    queues: dict[str, Queue] = {}
    asked: set[str] = set()
    wanted = {*in_listing, *named}
    while due := sorted(arn for arn in wanted - asked if arn and _is_local_queue(gateway, arn)):
        asked.update(due)
        for arn, reply in zip(due, await asyncio.gather(*(ask_attributes(gateway, arn) for arn in due)), strict=True):
            if isinstance(reply, Failure):
                presence.note(arn, GET_QUEUE_ATTRIBUTES, reply, listed=arn in in_listing)
                if arn in in_listing and not reply.gone:
                    gap = reply.gap(GET_QUEUE_ATTRIBUTES)
                    queues[arn] = Queue.unread(gap, arn=arn, name=arns.short_name(arn))
            else:
                queues[arn] = _queue_from(arn, reply)
                wanted.add(unseal(queues[arn].dead_letter_target, None))
    # A queue that is named, not listed and not readable may be there, with a redrive policy of its own.
    doubt = next((presence.unreachable[arn] for arn in sorted(asked) if arn in presence.unreachable), None)
    return Many((queues[arn] for arn in sorted(queues)), listed.gap or doubt)


def _is_local_queue(gateway: Gateway, arn: str) -> bool:
    return arns.target_kind(arn) == "queue" and gateway.holds(arn)


def whole_number(value: object) -> int | None:
    text = str(value).strip()
    return int(text) if re.fullmatch(r"[0-9]{1,15}", text) else None


def redrive_facts(text: str | None, fact: Facts) -> tuple[Fact[str | None], Fact[int | None]]:
    """Returns the target and maxReceiveCount of a redrive policy. An empty policy counts as none."""
    try:
        policy = json.loads(text) if text and text.strip() else None
    except (ValueError, RecursionError):
        policy = text
    if policy in (None, {}, ""):
        return fact("RedrivePolicy", None), fact("maxReceiveCount", None)
    if not isinstance(policy, dict):
        unreadable = Fact.unread(Gap("a redrive policy is malformed"))
        return unreadable, unreadable
    target = policy.get("deadLetterTargetArn")
    is_queue = isinstance(target, str) and arns.target_kind(target) == "queue"
    receives = fact.or_default("maxReceiveCount", None, settings.DEFAULTS["maxReceiveCount"])
    if "maxReceiveCount" in policy or not is_queue:
        receives = fact.required("maxReceiveCount", whole_number(policy.get("maxReceiveCount")) or None)
    return fact.required("deadLetterTargetArn", target if is_queue else None), receives


def _queue_from(arn: str, reply: AttributesReply) -> Queue:
    fact, attributes = Facts(GET_QUEUE_ATTRIBUTES.operation, arn), reply.attributes
    name = arns.short_name(arn)
    if attributes == TextAttributes():
        return Queue.unread(Gap("GetQueueAttributes gave no attributes"), arn=arn, name=name)
    target, receives = redrive_facts(attributes.redrive_policy, fact)
    deduplicates = fact("ContentBasedDeduplication", attributes.content_based_deduplication == "true")
    if reply.policy is None:  # Only an older recording lacks it, and that did not keep this attribute either.
        deduplicates = Fact.unread(PREDATES)
    return Queue(
        arn=arn,
        name=name,
        last_modified=moment(whole_number(attributes.last_modified_timestamp)),
        fifo=fact("FifoQueue", name.endswith(".fifo")),
        visibility_timeout=fact.required("VisibilityTimeout", whole_number(attributes.visibility_timeout)),
        message_retention_period=fact.required(
            "MessageRetentionPeriod", whole_number(attributes.message_retention_period)
        ),
        dead_letter_target=target,
        max_receive_count=receives,
        depth=fact.required("ApproximateNumberOfMessages", whole_number(attributes.approximate_number_of_messages)),
        delay=fact("DelaySeconds", whole_number(attributes.delay_seconds) or 0),
        in_flight=fact(
            "ApproximateNumberOfMessagesNotVisible",
            whole_number(attributes.approximate_number_of_messages_not_visible),
        ),
        has_policy=fact.required("Policy", reply.has_policy),
        deduplicates=deduplicates,
        kms_key=fact("KmsMasterKeyId", attributes.kms_master_key_id or None),
    )
