"""Reads Lambda's event source mappings."""

import re
from datetime import datetime

from msgspec import field

from infrawise_py.providers.aws import arns, limits, settings
from infrawise_py.providers.aws.live.gateway import Gateway
from infrawise_py.providers.aws.live.replies import Context, Page, Raw, Reply
from infrawise_py.providers.aws.live.services.filters import Filtered, counted_filters, filter_fact, redact_filters
from infrawise_py.providers.aws.live.services.functions import LAMBDA, Destinations
from infrawise_py.providers.aws.live.sourcing import Facts, moment
from infrawise_py.providers.aws.resources import Mapping
from infrawise_py.providers.aws.triggers import SourceKind

# Lambda has more codes than it documents, so any of this shape counts but a user's own. Further into the text, where a
# source's error may name a login, only those of Lambda's known families do.
_STOP_CODE = re.compile(r"(^(?!USER_)[A-Z]+|\b(ESM|EVENT_SOURCE|FUNCTION))(_[A-Z]+)+\b")
# In these states a code is left over from an earlier stop.
_NOT_STOPPED = ("Enabled", "Enabling", "Creating", "Updating", "Deleting")
_PLAIN_WORD = re.compile(r"\(?((kms:)?[A-Za-z]+\d?(['/-][A-Za-z]+)?|\d{1,5})[).,:;]*")


class Scaling(Reply, frozen=True):
    maximum_concurrency: int | None = None


class Pollers(Reply, frozen=True):
    minimum_pollers: int | None = None
    maximum_pollers: int | None = None
    poller_group_name: str | None = None


class KafkaConfig(Reply, frozen=True):
    consumption_mode: str | None = None


class MappingConfiguration(Filtered, frozen=True, kw_only=True):
    uuid: str = field(name="UUID")
    function_arn: str
    event_source_arn: str | None = None
    self_managed: bool = False
    topics: tuple[str, ...] = ()
    state: str | None = None
    batch_size: int | None = None
    maximum_batching_window_in_seconds: int | None = None
    scaling_config: Scaling = Scaling()
    provisioned_poller_config: Pollers = Pollers()
    self_managed_kafka_event_source_config: KafkaConfig = KafkaConfig()
    parallelization_factor: int | None = None
    function_response_types: tuple[str, ...] = ()
    maximum_retry_attempts: int | None = None
    maximum_record_age_in_seconds: int | None = None
    bisect_batch_on_function_error: bool = False
    destination_config: Destinations = Destinations()
    last_processing_result: str | None = None
    stop_reason: str | None = None
    last_modified: datetime | None = None


class Mappings(Page, frozen=True):
    event_source_mappings: tuple[MappingConfiguration, ...] = ()


def _stop_reason(item: Raw) -> str | None:
    """Returns the code with which Lambda stopped a mapping, or None if it runs or a person stopped it."""
    code = _STOP_CODE.search(str(item.get("StateTransitionReason")))
    return code[0] if code and item.get("State") not in _NOT_STOPPED else None


def _processing_result(item: Raw) -> str | None:
    """Keeps the words of Lambda's free text. A source's own error can follow them, with an address or a login."""
    result = item.get("LastProcessingResult")
    if result is None:
        return None
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else "..." for word in result.split())


def _redact_mapping(item: Raw) -> Raw:
    filters = redact_filters(item.get("FilterCriteria"), item.get("KMSKeyArn") or item.get("FilterCriteriaError"))
    return {
        **item,
        **filters,
        "SelfManaged": "SelfManagedEventSource" in item,
        "LastModified": moment(item.get("LastModified")),
        "StopReason": _stop_reason(item),
        "LastProcessingResult": _processing_result(item),
    }


def _redact_mappings(raw: Raw, _: Context) -> Raw:
    return {"EventSourceMappings": [_redact_mapping(item) for item in raw.get("EventSourceMappings", [])]}


LIST_MAPPINGS = LAMBDA("ListEventSourceMappings", Mappings, _redact_mappings, root=True)


def mapping_from(gateway: Gateway, reply: MappingConfiguration) -> Mapping:
    arn = gateway.arn("lambda", arns.MAPPING_PREFIX + reply.uuid)
    fact = Facts(LIST_MAPPINGS.operation, arn)
    function, qualifier = arns.split_qualifier(reply.function_arn)
    kind: SourceKind = "kafka" if reply.self_managed else arns.source_kind(reply.event_source_arn or "")
    mode = reply.self_managed_kafka_event_source_config.consumption_mode
    return Mapping(
        arn=arn,
        name=reply.uuid,
        last_modified=reply.last_modified,
        kind=kind,
        function=function,
        qualifier=qualifier,
        source=reply.event_source_arn or f"{kind}:{','.join(reply.topics) or reply.uuid}",
        invokes_per_poller=limits.invokes_per_poller(kind, mode),
        ordered=mode != limits.KAFKA_QUEUE_MODE,
        state=fact.required("State", reply.state),
        filter_digest=filter_fact(reply, fact),
        dead_filters=counted_filters(reply, reply.dead_filters, "FiltersThatNeverMatch", fact),
        payload_filters=counted_filters(reply, reply.payload_filters, "Filters on keys of the body, and in all", fact),
        stop_reason=fact("StateTransitionReason", reply.stop_reason),
        last_processing_result=fact("LastProcessingResult", reply.last_processing_result),
        **fact.settings(settings.of("mapping", "state"), reply, kind),
    )
