"""The allowlist: every AWS call that Infrawise can make, with its permission, quota, paging and kept fields."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from infrawise_py.providers.aws.live import lambda_replies, rds_replies, redaction, replies

R = TypeVar("R", bound=replies.Reply)
When = Literal["always", "fast", "metrics", "tags", "all-regions", "org", "sweep", "unrestricted"]


class Quota(NamedTuple):
    """Requests a second, per account and region. Calls that name the same quota share it."""

    name: str
    rate: float
    burst: float | None = None  # One second's worth unless given.


@dataclass(frozen=True, eq=False)
class Call(Generic[R]):
    client: str
    operation: str
    action: str
    service: str  # Its name for --skip.
    reply: type[R]
    quota: Quota
    paging: tuple[str, str] | None  # The token's name in the request, and in the reply.
    gone: tuple[str, ...]  # The error codes that mean "no such resource".
    redact: Callable[[redaction.Raw, redaction.Context], redaction.Raw] | None
    when: When
    not_offered: str | None  # The error code that means "this region has no such service".

    @property
    def name(self) -> str:
        return f"{self.client}:{self.operation}"


ALLOWLIST: dict[str, Call[Any]] = {}


@dataclass(frozen=True)
class _Service:
    client: str
    rate: float
    paging: tuple[str, str] = ("NextToken", "NextToken")
    gone: tuple[str, ...] = ("ResourceNotFoundException",)
    iam: str | None = None
    skip: str | None = None

    def __call__(
        self,
        operation: str,
        reply: type[R],
        redact: Callable[[redaction.Raw, redaction.Context], redaction.Raw] | None = None,
        *,
        root: bool = False,
        action: str | None = None,
        quota: Quota | None = None,
        when: When = "always",
        not_offered: str | None = None,
    ) -> Call[R]:
        """`root` marks a call that names no resource, so that "not found" from it is a failure and not an answer."""
        iam = self.iam or self.client
        call = Call(
            self.client,
            operation,
            f"{iam}:{action or operation}",
            self.skip or iam,
            reply,
            quota or Quota(iam, self.rate),
            self.paging if issubclass(reply, replies.Page) else None,
            () if root else self.gone,
            redact,
            when,
            not_offered,
        )
        ALLOWLIST[call.name] = call
        return call


class RoleCredentials(replies.Reply, frozen=True):
    access_key_id: str
    secret_access_key: str
    session_token: str
    expiration: datetime

    def __repr__(self) -> str:
        return "RoleCredentials(...)"


class AssumedRole(replies.Reply, frozen=True):
    """Never passes through a gateway, so it is never recorded."""

    credentials: RoleCredentials


# Where AWS publishes no quota for a read, the rate is a modest one of our own.
_lambda = _Service("lambda", 15, ("Marker", "NextMarker"))
LIST_FUNCTIONS = _lambda("ListFunctions", lambda_replies.Functions, redaction.functions, root=True)
LIST_MAPPINGS = _lambda("ListEventSourceMappings", lambda_replies.Mappings, redaction.mappings, root=True)
GET_ACCOUNT_SETTINGS = _lambda("GetAccountSettings", lambda_replies.AccountSettings, root=True)
GET_CONCURRENCY = _lambda("GetFunctionConcurrency", lambda_replies.Reservation)
GET_FUNCTION = _lambda(
    "GetFunction", lambda_replies.Reservation, redaction.reservation, quota=Quota("GetFunction", 100), when="fast"
)
GET_CONFIGURATION = _lambda("GetFunctionConfiguration", lambda_replies.FunctionConfiguration, redaction.function)
LIST_ALIASES = _lambda("ListAliases", lambda_replies.Aliases)
LIST_INVOKE_CONFIGS = _lambda("ListFunctionEventInvokeConfigs", lambda_replies.InvokeConfigs)
LIST_PROVISIONED = _lambda("ListProvisionedConcurrencyConfigs", lambda_replies.ProvisionedConfigs, when="metrics")

_sqs = _Service("sqs", 500, gone=("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"))
LIST_QUEUES = _sqs("ListQueues", replies.QueueUrls, root=True)
GET_QUEUE_ATTRIBUTES = _sqs("GetQueueAttributes", replies.AttributesReply, redaction.queue)

DESCRIBE_KINESIS_STREAM = _Service("kinesis", 20)("DescribeStreamSummary", replies.KinesisStream)
_table_streams = _Service("dynamodbstreams", 10, ("ExclusiveStartShardId", "LastEvaluatedShardId"), iam="dynamodb")
DESCRIBE_TABLE_STREAM = _table_streams("DescribeStream", replies.TableStream, redaction.table_stream)

_sns = _Service("sns", 30, gone=("NotFound",))
LIST_SUBSCRIPTIONS = _sns("ListSubscriptions", replies.Subscriptions, redaction.subscriptions, root=True)
GET_SUBSCRIPTION = _sns("GetSubscriptionAttributes", replies.AttributesReply)
GET_TOPIC = _sns("GetTopicAttributes", replies.Reply)

_events = _Service("events", 50)
LIST_BUSES = _events("ListEventBuses", replies.Buses, root=True)
LIST_RULES = _events("ListRules", replies.Rules)
LIST_TARGETS = _events("ListTargetsByRule", replies.EventTargets)

_scheduler = _Service("scheduler", 50)
LIST_SCHEDULES = _scheduler("ListSchedules", replies.Schedules, root=True)
GET_SCHEDULE = _scheduler("GetSchedule", replies.Schedule, quota=Quota("GetSchedule", 250))

_pipes = _Service("pipes", 10, gone=("NotFoundException",))
LIST_PIPES = _pipes("ListPipes", replies.Pipes, redaction.pipes, root=True)
DESCRIBE_PIPE = _pipes("DescribePipe", replies.PipeSettings, redaction.pipe)

_s3 = _Service("s3", 100, ("ContinuationToken", "ContinuationToken"), ("NoSuchBucket",))
LIST_BUCKETS = _s3("ListBuckets", replies.Buckets, root=True, action="ListAllMyBuckets")
GET_NOTIFICATIONS = _s3(
    "GetBucketNotificationConfiguration", replies.Notifications, redaction.notifications, action="GetBucketNotification"
)

_rest = _Service("apigateway", 10, ("position", "position"), ("NotFoundException",))
GET_REST_APIS = _rest("GetRestApis", replies.Apis, redaction.rest_apis, root=True, action="GET")
GET_REST_RESOURCES = _rest(
    "GetResources", replies.Integrations, redaction.rest_integrations, action="GET", quota=Quota("GetResources", 2.5, 5)
)
_http = _Service("apigatewayv2", 10, gone=("NotFoundException",), iam="apigateway")
GET_APIS = _http("GetApis", replies.Apis, root=True, action="GET", not_offered="BadRequestException")
GET_INTEGRATIONS = _http("GetIntegrations", replies.Integrations, redaction.http_integrations, action="GET")

_rds = _Service("rds", 10, ("Marker", "Marker"), ("DBParameterGroupNotFound", "DBProxyNotFoundFault"))
DESCRIBE_INSTANCES = _rds("DescribeDBInstances", rds_replies.Instances, root=True)
DESCRIBE_CLUSTERS = _rds("DescribeDBClusters", rds_replies.Clusters, root=True)
DESCRIBE_PARAMETERS = _rds("DescribeDBParameters", rds_replies.Parameters, redaction.parameters)
DESCRIBE_CLUSTER_PARAMETERS = _rds("DescribeDBClusterParameters", rds_replies.Parameters, redaction.parameters)
DESCRIBE_PROXIES = _rds("DescribeDBProxies", rds_replies.Proxies, root=True)
DESCRIBE_PROXY_ENDPOINTS = _rds("DescribeDBProxyEndpoints", rds_replies.Proxies, root=True)
DESCRIBE_PROXY_TARGETS = _rds("DescribeDBProxyTargets", rds_replies.ProxyTargets)
DESCRIBE_PROXY_GROUPS = _rds("DescribeDBProxyTargetGroups", rds_replies.TargetGroups)

_kms = _Service("kms", 50, gone=("NotFoundException",))
DESCRIBE_KEY = _kms("DescribeKey", replies.Key)
GET_KEY_POLICY = _kms("GetKeyPolicy", replies.KeyPolicy, redaction.key_policy)

_ec2 = _Service("ec2", 10)
DESCRIBE_SUBNETS = _ec2("DescribeSubnets", replies.Subnets, root=True)
DESCRIBE_REGIONS = _ec2("DescribeRegions", replies.Regions, root=True, when="all-regions")

_cloudwatch = _Service("cloudwatch", 9)
DESCRIBE_ALARMS = _cloudwatch("DescribeAlarms", replies.Alarms, redaction.alarms, root=True)
GET_METRIC_DATA = _cloudwatch(
    "GetMetricData", replies.MetricData, root=True, quota=Quota("GetMetricData", 10), when="metrics"
)

_tagging = _Service("resourcegroupstaggingapi", 15, ("PaginationToken", "PaginationToken"), iam="tag")
GET_TAGS = _tagging("GetResources", replies.Tagged, redaction.tags, root=True, when="tags")

_sts = _Service("sts", 100)
GET_CALLER_IDENTITY = _sts("GetCallerIdentity", replies.Identity, root=True, when="unrestricted")
ASSUME_ROLE = _sts("AssumeRole", AssumedRole, root=True, when="sweep")
LIST_ACCOUNTS = _Service("organizations", 8)("ListAccounts", replies.Accounts, root=True, when="org")

SKIPPABLE = tuple(sorted({call.service for call in ALLOWLIST.values() if call.when == "always"} - {"lambda"}))
