"""Applies changes to the model, which is how a fix is proven and a "what if" is answered."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from infrawise_py.model.facts import Fact, Many, unseal
from infrawise_py.model.fixes import Change
from infrawise_py.providers.aws import arns, limits
from infrawise_py.providers.aws.fixes.concurrency import RESERVATION
from infrawise_py.providers.aws.inventory import Inventory
from infrawise_py.providers.aws.resources import Function, InvokeConfig, Queue, Resource

ORIGIN = "proposed change"
_FIELDS = {
    RESERVATION: "reserved_concurrency",
    "Timeout": "timeout",
    "MemorySize": "memory_size",
    "Runtime": "runtime",
    "BatchSize": "batch_size",
    "MaximumBatchingWindowInSeconds": "batching_window",
    "ParallelizationFactor": "parallelization_factor",
    "MaximumRetryAttempts": "maximum_retry_attempts",
    "MaximumRecordAgeInSeconds": "maximum_record_age",
    "BisectBatchOnFunctionError": "bisect_batch",
    "VisibilityTimeout": "visibility_timeout",
    "MessageRetentionPeriod": "message_retention_period",
}


def _new_values(change: Change, resource: Resource) -> dict[str, object]:
    value = change.value
    match change.setting:
        case "Enabled":
            return {"state": "Enabled" if value else "Disabled"}
        case "FunctionResponseTypes":
            return {"function_response_types": tuple(value)}
        case "ScalingConfig":
            return {"maximum_concurrency": value.get("MaximumConcurrency")}
        case "ProvisionedPollerConfig":
            return {"maximum_pollers": value.get("MaximumPollers"), "minimum_pollers": value.get("MinimumPollers")}
        case "DestinationConfig":
            return {"on_failure": value["OnFailure"]["Destination"]}
        case "DeadLetterConfig":
            return {"dead_letter_target": value["Arn"]}
        case "RedrivePolicy" if change.kind == "subscription":
            return {"dead_letter_target": value["deadLetterTargetArn"]}
        case "RedrivePolicy":
            return {"dead_letter_target": value["deadLetterTargetArn"], "max_receive_count": value["maxReceiveCount"]}
        case "SqsManagedSseEnabled":
            return {"kms_key": None}
        case "EventInvokeConfig" if isinstance(resource, Function):
            destinations = value["DestinationConfig"]
            config = InvokeConfig(
                value.get("Qualifier"),
                value.get("MaximumRetryAttempts"),
                value.get("MaximumEventAgeInSeconds"),
                destinations["OnFailure"]["Destination"],
                destinations.get("OnSuccess", {}).get("Destination"),
            )
            others = (other for other in unseal(resource.invoke_configs, ()) if other.qualifier != config.qualifier)
            return {"invoke_configs": (*others, config)}
    return {_FIELDS[change.setting]: value}


def _created(change: Change) -> Queue:
    values = {
        "fifo": change.value.get("FifoQueue", False),
        "visibility_timeout": limits.DEFAULTS["VisibilityTimeout"],
        "message_retention_period": change.value["MessageRetentionPeriod"],
        "dead_letter_target": None,
        "max_receive_count": None,
        "depth": 0,
        "kms_key": None,
    }
    return Queue(arn=change.resource, name=arns.short_name(change.resource), **_facts(change, values))


def _facts(change: Change, values: dict[str, object]) -> dict[str, Any]:
    return {field: Fact(change.setting, value, ORIGIN, change.resource) for field, value in values.items()}


def taken_from_pool(inventory: Inventory, changes: Iterable[Change]) -> int:
    reservations = {change.resource: change.value or 0 for change in changes if change.setting == RESERVATION}
    before = (unseal(inventory.function(arn).reserved_concurrency, None) or 0 for arn in reservations)
    return int(sum(reservations.values()) - sum(before))


def apply(inventory: Inventory, changes: Iterable[Change]) -> Inventory:
    changes = list(changes)
    created = {change.resource: _created(change) for change in changes if change.kind == "new-queue"}
    resources = inventory.resources | created
    for change in changes:
        arn = change.resource
        if change.kind == "invoke-config" and change.value.get("Qualifier"):
            arn = arn.rpartition(":")[0]
        if change.kind != "new-queue" and arn in resources:
            resources[arn] = replace(resources[arn], **_facts(change, _new_values(change, resources[arn])))
    updates: dict[str, Any] = {
        name: Many((resources[item.arn] for item in listing.known()), listing.gap)
        for name, listing in inventory.listings.items()
    }
    updates["queues"] += Many(resources[arn] for arn in created if arn not in inventory.resources)
    updates["missing"] = {arn: origin for arn, origin in inventory.missing.items() if arn not in created}
    pool = unseal(inventory.unreserved_pool, None)
    if pool is not None and (taken := taken_from_pool(inventory, changes)):
        updates["unreserved_pool"] = Fact("UnreservedConcurrentExecutions", pool - taken, ORIGIN, inventory.arn)
    return dataclasses.replace(inventory, **updates)
