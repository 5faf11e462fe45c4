"""Reduces the parts of a reply that can hold a secret to what the rules need of them.

Each function returns the fields to lay over the raw reply. The reply's struct then drops everything that it does not
name, so a secret field is lost by default and not by remembering to remove it.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.reasoning.filters import filter_digest
from infrawise_py.providers.aws.reasoning.integrations import is_asynchronous
from infrawise_py.providers.aws.reasoning.keys import admitted_services
from infrawise_py.providers.aws.reasoning.references import references
from infrawise_py.providers.aws.reasoning.watches import watches

Raw = dict[str, Any]

_FUNCTION_ARN = re.compile(r"arn:[\w-]+:lambda:[\w-]+:\d{12}:function:[\w.-]+(?::[^/:]+)?(?=/|$)")
_CONNECTION_PARAMETERS = ("max_connections", "processes", "user connections")


class Context(NamedTuple):
    account: str
    region: str
    tag_keys: tuple[str, ...] = ()


def function(raw: Raw, context: Context) -> Raw:
    environment = raw.get("Environment") or {}
    values = (environment.get("Variables") or {}).values()
    return {
        "References": None if environment.get("Error") else references(values, context.account, context.region),
        "ManagedInstances": bool(raw.get("CapacityProviderConfig")),
    }


def functions(raw: Raw, context: Context) -> Raw:
    return {"Functions": [item | function(item, context) for item in raw.get("Functions", [])]}


def reservation(raw: Raw, _: Context) -> Raw:
    return raw.get("Concurrency") or {}


def _filters(criteria: Raw | None, encrypted: object) -> Raw:
    patterns = [item.get("Pattern", "") for item in (criteria or {}).get("Filters") or []]
    return {"FilterDigest": filter_digest(patterns), "FilterEncrypted": bool(encrypted) and not patterns}


def mappings(raw: Raw, _: Context) -> Raw:
    return {
        "EventSourceMappings": [
            item
            | _filters(item.get("FilterCriteria"), item.get("KMSKeyArn") or item.get("FilterCriteriaError"))
            | {"SelfManaged": "SelfManagedEventSource" in item}
            for item in raw.get("EventSourceMappings", [])
        ]
    }


def queue(raw: Raw, _: Context) -> Raw:
    return {"HasPolicy": bool((raw.get("Attributes") or {}).get("Policy"))}


def table_stream(raw: Raw, _: Context) -> Raw:
    stream = raw["StreamDescription"]
    ranges = (shard.get("SequenceNumberRange", {}) for shard in stream.get("Shards", []))
    return {
        "OpenShards": sum("EndingSequenceNumber" not in numbers for numbers in ranges),
        "LastEvaluatedShardId": stream.get("LastEvaluatedShardId"),
    }


def subscriptions(raw: Raw, _: Context) -> Raw:
    def target(item: Raw) -> str | None:
        return item.get("Endpoint") if item.get("Protocol") in ("lambda", "sqs") else None

    return {"Subscriptions": [item | {"Target": target(item)} for item in raw.get("Subscriptions", [])]}


def pipes(raw: Raw, _: Context) -> Raw:
    def source(item: Raw) -> str:
        # A self-managed Kafka source is a broker's address.
        return str(item["Source"]) if arns.parse(item.get("Source", "")).service else f"kafka:{item['Name']}"

    return {"Pipes": [item | {"Source": source(item)} for item in raw.get("Pipes", [])]}


def pipe(raw: Raw, _: Context) -> Raw:
    source = raw.get("SourceParameters") or {}
    stream = source.get("KinesisStreamParameters") or source.get("DynamoDBStreamParameters") or {}
    dead_letter = (stream.get("DeadLetterConfig") or {}).get("Arn")
    return _filters(source.get("FilterCriteria"), raw.get("KmsKeyIdentifier")) | {"DeadLetterArn": dead_letter}


def notifications(raw: Raw, _: Context) -> Raw:
    kinds = ("LambdaFunction", "Queue", "Topic")
    return {"Targets": sorted({item[f"{kind}Arn"] for kind in kinds for item in raw.get(f"{kind}Configurations", [])})}


def rest_apis(raw: Raw, _: Context) -> Raw:
    return {"Items": [{"ApiId": item["id"], "Name": item.get("name", "")} for item in raw.get("items", [])]}


def _integration(uri: str | None, timeout: int | None, parameters: Raw | None) -> Iterator[Raw]:
    """Nothing for an integration that is no function: an HTTP backend's URL can hold a key."""
    if uri and ":lambda:" in uri:
        match = _FUNCTION_ARN.search(uri)
        yield {
            "Function": match[0] if match else None,
            "TimeoutInMillis": timeout,
            "Asynchronous": is_asynchronous(parameters or {}),
        }


def rest_integrations(raw: Raw, _: Context) -> Raw:
    methods = (method for item in raw.get("items", []) for method in (item.get("resourceMethods") or {}).values())
    found = (method.get("methodIntegration") or {} for method in methods)
    fields = ((item.get("uri"), item.get("timeoutInMillis"), item.get("requestParameters")) for item in found)
    return {"Integrations": [integration for entry in fields for integration in _integration(*entry)]}


def http_integrations(raw: Raw, _: Context) -> Raw:
    found = raw.get("Items", [])
    fields = (
        (item.get("IntegrationUri"), item.get("TimeoutInMillis"), item.get("RequestParameters")) for item in found
    )
    return {"Integrations": [integration for entry in fields for integration in _integration(*entry)]}


def key_policy(raw: Raw, _: Context) -> Raw:
    return {"Admits": admitted_services(json.loads(raw["Policy"]))}


def parameters(raw: Raw, _: Context) -> Raw:
    return {"Parameters": [p for p in raw.get("Parameters", []) if p.get("ParameterName") in _CONNECTION_PARAMETERS]}


def alarms(raw: Raw, _: Context) -> Raw:
    return {
        "Watches": [
            {"Alarm": alarm.get("AlarmArn") or alarm["AlarmName"], "Queue": queue, "Metric": metric}
            for alarm in raw.get("MetricAlarms", [])
            for queue, metric in watches(alarm)
        ]
    }


def tags(raw: Raw, context: Context) -> Raw:
    def wanted(item: Raw) -> dict[str, str]:
        return {tag["Key"]: tag["Value"] for tag in item.get("Tags", []) if tag["Key"] in context.tag_keys}

    found = ((item["ResourceARN"], wanted(item)) for item in raw.get("ResourceTagMappingList", []))
    return {"Tags": {arn: kept for arn, kept in found if kept}}
