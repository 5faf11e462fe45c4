"""The resources. Fields carry AWS's names; each one that could have gone unread is a `Fact`.

`arn` is a logical id or a Terraform address in a lint. Resources name each other by it, and `Inventory` joins them.
"""

from typing import Any, Self

from msgspec import Struct

from infrawise_py.model.facts import UNREAD, Fact, Gap, read

STREAM_KINDS = ("kinesis", "dynamodb")
UNRESOLVED = "unresolved"  # The kind of a source or target that is known only at deployment or request time.


class Written(Struct, frozen=True, omit_defaults=True):
    """What a fix must repeat of the code that declares a resource."""

    references: dict[str, Any] = {}  # The expression that stands for each id, or None if there is none to copy.
    repeat: str | None = None  # Its block's count or for_each.
    holder: str | None = None  # The resource that holds a queue's redrive policy, if that is not the queue.


NOT_IN_CODE = Written()


class Resource(Struct, frozen=True, eq=False, kw_only=True):
    arn: str
    name: str
    site: str | None = None  # file:line, in a lint.
    sam_path: tuple[str, ...] = ()  # Where a SAM template declares it: (function,) or (function, event).
    written: Written = NOT_IN_CODE

    @classmethod
    def unread(cls, gap: Gap, **identity: Any) -> Self:
        """A resource known by name alone."""
        fact = Fact.unread(gap)
        defaults = zip(reversed(cls.__struct_fields__), reversed(cls.__struct_defaults__), strict=False)
        facts: dict[str, Any] = {name: fact for name, default in defaults if default is UNREAD}
        return cls(**facts | identity)


class InvokeConfig(Struct, frozen=True, rename="camel", omit_defaults=True):
    """Asynchronous invoke settings of a function, or of one alias or version."""

    qualifier: str | None = None
    maximum_retry_attempts: int | None = None
    maximum_event_age_in_seconds: int | None = None
    on_failure: str | None = None
    on_success: str | None = None
    declared_as: str | None = None  # Its id, in a lint.


class Function(Resource, frozen=True, kw_only=True):
    timeout: Fact[int] = UNREAD
    memory_size: Fact[int] = UNREAD
    runtime: Fact[str | None] = UNREAD
    reserved_concurrency: Fact[int | None] = UNREAD
    managed_instances: Fact[bool] = UNREAD
    dead_letter_target: Fact[str | None] = UNREAD
    invoke_configs: Fact[tuple[InvokeConfig, ...]] = UNREAD
    zones: Fact[tuple[str, ...]] = UNREAD  # Empty outside a VPC.
    references: Fact[tuple[str, ...]] = UNREAD  # The queues, topics and database hosts that its environment names.
    throttles: Fact[int] = UNREAD
    peak_concurrency: Fact[int] = UNREAD
    duration_p99: Fact[float] = UNREAD  # Seconds, as are the next two.
    duration_average: Fact[float] = UNREAD
    iterator_age: Fact[float] = UNREAD


class Version(Resource, frozen=True, kw_only=True):
    """What a trigger on an alias or a version runs."""

    function: str
    qualifier: str
    versions: Fact[tuple[str, ...]] = UNREAD  # Two, for a weighted alias.
    timeout: Fact[int] = UNREAD  # The longest of those versions.
    dead_letter_target: Fact[str | None] = UNREAD


class Mapping(Resource, frozen=True, kw_only=True):
    kind: str  # sqs, kinesis, dynamodb, kafka, mq, documentdb, other or unresolved.
    function: str
    source: str
    qualifier: str | None = None
    invokes_per_poller: int = 10
    ordered: bool = True  # False for Kafka in queue mode.
    state: Fact[str] = UNREAD
    batch_size: Fact[int] = UNREAD
    batching_window: Fact[int] = UNREAD
    maximum_concurrency: Fact[int | None] = UNREAD
    minimum_pollers: Fact[int | None] = UNREAD
    maximum_pollers: Fact[int | None] = UNREAD  # None outside provisioned mode.
    poller_group: Fact[str | None] = UNREAD
    parallelization_factor: Fact[int] = UNREAD
    function_response_types: Fact[tuple[str, ...]] = UNREAD
    maximum_retry_attempts: Fact[int] = UNREAD
    maximum_record_age: Fact[int] = UNREAD
    bisect_batch: Fact[bool] = UNREAD
    on_failure: Fact[str | None] = UNREAD
    filter_digest: Fact[str | None] = UNREAD
    last_processing_result: Fact[str | None] = UNREAD

    def is_active(self) -> bool:
        return read(self.state) not in ("Disabled", "Disabling", "Deleting")

    def reports_item_failures(self) -> bool:
        return "ReportBatchItemFailures" in read(self.function_response_types)


class Queue(Resource, frozen=True, kw_only=True):
    fifo: Fact[bool] = UNREAD
    visibility_timeout: Fact[int] = UNREAD
    message_retention_period: Fact[int] = UNREAD
    dead_letter_target: Fact[str | None] = UNREAD
    max_receive_count: Fact[int | None] = UNREAD  # None without a redrive policy.
    depth: Fact[int] = UNREAD
    has_policy: Fact[bool] = UNREAD
    kms_key: Fact[str | None] = UNREAD
    key_admits: Fact[tuple[str, ...]] = UNREAD  # The services that the key's policy may admit; "*" for any.
    oldest_message_age: Fact[float] = UNREAD


class Stream(Resource, frozen=True, kw_only=True):
    shards: Fact[int] = UNREAD
    retention: Fact[int] = UNREAD  # Seconds.


class PushTrigger(Resource, frozen=True, kw_only=True):
    """A subscription, rule target, schedule, bucket notification, API integration or pipe."""

    kind: str  # sns, eventbridge, scheduler, s3, api or pipe.
    source: str
    target: str
    target_kind: str  # function, queue, topic, other or unresolved.
    qualifier: str | None = None
    managed: bool = False  # An AWS service owns it, and its owner cannot change it.
    active: Fact[bool] = UNREAD
    asynchronous: Fact[bool] = UNREAD
    dead_letter_target: Fact[str | None] = UNREAD
    uses_role: Fact[bool] = UNREAD  # It sends as an IAM role, not as the service.
    timeout_millis: Fact[int] = UNREAD
    filter_digest: Fact[str | None] = UNREAD

    def is_active(self) -> bool:
        return read(self.active)


class Database(Resource, frozen=True, kw_only=True):
    """Something that takes connections: an instance, a cluster's readers, or a proxy."""

    hosts: tuple[str, ...] = ()
    cluster: str | None = None
    proxy: bool = False
    max_connections: Fact[int | None] = UNREAD  # None where the engine sets no limit.
    estimated: Fact[bool] = UNREAD


class Alarm(Resource, frozen=True, kw_only=True):
    queue: str  # "*" for a query over every queue.
    metric: str


class WarmCapacity(Resource, frozen=True, kw_only=True):
    """Provisioned concurrency on one alias or version."""

    function: str
    qualifier: str
    allocated: Fact[int] = UNREAD
    peak_use: Fact[float] = UNREAD  # From 0 to 1.
