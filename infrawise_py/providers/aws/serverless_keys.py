"""Lists the Serverless Framework's names for each setting, by its path in a template. A fix takes the first name."""

from typing import Any

Keys = dict[str, tuple[str, ...]]
FUNCTION: Keys = {
    "Timeout": ("timeout",),
    "DurableConfig.ExecutionTimeout": ("durableConfig.executionTimeout",),
    "MemorySize": ("memorySize",),
    "Runtime": ("runtime",),
    "ReservedConcurrentExecutions": ("reservedConcurrency",),
    "DeadLetterConfig.TargetArn": ("onError",),
}
_POLLER: Keys = {
    "BatchSize": ("batchSize",),
    "Enabled": ("enabled",),
    "MaximumBatchingWindowInSeconds": ("maximumBatchingWindow",),
}
_REPORTING: Keys = {"FunctionResponseTypes": ("functionResponseType",)}
EVENTS: dict[str, Keys] = {
    "sqs": _POLLER | _REPORTING | {"ScalingConfig.MaximumConcurrency": ("maximumConcurrency",)},
    "stream": _POLLER
    | _REPORTING
    | {
        "MaximumBatchingWindowInSeconds": ("batchWindow",),
        "MaximumRetryAttempts": ("maximumRetryAttempts",),
        "MaximumRecordAgeInSeconds": ("maximumRecordAgeInSeconds",),
        "BisectBatchOnFunctionError": ("bisectBatchOnFunctionError",),
        "ParallelizationFactor": ("parallelizationFactor",),
        "DestinationConfig.OnFailure.Destination": ("destinations.onFailure.arn", "destinations.onFailure"),
    },
    **dict.fromkeys(("kafka", "msk", "activemq", "rabbitmq"), _POLLER),
}
# Version 4 and the open-source fork differ on these, so a fix uses an extension, which both take.
READ_ONLY: Keys = {
    "ProvisionedPollerConfig.MinimumPollers": ("provisionedPollers.min", "provisionedPollerConfig.minimumPollers"),
    "ProvisionedPollerConfig.MaximumPollers": ("provisionedPollers.max", "provisionedPollerConfig.maximumPollers"),
    "ProvisionedPollerConfig.PollerGroupName": ("provisionedPollers.group", "provisionedPollerConfig.pollerGroupName"),
    "DestinationConfig.OnFailure.Destination": ("onFailureDestination",),
}
LIFT: Keys = {
    "BatchSize": ("batchSize",),
    "MaximumBatchingWindowInSeconds": ("maxBatchingWindow",),
    "ScalingConfig.MaximumConcurrency": ("maxConcurrency",),
}


def nested(path: str, value: object, into: dict[str, Any]) -> dict[str, Any]:
    """Sets the value at a dotted path of `into`, making the mappings on the way, and returns `into`."""
    *outer, last = path.split(".")
    table = into
    for key in outer:
        table = table.setdefault(key, {})
    table[last] = value
    return into
