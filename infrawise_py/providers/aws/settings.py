"""Has one row for each setting. The readers, the fix applier, the fix writers and `check_change` all go by it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cache, cached_property
from typing import Any, Literal

from infrawise_py.model.fixes import ChangeKind, SettingSpec
from infrawise_py.providers.aws import limits
from infrawise_py.providers.aws.limits import DAY, UNBOUNDED
from infrawise_py.providers.aws.triggers import STREAM_KINDS, SourceKind

Form = Literal["number", "flag", "text", "texts", "target"]
Lookup = Callable[..., object]  # Gives what is set at a path of the same resource, or None.
EMPTY: dict[Form, object] = {"flag": False, "texts": ()}  # The others are None when they are not set.
CONSUMPTION_MODE = ("SelfManagedKafkaEventSourceConfig", "ConsumptionMode")
INPUT_SETTINGS = ("Input", "InputPath", "InputTransformer")  # Each gives a rule's target something else than the event.
RESERVATION = "ReservedConcurrentExecutions"
_POLLERS = "ProvisionedPollerConfig"
_WITH_RETRIES: tuple[SourceKind, ...] = (*STREAM_KINDS, "kafka")


@dataclass(frozen=True)
class Setting:
    """Says where one setting lives in the model, the API and Terraform, and which values it takes."""

    holder: ChangeKind
    field: str  # In the model.
    dotted_path: str  # In the API, and under a template's Properties.
    form: Form = "number"  # What kind of value it is, which decides how it is read and written.
    _: KW_ONLY
    default: int | Callable[[SourceKind, Lookup], int | None] | None = None  # What AWS takes a number to be.
    range: tuple[int, int] | None = None  # `check_change` offers each number that has one.
    switch: str | None = None  # The name under which `check_change` offers it as true or false.
    removable: bool = False  # `check_change` accepts null for it, which unsets it.
    terraform: str | None = None  # Where its name in snake_case is not the argument's.
    sources: tuple[SourceKind, ...] = ()  # The only kinds of mapping that have it.
    shown_as: str | None = None  # In evidence, where the end of its path says too little.
    suits_all: Callable[[Iterable[int]], int] | None = None  # Where one block serves several resources: `max` or `min`.

    @cached_property
    def path(self) -> tuple[str, ...]:
        return tuple(self.dotted_path.split("."))

    @property
    def name(self) -> str:
        return self.shown_as or self.path[-1]

    @cached_property
    def spec(self) -> SettingSpec:
        return SettingSpec(self.field, self.name, self.suits_all, self.path[0])

    def default_for(self, kind: SourceKind = "sqs", value_at: Lookup = lambda *_: None) -> int | None:
        """Returns AWS's default. It can depend on the kind of mapping, and on its other settings."""
        return self.default(kind, value_at) if callable(self.default) else self.default

    def within(self, value: Any, depth: int = 0) -> Any:
        """Returns this setting's part of a value in the API's form, which starts `depth` keys along its path."""
        return dig(value, *self.path[depth:])


def dig(value: Any, *path: str) -> Any:
    """Returns what lies at a path of keys in nested mappings, or None if any of them is absent."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _batch_size(kind: SourceKind, _: Lookup) -> int:
    return 10 if kind == "sqs" else 100


def _retries(_: SourceKind, value_at: Lookup) -> int:
    return 0 if value_at(*CONSUMPTION_MODE) == limits.KAFKA_QUEUE_MODE else UNBOUNDED


def _pollers(_: SourceKind, value_at: Lookup) -> int | None:
    is_provisioned = any(value_at(_POLLERS, key) for key in ("MinimumPollers", "MaximumPollers", "PollerGroupName"))
    return limits.DEFAULT_MAX_POLLERS if is_provisioned else None


SETTINGS = (
    # Only a function on Managed Instances may pass MAX_TIMEOUT and MAX_MEMORY.
    Setting("function", "timeout", "Timeout", default=3, range=(1, 5400)),
    Setting("function", "execution_timeout", "DurableConfig.ExecutionTimeout"),
    Setting("function", "memory_size", "MemorySize", default=128, range=(128, 32_768)),
    Setting("function", "reserved_concurrency", RESERVATION, range=(0, 1_000_000), removable=True),
    Setting("function", "runtime", "Runtime", "text"),
    Setting("function", "dead_letter_target", "DeadLetterConfig.TargetArn", "target", shown_as="DeadLetterConfig"),
    Setting("mapping", "batch_size", "BatchSize", default=_batch_size, range=(1, 10_000)),
    Setting("mapping", "batching_window", "MaximumBatchingWindowInSeconds", default=0, range=(0, 300)),
    Setting(
        "mapping",
        "maximum_concurrency",
        "ScalingConfig.MaximumConcurrency",
        range=(limits.MIN_CAP, limits.MAX_CAP),
        removable=True,
        sources=("sqs",),
        suits_all=min,
    ),
    Setting("mapping", "minimum_pollers", f"{_POLLERS}.MinimumPollers"),
    Setting("mapping", "maximum_pollers", f"{_POLLERS}.MaximumPollers", default=_pollers),
    Setting("mapping", "poller_group", f"{_POLLERS}.PollerGroupName", "text"),
    Setting(
        "mapping", "parallelization_factor", "ParallelizationFactor", default=1, range=(1, 10), sources=STREAM_KINDS
    ),
    Setting(
        "mapping",
        "maximum_retry_attempts",
        "MaximumRetryAttempts",
        default=_retries,
        range=(UNBOUNDED, 10_000),
        sources=_WITH_RETRIES,
    ),
    Setting(
        "mapping",
        "maximum_record_age",
        "MaximumRecordAgeInSeconds",
        default=UNBOUNDED,
        range=(UNBOUNDED, 604_800),
        sources=_WITH_RETRIES,
    ),
    Setting(
        "mapping",
        "function_response_types",
        "FunctionResponseTypes",
        "texts",
        switch="ReportBatchItemFailures",
        sources=("sqs", *_WITH_RETRIES),
    ),
    Setting("mapping", "bisect_batch", "BisectBatchOnFunctionError", "flag"),
    Setting(
        "mapping",
        "on_failure",
        "DestinationConfig.OnFailure.Destination",
        "target",
        terraform="destination_arn",
        shown_as="OnFailure",
    ),
    Setting("mapping", "state", "Enabled", "flag", switch="Enabled", shown_as="State"),
    Setting(
        "queue",
        "visibility_timeout",
        "VisibilityTimeout",
        default=30,
        range=(0, limits.MAX_VISIBILITY),
        terraform="visibility_timeout_seconds",
        suits_all=max,
    ),
    Setting(
        "queue",
        "message_retention_period",
        "MessageRetentionPeriod",
        default=4 * DAY,
        range=(60, limits.MAX_RETENTION),
        terraform="message_retention_seconds",
        suits_all=max,
    ),
    Setting("queue", "deduplicates", "ContentBasedDeduplication", "flag"),
    Setting("queue", "dead_letter_target", "RedrivePolicy.deadLetterTargetArn", "target"),
    Setting(
        "queue",
        "max_receive_count",
        "RedrivePolicy.maxReceiveCount",
        default=10,
        range=(1, 1000),
        removable=True,
        suits_all=max,
    ),
    Setting("subscription", "dead_letter_target", "RedrivePolicy.deadLetterTargetArn", "target"),
    Setting("subscription", "raw", "RawMessageDelivery", "flag"),
    Setting("rule-target", "dead_letter_target", "DeadLetterConfig.Arn", "target"),
)
RANGES = {row.name: row.range for row in SETTINGS if row.range}
DEFAULTS = {row.name: default for row in SETTINGS if (default := row.default_for()) is not None}


@cache
def of(holder: ChangeKind, *but: str) -> list[Setting]:
    """Returns the rows of one kind of resource, but for the fields that its reader handles itself."""
    return [row for row in SETTINGS if row.holder == holder and row.field not in but]


def in_terraform(holder: ChangeKind, name: str) -> str:
    """Returns Terraform's argument for a setting, or for a block on the way to one."""
    renamed = (row.terraform for row in of(holder) if row.path[-1] == name)
    return next(renamed, None) or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
