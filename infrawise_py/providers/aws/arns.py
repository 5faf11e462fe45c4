"""Takes ARNs apart and puts them together. In a lint, a resource's id is no ARN, and passes through unchanged."""

import re
from typing import Literal, NamedTuple

from infrawise_py.model.scope import Scope
from infrawise_py.providers.aws.triggers import SourceKind, TargetKind, as_source, as_target

# Region prefix, partition, DNS suffix. The first match wins.
_PARTITIONS = (
    ("cn-", "aws-cn", "amazonaws.com.cn"),
    ("us-gov-", "aws-us-gov", "amazonaws.com"),
    ("eusc-", "aws-eusc", "amazonaws.eu"),
    ("us-iso-", "aws-iso", "c2s.ic.gov"),
    ("us-isob-", "aws-iso-b", "sc2s.sgov.gov"),
    ("eu-isoe-", "aws-iso-e", "cloud.adc-e.uk"),
    ("us-isof-", "aws-iso-f", "csp.hci.ic.gov"),
    ("", "aws", "amazonaws.com"),
)
MAPPING_PREFIX = "event-source-mapping:"
ReceiverKind = Literal["function", "queue", "topic", "stream", "state machine", "bus", "bucket"]
# By service, with the start of the last part of such an ARN.
_RECEIVERS: dict[str, tuple[ReceiverKind, str]] = {
    "lambda": ("function", "function:"),
    "sqs": ("queue", ""),
    "sns": ("topic", ""),
    "kinesis": ("stream", "stream/"),
    "states": ("state machine", "stateMachine:"),
    "events": ("bus", "event-bus/"),
    "s3": ("bucket", ""),
}
_COLON = re.compile(r":(?![^{}]*\})")  # Not those inside ${AWS::Region}.
_TYPE_PREFIX = re.compile(
    r"^(function|event-source-mapping|db|cluster|db-proxy|alarm|stateMachine)[:]|^(stream|table|cluster)/"
)


class Arn(NamedTuple):
    partition: str = ""
    service: str = ""
    region: str = ""
    account: str = ""
    resource: str = ""


def parse(text: str) -> Arn:
    """Returns the parts of an ARN, or empty ones if the text is no ARN."""
    parts = _COLON.split(text, 5) if "${" in text else text.split(":", 5)
    return Arn(*parts[1:]) if len(parts) == 6 and parts[0] == "arn" else Arn()


def partition(region: str) -> str:
    return next(name for prefix, name, _ in _PARTITIONS if region.startswith(prefix))


def build(service: str, region: str, account: str, resource: str) -> str:
    return f"arn:{partition(region)}:{service}:{region}:{account}:{resource}"


def queue_url(arn: str) -> str:
    queue = parse(arn)
    suffix = next(suffix for prefix, _, suffix in _PARTITIONS if queue.region.startswith(prefix))
    return f"https://sqs.{queue.region}.{suffix}/{queue.account}/{queue.resource}"


def split_qualifier(arn: str) -> tuple[str, str | None]:
    """Returns a function's or a state machine's own ARN, and the alias or version that `arn` names, but `$LATEST`."""
    parts = _COLON.split(arn) if "${" in arn else arn.split(":")
    if len(parts) != 8 or parts[2] not in ("lambda", "states"):
        return arn, None
    return ":".join(parts[:7]), None if parts[7] == "$LATEST" else parts[7]


def stream_of(arn: str) -> str:
    """Returns the Kinesis stream behind an enhanced fan-out consumer, and any other source as it is."""
    return arn.split("/consumer/")[0] if parse(arn).service == "kinesis" else arn


def is_in(arn: str, scope: Scope) -> bool:
    parsed = parse(arn)
    return (parsed.account, parsed.region) == (scope.account, scope.region)


def source_kind(arn: str) -> SourceKind:
    return as_source(parse(arn).service)


def target_kind(arn: str) -> TargetKind:
    parsed = parse(arn)
    return "other" if parsed.resource.startswith(MAPPING_PREFIX) else as_target(parsed.service)


def receiver_kind(arn: str) -> ReceiverKind | None:
    """Tells what an ARN names, if it is something that can be sent to and whose existence a scan can check."""
    parsed = parse(arn)
    kind, prefix = _RECEIVERS.get(parsed.service, (None, ""))
    is_a_part = "#" in parsed.resource  # Such as a task, which stands for a target that is chosen at run time.
    return kind if parsed.resource.startswith(prefix) and not is_a_part else None


def sends_on(arn: str) -> bool:
    """Tells whether it is a topic or a state machine, which hands what it gets to targets of its own."""
    return receiver_kind(arn) in ("topic", "state machine")


def short_name(arn: str) -> str:
    """Returns what a person calls the resource."""
    parsed = parse(arn)
    if not parsed.resource:
        return arn
    name = _TYPE_PREFIX.sub("", parsed.resource)
    if parsed.service in ("kinesis", "dynamodb", "kafka"):
        return name.split("/")[0]
    if parsed.service in ("events", "scheduler", "pipes", "apigateway"):
        return name.rsplit("/", 1)[-1]
    return _COLON.split(name)[0] if parsed.service == "sns" else name


def of_url(text: str) -> str:
    """Returns the ARN for a queue's URL, or the queue's name if the URL has no region.

    A bucket's URL gives its name. Other text is only stripped.
    """
    if bucket := re.match(r"s3://([^/]+)", text.strip()):
        return bucket[1]
    match = re.fullmatch(r"https?://(?:sqs[.-]([\w-]+)\.|([\w-]+)\.queue\.)?[^/]*/(\d{12})/([\w.-]+)/?", text.strip())
    if match is None:
        return text.strip()
    region, account, name = match[1] or match[2], match[3], match[4]
    return build("sqs", region, account, name) if region else name
