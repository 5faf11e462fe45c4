"""Event source mappings, and the streams that they read."""

from infrawise_py.model.facts import Fact, Gap
from infrawise_py.providers.aws import arns, limits
from infrawise_py.providers.aws.live import calls, lambda_replies, replies
from infrawise_py.providers.aws.live.failures import Failure
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.presence import Presence
from infrawise_py.providers.aws.live.readers import Facts
from infrawise_py.providers.aws.resources import Mapping, Stream

_ENCRYPTED = Fact.unread(Gap("a filter is encrypted, so it cannot be compared"))


def filter_fact(reply: replies.Filtered, fact: Facts) -> Fact[str | None]:
    return _ENCRYPTED if reply.filter_encrypted else fact("FilterCriteria", reply.filter_digest)


def mapping_from(gateway: Gateway, reply: lambda_replies.MappingConfiguration) -> Mapping:
    arn = gateway.arn("lambda", arns.MAPPING_PREFIX + reply.uuid)
    fact = Facts(calls.LIST_MAPPINGS.operation, arn)
    function, qualifier = arns.split_qualifier(reply.function_arn)
    kind = "kafka" if reply.self_managed else arns.source_kind(reply.event_source_arn or "")
    pollers, mode = reply.provisioned_poller_config, reply.self_managed_kafka_event_source_config.consumption_mode
    provisioned = pollers.minimum_pollers is not None or pollers.maximum_pollers is not None

    def setting(name: str, value: int | None) -> Fact[int]:
        return fact.or_default(name, value, limits.DEFAULTS[name])

    return Mapping(
        arn=arn,
        name=reply.uuid,
        kind=kind,
        function=function,
        qualifier=qualifier,
        source=reply.event_source_arn or f"{kind}:{','.join(reply.topics) or reply.uuid}",
        invokes_per_poller=limits.invokes_per_poller(kind, mode),
        ordered=mode != limits.KAFKA_QUEUE_MODE,
        state=fact.required("State", reply.state),
        batch_size=fact.or_default("BatchSize", reply.batch_size, limits.default_batch_size(kind)),
        batching_window=setting("MaximumBatchingWindowInSeconds", reply.maximum_batching_window_in_seconds),
        maximum_concurrency=fact("MaximumConcurrency", reply.scaling_config.maximum_concurrency),
        minimum_pollers=fact("MinimumPollers", pollers.minimum_pollers),
        maximum_pollers=fact.or_default("MaximumPollers", pollers.maximum_pollers, limits.DEFAULT_MAX_POLLERS)
        if provisioned
        else fact("MaximumPollers", None),
        poller_group=fact("PollerGroupName", pollers.poller_group_name),
        parallelization_factor=setting("ParallelizationFactor", reply.parallelization_factor),
        function_response_types=fact("FunctionResponseTypes", reply.function_response_types),
        maximum_retry_attempts=fact.or_default(
            "MaximumRetryAttempts", reply.maximum_retry_attempts, limits.default_retries(mode)
        ),
        maximum_record_age=setting("MaximumRecordAgeInSeconds", reply.maximum_record_age_in_seconds),
        bisect_batch=fact("BisectBatchOnFunctionError", reply.bisect_batch_on_function_error),
        on_failure=fact("OnFailure", reply.destination_config.on_failure.destination or None),
        filter_digest=filter_fact(reply, fact),
        last_processing_result=fact("LastProcessingResult", reply.last_processing_result),
    )


def _stream_params(arn: str) -> dict[str, str]:
    """The gateway makes a call once only if it is asked for in the same words."""
    return {"StreamName": arns.short_name(arn)} if arns.source_kind(arn) == "kinesis" else {"StreamArn": arn}


def ask_stream(gateway: Gateway, arn: str) -> None:
    """Starts the first call that `read_stream` will wait for."""
    if arns.source_kind(arn) == "kinesis":
        gateway.get(calls.DESCRIBE_KINESIS_STREAM, arn, **_stream_params(arn))
    else:
        gateway.get(calls.DESCRIBE_TABLE_STREAM, arn, **_stream_params(arn))


async def read_stream(gateway: Gateway, arn: str, presence: Presence) -> Stream | None:
    name = arns.short_name(arn)
    if arns.source_kind(arn) == "kinesis":
        reply = await gateway.get(calls.DESCRIBE_KINESIS_STREAM, arn, **_stream_params(arn))
        if isinstance(reply, Failure):
            presence.note(arn, calls.DESCRIBE_KINESIS_STREAM, reply, listed=False)
            return None
        fact, summary = Facts(calls.DESCRIBE_KINESIS_STREAM.operation, arn), reply.stream_description_summary
        hours = summary.retention_period_hours
        shards = fact.required("OpenShardCount", summary.open_shard_count)
        return Stream(arn=arn, name=name, shards=shards, retention=fact.required("Retention", hours and hours * 3600))
    listing = await gateway.pages(calls.DESCRIBE_TABLE_STREAM, arn, **_stream_params(arn))
    if listing.gone:
        presence.note(arn, calls.DESCRIBE_TABLE_STREAM, Failure("not-found"), listed=False)
        return None
    fact = Facts(calls.DESCRIBE_TABLE_STREAM.operation, arn)
    shards = fact("OpenShards", sum(page.open_shards for page in listing.pages))
    if listing.gap:
        presence.unreachable[arn] = listing.gap
        shards = Fact.unread(listing.gap)
    return Stream(
        arn=arn, name=name, shards=shards, retention=fact.or_default("Retention", None, limits.TABLE_STREAM_RETENTION)
    )
