"""Reads the Kinesis and DynamoDB streams that mappings poll."""

import asyncio

from infrawise_py.model.facts import NOT_ASKED, Fact
from infrawise_py.providers.aws import arns, limits
from infrawise_py.providers.aws.live.calls import Service
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.sourcing import Facts
from infrawise_py.providers.aws.resources import Stream


class StreamSummary(Reply, frozen=True):
    open_shard_count: int | None = None
    retention_period_hours: int | None = None


class KinesisStream(Reply, frozen=True):
    stream_description_summary: StreamSummary = StreamSummary()


class TableStream(Page, frozen=True):
    open_shards: int = 0
    disabled: bool = False


def _redact_table_stream(raw: Raw, _: Context) -> Raw:
    stream = raw["StreamDescription"]
    ranges = (shard.get("SequenceNumberRange", {}) for shard in stream.get("Shards", []))
    return {
        "OpenShards": sum("EndingSequenceNumber" not in numbers for numbers in ranges),
        "Disabled": stream.get("StreamStatus") in ("DISABLED", "DISABLING"),
        "LastEvaluatedShardId": stream.get("LastEvaluatedShardId"),
    }


DESCRIBE_KINESIS_STREAM = Service("kinesis", 20)("DescribeStreamSummary", KinesisStream, since=4)
_table_streams = Service("dynamodbstreams", 10, ("ExclusiveStartShardId", "LastEvaluatedShardId"), iam="dynamodb")
DESCRIBE_TABLE_STREAM = _table_streams("DescribeStream", TableStream, _redact_table_stream)


def _stream_params(arn: str) -> dict[str, str]:
    """Returns the parameters that name a stream. The gateway makes a call once only if they are the same."""
    return {"StreamName": arns.short_name(arn)} if arns.source_kind(arn) == "kinesis" else {"StreamArn": arn}


def ask_kinesis_stream(gateway: Gateway, arn: str) -> asyncio.Future[KinesisStream | Failure]:
    return gateway.get(DESCRIBE_KINESIS_STREAM, arn, **_stream_params(arn))


def ask_stream(gateway: Gateway, arn: str) -> None:
    """Starts the first call that `read_stream` will wait for."""
    if arns.source_kind(arn) == "kinesis":
        ask_kinesis_stream(gateway, arn)
    else:
        gateway.get(DESCRIBE_TABLE_STREAM, arn, **_stream_params(arn))


async def read_stream(gateway: Gateway, arn: str, presence: Presence) -> Stream | None:
    """Reads a stream. If it returns None, `presence` says why."""
    if arns.source_kind(arn) == "kinesis":
        return await _read_kinesis_stream(gateway, arn, presence)
    return await _read_table_stream(gateway, arn, presence)


async def _read_kinesis_stream(gateway: Gateway, arn: str, presence: Presence) -> Stream | None:
    reply = await ask_kinesis_stream(gateway, arn)
    if isinstance(reply, Failure):
        presence.note(arn, DESCRIBE_KINESIS_STREAM, reply, listed=False)
        return None
    fact, summary = Facts(DESCRIBE_KINESIS_STREAM.operation, arn), reply.stream_description_summary
    hours = summary.retention_period_hours
    return Stream(
        arn=arn,
        name=arns.short_name(arn),
        shards=fact.required("OpenShardCount", summary.open_shard_count),
        retention=fact.required("Retention", None if hours is None else hours * 3600),
    )


async def _read_table_stream(gateway: Gateway, arn: str, presence: Presence) -> Stream | None:
    listing = await gateway.pages(DESCRIBE_TABLE_STREAM, arn, **_stream_params(arn))
    if listing.gone:
        presence.note(arn, DESCRIBE_TABLE_STREAM, Failure("not-found"), listed=False)
        return None
    fact = Facts(DESCRIBE_TABLE_STREAM.operation, arn)
    shards = fact("OpenShards", sum(page.open_shards for page in listing.pages))
    if listing.gap:
        presence.unreachable[arn] = listing.gap
        shards = Fact.unread(listing.gap)
    if listing.pages:
        enabled = fact("StreamEnabled", not listing.pages[0].disabled)
    else:
        enabled = Fact.unread(listing.gap or NOT_ASKED)
    return Stream(
        arn=arn,
        name=arns.short_name(arn),
        shards=shards,
        enabled=enabled,
        retention=fact.or_default("Retention", None, limits.TABLE_STREAM_RETENTION),
    )
