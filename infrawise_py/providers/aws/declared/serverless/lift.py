"""The queues of the Lift plugin."""

import hashlib
import re
from typing import Any

from infrawise_py.iac import marks
from infrawise_py.iac.declared import Value, composed
from infrawise_py.model.location import NOWHERE, Location
from infrawise_py.model.resource import Generated
from infrawise_py.providers.aws import limits, serverless_keys
from infrawise_py.providers.aws.declared.serverless.compiling import Compiled, alphanumeric, merged
from infrawise_py.providers.aws.declared.serverless.events import Owner, translated
from infrawise_py.providers.aws.declared.serverless.functions import DEFAULT_TIMEOUT
from infrawise_py.providers.aws.reasoning import keys

DEFAULT = Location("Lift default", 0)
_VARIABLES = {"queueUrl": "Queue", "queueArn": "Queue", "dlqUrl": "Dlq", "dlqArn": "Dlq"}


def logical_id(construct: str, part: str) -> str:
    """As the CDK makes it."""
    digest = hashlib.md5(f"{construct}/{part}/Resource".encode(), usedforsecurity=False).hexdigest()
    return re.sub(r"[^A-Za-z0-9]", "", construct if construct.endswith(part) else construct + part) + digest[:8].upper()


def variable(address: str) -> Value | None:
    construct, _, name = address.rpartition(".")
    if name not in _VARIABLES:
        return None
    id = logical_id(construct, _VARIABLES[name])
    return composed(NOWHERE, {"Ref": id} if name.endswith("Url") else {"Fn::GetAtt": [id, "Arn"]})


def add_queue(compiled: Compiled, stack: str, name: str, given: Value, worker: Owner, timeout: Value) -> None:
    """`timeout` is the worker's own: Lift does not look at the provider's."""
    id, site, fifo = compiled.free(name), given.origin, given.at("fifo")
    suffix, encryption = ".fifo" * (fifo.text == "true"), given.at("encryption")

    def part(own: str, label: str, kind: str, properties: dict[str, Any]) -> str:
        how = Generated(("constructs", name, label.lower()), logical_id(name, label))
        link = compiled.add(own, kind, site, properties, how)
        extension = given.at("extensions", label.lower())
        compiled.resources[own] = merged(compiled.resources[own], extension)
        how.overrides.update((key, "construct") for key, _ in extension.at("Properties").entries())
        return link

    key = {"kmsManaged": keys.AWS_MANAGED, "kms": marks.named(f"the key of {name}")}.get(encryption.text)
    shared = {
        "FifoQueue": fifo,
        "ContentBasedDeduplication": fifo,
        "KmsMasterKeyId": encryption if encryption.gap else Value(key, encryption.origin),
    }
    kept = {
        "QueueName": f"{stack}-{name}-dlq{suffix}",
        "MessageRetentionPeriod": Value(str(limits.MAX_RETENTION), DEFAULT),
    }
    dlq = part(f"{id}.dlq", "Dlq", "SQS::Queue", shared | kept)
    redrive = {"deadLetterTargetArn": dlq, "maxReceiveCount": given.at("maxRetries").otherwise(Value("3", DEFAULT))}
    lease = _visibility(timeout, given.at("maxBatchingWindow"))
    own = {"QueueName": f"{stack}-{name}{suffix}", "VisibilityTimeout": lease, "RedrivePolicy": redrive}
    queue = part(id, "Queue", "SQS::Queue", shared | own)
    if given.at("alarm").data is not None:
        metric = {
            "Namespace": "AWS/SQS",
            "MetricName": "ApproximateNumberOfMessagesVisible",
            "AlarmActions": ["arn:aws:lift:::alarm"],
        }
        part(
            f"{id}.alarm", "Alarm", "CloudWatch::Alarm", metric | {"Dimensions": [{"Name": "QueueName", "Value": dlq}]}
        )
    mapping = {
        "EventSourceArn": queue,
        "FunctionName": worker.invoked,
        "BatchSize": Value("1", DEFAULT),
        "FunctionResponseTypes": Value(["ReportBatchItemFailures"], DEFAULT),
    } | translated(given, serverless_keys.LIFT)
    how = Generated(
        ("constructs", name), f"{worker.logical}EventSourceMappingSQS{alphanumeric(logical_id(name, 'Queue'))}"
    )
    compiled.add(compiled.free(f"{worker.id}.sqs"), "Lambda::EventSourceMapping", site, mapping, how)


def _visibility(timeout: Value, window: Value) -> Value:
    texts = timeout.text or str(DEFAULT_TIMEOUT), window.text or "0"
    if not all(re.fullmatch(r"[0-9]{1,9}", text) for text in texts):
        return Value(marks.undecided(marks.first_name(list(texts)) or "the worker's timeout"), DEFAULT)
    return Value(str(6 * int(texts[0]) + int(texts[1])), DEFAULT)
