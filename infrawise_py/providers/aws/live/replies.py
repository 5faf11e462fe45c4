"""The fields of AWS's replies that Infrawise keeps. Whatever is not named here is dropped in the gateway.

These are also the recording format: add fields with defaults, and never rename one.
"""

from msgspec import Struct


class Reply(Struct, frozen=True, rename="pascal", omit_defaults=True, kw_only=True):
    pass


class Page(Reply, frozen=True):
    """One page of a listing. The gateway moves each service's own token into `next`."""

    next: str | None = None


class Target(Reply, frozen=True):
    arn: str | None = None
    target_arn: str | None = None
    destination: str | None = None


class Filtered(Reply, frozen=True):
    filter_digest: str | None = None
    filter_encrypted: bool = False


class QueueUrls(Page, frozen=True):
    queue_urls: tuple[str, ...] = ()


class Attributes(Reply, frozen=True):
    """Of a queue or a subscription. Each is text, and is parsed on its own so that a bad one costs only itself."""

    visibility_timeout: str | None = None
    message_retention_period: str | None = None
    redrive_policy: str | None = None
    approximate_number_of_messages: str | None = None
    kms_master_key_id: str | None = None


class AttributesReply(Reply, frozen=True):
    attributes: Attributes = Attributes()
    has_policy: bool | None = None


class StreamSummary(Reply, frozen=True):
    open_shard_count: int | None = None
    retention_period_hours: int | None = None


class KinesisStream(Reply, frozen=True):
    stream_description_summary: StreamSummary = StreamSummary()


class TableStream(Page, frozen=True):
    open_shards: int = 0


class Subscription(Reply, frozen=True):
    subscription_arn: str
    topic_arn: str
    protocol: str = ""
    target: str | None = None  # The endpoint, only where it is a function or a queue.


class Subscriptions(Page, frozen=True):
    subscriptions: tuple[Subscription, ...] = ()


class Named(Reply, frozen=True):
    name: str
    arn: str = ""
    state: str | None = None
    managed_by: str | None = None


class Buses(Page, frozen=True):
    event_buses: tuple[Named, ...] = ()


class Rules(Page, frozen=True):
    rules: tuple[Named, ...] = ()


class EventTarget(Reply, frozen=True):
    id: str = ""
    arn: str = ""
    role_arn: str | None = None
    dead_letter_config: Target = Target()


class EventTargets(Page, frozen=True):
    targets: tuple[EventTarget, ...] = ()


class Schedule(Reply, frozen=True):
    name: str = ""
    arn: str = ""
    group_name: str = "default"
    state: str | None = None
    target: EventTarget = EventTarget()


class Schedules(Page, frozen=True):
    schedules: tuple[Schedule, ...] = ()


class Pipe(Reply, frozen=True):
    name: str
    arn: str
    source: str = ""
    target: str = ""
    enrichment: str | None = None
    current_state: str | None = None


class Pipes(Page, frozen=True):
    pipes: tuple[Pipe, ...] = ()


class PipeSettings(Filtered, frozen=True):
    dead_letter_arn: str | None = None


class Bucket(Reply, frozen=True):
    name: str
    bucket_region: str | None = None


class Buckets(Page, frozen=True):
    buckets: tuple[Bucket, ...] = ()


class Notifications(Reply, frozen=True):
    targets: tuple[str, ...] = ()


class Api(Reply, frozen=True):
    api_id: str
    name: str = ""
    protocol_type: str = "REST"


class Apis(Page, frozen=True):
    items: tuple[Api, ...] = ()


class Integration(Reply, frozen=True):
    function: str | None = None  # None when a stage variable picks it.
    timeout_in_millis: int | None = None
    asynchronous: bool = False


class Integrations(Page, frozen=True):
    integrations: tuple[Integration, ...] = ()


class KeyMetadata(Reply, frozen=True):
    arn: str = ""
    key_manager: str | None = None
    key_state: str = "Enabled"


class Key(Reply, frozen=True):
    key_metadata: KeyMetadata = KeyMetadata()


class KeyPolicy(Reply, frozen=True):
    admits: tuple[str, ...] | None = ()  # None if the policy has a form that is not understood.


class Subnet(Reply, frozen=True):
    subnet_id: str
    availability_zone: str


class Subnets(Page, frozen=True):
    subnets: tuple[Subnet, ...] = ()


class Watch(Reply, frozen=True):
    alarm: str
    queue: str
    metric: str


class Alarms(Page, frozen=True):
    watches: tuple[Watch, ...] = ()


class MetricResult(Reply, frozen=True):
    id: str
    values: tuple[float, ...] = ()
    status_code: str | None = None


class MetricData(Page, frozen=True):
    metric_data_results: tuple[MetricResult, ...] = ()


class Tagged(Page, frozen=True):
    tags: dict[str, dict[str, str]] = {}


class Identity(Reply, frozen=True):
    account: str


class Region(Reply, frozen=True):
    region_name: str
    opt_in_status: str | None = None


class Regions(Reply, frozen=True):
    regions: tuple[Region, ...] = ()


class Account(Reply, frozen=True):
    id: str
    name: str | None = None
    state: str | None = None
    status: str | None = None


class Accounts(Page, frozen=True):
    accounts: tuple[Account, ...] = ()
