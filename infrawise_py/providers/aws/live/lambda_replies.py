"""The fields of Lambda's replies that Infrawise keeps. See `replies`."""

from msgspec import field

from infrawise_py.providers.aws.live.replies import Filtered, Page, Reply, Target


class Destinations(Reply, frozen=True):
    on_failure: Target = Target()
    on_success: Target = Target()


class Vpc(Reply, frozen=True):
    subnet_ids: tuple[str, ...] = ()


class FunctionConfiguration(Reply, frozen=True):
    function_arn: str
    version: str | None = None
    timeout: int | None = None
    memory_size: int | None = None
    runtime: str | None = None
    dead_letter_config: Target = Target()
    vpc_config: Vpc = Vpc()
    managed_instances: bool = False
    references: tuple[str, ...] | None = ()  # None when the environment could not be decrypted.


class Functions(Page, frozen=True):
    functions: tuple[FunctionConfiguration, ...] = ()


class Reservation(Reply, frozen=True):
    reserved_concurrent_executions: int | None = None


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


class Mappings(Page, frozen=True):
    event_source_mappings: tuple[MappingConfiguration, ...] = ()


class AccountLimit(Reply, frozen=True):
    concurrent_executions: int | None = None
    unreserved_concurrent_executions: int | None = None


class AccountSettings(Reply, frozen=True):
    account_limit: AccountLimit = AccountLimit()


class Routing(Reply, frozen=True):
    additional_version_weights: dict[str, float] = field(default_factory=dict)


class Alias(Reply, frozen=True):
    name: str
    function_version: str
    routing_config: Routing = Routing()


class Aliases(Page, frozen=True):
    aliases: tuple[Alias, ...] = ()


class InvokeConfig(Reply, frozen=True):
    function_arn: str
    maximum_retry_attempts: int | None = None
    maximum_event_age_in_seconds: int | None = None
    destination_config: Destinations = Destinations()


class InvokeConfigs(Page, frozen=True):
    function_event_invoke_configs: tuple[InvokeConfig, ...] = ()


class Provisioned(Reply, frozen=True):
    function_arn: str
    allocated_provisioned_concurrent_executions: int = 0


class ProvisionedConfigs(Page, frozen=True):
    provisioned_concurrency_configs: tuple[Provisioned, ...] = ()
