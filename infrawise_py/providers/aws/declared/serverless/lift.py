"""Adds the resources that a queue of the Lift plugin stands for."""

import hashlib
import re
from collections.abc import Mapping

from infrawise_py.iac.declared import Value, composed
from infrawise_py.iac.eval import placeholders
from infrawise_py.model.location import NOWHERE, Location
from infrawise_py.model.resource import Generated
from infrawise_py.providers.aws import limits, serverless_keys
from infrawise_py.providers.aws.declared.serverless.compiling import Compiled, alphanumeric, merged, translated
from infrawise_py.providers.aws.declared.serverless.event import Owner
from infrawise_py.providers.aws.declared.serverless.functions import DEFAULT_TIMEOUT
from infrawise_py.providers.aws.reasoning import keys

DEFAULT = Location("Lift default", 0)
_VARIABLES = {"queueUrl": "Queue", "queueArn": "Queue", "dlqUrl": "Dlq", "dlqArn": "Dlq"}
_TIMEOUTS_IN_VISIBILITY = 6


def logical_id(construct: str, part: str) -> str:
    """Returns the logical id that the CDK, which Lift uses, gives a part of a construct."""
    digest = hashlib.md5(f"{construct}/{part}/Resource".encode(), usedforsecurity=False).hexdigest()
    return re.sub(r"[^A-Za-z0-9]", "", construct if construct.endswith(part) else construct + part) + digest[:8].upper()


def variable(address: str) -> Value | None:
    """Resolves `${construct:ADDRESS}`, if it is one of a queue's variables."""
    construct, _, name = address.rpartition(".")
    if name not in _VARIABLES:
        return None
    id = logical_id(construct, _VARIABLES[name])
    return composed(NOWHERE, {"Ref": id} if name.endswith("Url") else {"Fn::GetAtt": [id, "Arn"]})


def add_queue(compiled: Compiled, stack: str, name: str, construct: Value, worker: Owner, timeout: Value) -> None:
    """Adds a queue with its DLQ, alarm and mapping. `timeout` is the worker's own: Lift ignores the provider's."""
    id, fifo = compiled.unused_id(name), construct.at("fifo")
    suffix = ".fifo" if fifo.encoded == "true" else ""

    def add_part(part_id: str, label: str, kind: str, properties: Mapping[str, object]) -> str:
        generated = Generated(("constructs", name, label.lower()), logical_id(name, label))
        reference = compiled.add(part_id, kind, construct.origin, properties, generated)
        extension = construct.at("extensions", label.lower())
        compiled.resources[part_id] = merged(compiled.resources[part_id], extension)
        generated.overrides.update((key, "construct") for key, _ in extension.at("Properties").entries())
        return reference

    of_both = {"FifoQueue": fifo, "ContentBasedDeduplication": fifo, "KmsMasterKeyId": _key(name, construct)}
    of_dlq = {
        "QueueName": f"{stack}-{name}-dlq{suffix}",
        "MessageRetentionPeriod": Value(str(limits.MAX_RETENTION), DEFAULT),
    }
    dlq = add_part(f"{id}.dlq", "Dlq", "SQS::Queue", of_both | of_dlq)
    receives = construct.at("maxRetries").otherwise(Value("3", DEFAULT))
    of_queue = {
        "QueueName": f"{stack}-{name}{suffix}",
        "VisibilityTimeout": _visibility_timeout(timeout, construct.at("maxBatchingWindow")),
        "DelaySeconds": construct.at("delay"),
        "RedrivePolicy": {"deadLetterTargetArn": dlq, "maxReceiveCount": receives},
    }
    queue = add_part(id, "Queue", "SQS::Queue", of_both | of_queue)
    if construct.at("alarm").data is not None:
        alarm = {
            "Namespace": "AWS/SQS",
            "MetricName": "ApproximateNumberOfMessagesVisible",
            "AlarmActions": ["arn:aws:lift:::alarm"],
            "Dimensions": [{"Name": "QueueName", "Value": of_dlq["QueueName"]}],
        }
        add_part(f"{id}.alarm", "Alarm", "CloudWatch::Alarm", alarm)
    mapping = {
        "EventSourceArn": queue,
        "FunctionName": worker.invoked,
        "BatchSize": Value("1", DEFAULT),
        "FunctionResponseTypes": Value(["ReportBatchItemFailures"], DEFAULT),
        **translated(construct, serverless_keys.LIFT),
    }
    mapping_id = compiled.unused_id(f"{worker.id}.sqs")
    source = alphanumeric(logical_id(name, "Queue"))
    generated = Generated(("constructs", name), f"{worker.logical}EventSourceMappingSQS{source}")
    compiled.add(mapping_id, "Lambda::EventSourceMapping", construct.origin, mapping, generated)


def _key(name: str, construct: Value) -> Value:
    encryption = construct.at("encryption")
    if encryption.gap:
        return encryption
    by_option = {"kmsManaged": keys.AWS_MANAGED, "kms": placeholders.named(f"the key of {name}")}
    return Value(by_option.get(encryption.encoded), encryption.origin)


def _visibility_timeout(timeout: Value, batching_window: Value) -> Value:
    texts = [timeout.encoded or str(DEFAULT_TIMEOUT), batching_window.encoded or "0"]
    if not all(re.fullmatch(r"[0-9]{1,9}", text) for text in texts):
        return Value(placeholders.undecided(placeholders.first_name(texts) or "the worker's timeout"), DEFAULT)
    seconds, window = map(int, texts)
    return Value(str(_TIMEOUTS_IN_VISIBILITY * seconds + window), DEFAULT)
