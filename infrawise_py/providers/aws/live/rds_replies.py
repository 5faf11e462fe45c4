"""The fields of RDS's replies that Infrawise keeps. See `replies`."""

from msgspec import field

from infrawise_py.providers.aws.live.replies import Page, Reply


class Endpoint(Reply, frozen=True):
    address: str | None = None


class ParameterGroup(Reply, frozen=True):
    name: str = field(name="DBParameterGroupName")
    parameter_apply_status: str | None = None


class Instance(Reply, frozen=True):
    name: str = field(name="DBInstanceIdentifier")
    arn: str = field(name="DBInstanceArn")
    instance_class: str = field(default="", name="DBInstanceClass")
    cluster: str | None = field(default=None, name="DBClusterIdentifier")
    parameter_groups: tuple[ParameterGroup, ...] = field(default=(), name="DBParameterGroups")
    engine: str = ""
    engine_version: str = ""
    endpoint: Endpoint = Endpoint()


class Instances(Page, frozen=True):
    instances: tuple[Instance, ...] = field(default=(), name="DBInstances")


class Member(Reply, frozen=True):
    name: str = field(name="DBInstanceIdentifier")
    is_cluster_writer: bool = False
    status: str | None = field(default=None, name="DBClusterParameterGroupStatus")


class Capacity(Reply, frozen=True):
    max_capacity: float | None = None
    min_capacity: float | None = None


class Cluster(Reply, frozen=True):
    name: str = field(name="DBClusterIdentifier")
    arn: str = field(name="DBClusterArn")
    parameter_group: str | None = field(default=None, name="DBClusterParameterGroup")
    members: tuple[Member, ...] = field(default=(), name="DBClusterMembers")
    capacity: Capacity = field(default=Capacity(), name="ServerlessV2ScalingConfiguration")
    engine: str = ""
    endpoint: str | None = None
    reader_endpoint: str | None = None
    custom_endpoints: tuple[str, ...] = ()


class Clusters(Page, frozen=True):
    clusters: tuple[Cluster, ...] = field(default=(), name="DBClusters")


class Parameter(Reply, frozen=True):
    parameter_name: str
    parameter_value: str | None = None


class Parameters(Page, frozen=True):
    parameters: tuple[Parameter, ...] = ()


class Proxy(Reply, frozen=True):
    name: str = field(name="DBProxyName")
    arn: str = field(default="", name="DBProxyArn")
    endpoint: str | None = None


class Proxies(Page, frozen=True):
    proxies: tuple[Proxy, ...] = field(default=(), name="DBProxies")
    endpoints: tuple[Proxy, ...] = field(default=(), name="DBProxyEndpoints")


class ProxyTarget(Reply, frozen=True):
    rds_resource_id: str = ""
    type: str = ""


class ProxyTargets(Page, frozen=True):
    targets: tuple[ProxyTarget, ...] = ()


class Pool(Reply, frozen=True):
    max_connections_percent: int = 100


class TargetGroup(Reply, frozen=True):
    connection_pool_config: Pool = Pool()


class TargetGroups(Page, frozen=True):
    target_groups: tuple[TargetGroup, ...] = ()
