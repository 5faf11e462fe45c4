"""The connection limit that a scan works out for each kind of database and endpoint."""

import pytest

from infrawise_py.checking.config import Downstream
from infrawise_py.providers.aws.reasoning.connections import Engine, connection_limit
from tests.build import arn, fn, q
from tests.canned import DENIED, GONE, CannedAws, by, configuration, functions, mappings, value, values

UNKNOWN = "unread: the connection limit of this engine, instance class or formula is not known"
GIB = 2**30


def usable(gib):
    """The estimate of DBInstanceClassMemory for an instance with 8 GiB or more."""
    return 0.9235 * gib * GIB


@pytest.mark.parametrize(
    ("engine", "setting", "expected"),
    [
        # AWS publishes 60, 630, 405, 189 and 3360 for the first five. An estimate errs low.
        (Engine("mysql", "", "db.t3.micro"), None, 60),
        (Engine("mysql", "", "db.m5.large"), None, 630),
        (Engine("aurora-postgresql", "", "db.t3.medium"), None, 399),
        (Engine("aurora-postgresql", "", "db.serverless", 1, 1), None, 188),
        (Engine("aurora-postgresql", "", "db.serverless", 16, 1), None, 3348),
        (Engine("aurora-postgresql", "", "db.serverless", 16, 0.5), None, 2000),
        (Engine("aurora-postgresql", "", "db.serverless", 16, 0), None, 2000),
        (Engine("postgres", "", "db.r5.24xlarge", None, 0), None, 5000),
        *(
            (Engine("aurora-mysql", "", f"db.{size}"), None, limit)
            for size, limit in {
                "t3.small": 45,
                "t3.medium": 90,
                "t3.large": 135,
                "r4.large": 1000,
                "r4.xlarge": 2000,
                "r4.2xlarge": 3000,
                "r4.4xlarge": 4000,
                "r4.8xlarge": 5000,
                "r5.12xlarge": 6000,
                "r5.24xlarge": 7000,
            }.items()
        ),
        *(
            (Engine("aurora-mysql", "", "db.serverless", capacity), None, limit)
            for capacity, limit in {1: 90, 4: 135, 8: 1000, 16: 2000, 32: 3000, 64: 4000, 128: 5000, 192: 6000}.items()
        ),
        (Engine("mariadb", "10.4.1", "db.m5.large"), None, 630),
        (Engine("mariadb", "10.11", "db.m5.large"), None, 315),
        (Engine("mariadb", "11.4", "db.r5.24xlarge"), None, 12_000),
        (Engine("oracle-ee", "", "db.m5.large"), None, int(usable(8) / 9_868_951)),
        (Engine("oracle-ee", "", "db.r5.24xlarge"), None, 20_000),
        (Engine("sqlserver-se"), None, None),
        (Engine("sqlserver-se"), "0", None),
        (Engine("mysql"), " 25 ", 25),
        (Engine("mysql", "", "db.m5.large"), "{DBInstanceClassMemory/1000000}", int(usable(8) / 10**6)),
        (Engine("mysql", "", "db.m5.large"), "LEAST({DBInstanceClassMemory/1000000}, 77)", 77),
        (Engine("mysql", "", "db.m5.large"), "GREATEST(1,2)", UNKNOWN),
        (Engine("db2-se", "", "db.m5.large"), None, UNKNOWN),
        (Engine("mysql", "", "db.t3.huge"), None, UNKNOWN),
        (Engine("mysql", "", "db.q9.large"), None, UNKNOWN),
        (Engine("mysql", "", "db.m5.metal"), None, UNKNOWN),
        (Engine("aurora-mysql", "", "db.serverless"), None, UNKNOWN),
    ],
    ids=lambda part: " ".join(map(str, filter(None, part))) if isinstance(part, Engine) else None,
)
def test_a_limit(engine, setting, expected):
    assert value(connection_limit(engine, setting, "", "").max_connections) == expected


@pytest.mark.parametrize(
    ("instance_class", "gib"),
    [
        ("t3.large", 8),
        ("t3.xlarge", 16),
        ("t3.2xlarge", 32),
        ("c6gd.xlarge", 8),
        ("r6g.medium", 8),
        ("r3.large", 15.25),
        ("x2g.large", 32),
        ("x2idn.16xlarge", 1024),
        ("x8g.large", 32),
        ("x2iedn.xlarge", 128),
        ("x1e.xlarge", 122),
        ("x1.16xlarge", 976),
        ("z1d.large", 16),
    ],
)
def test_the_memory_of_an_instance_class(instance_class, gib):
    limit = connection_limit(Engine("mysql", "", f"db.{instance_class}"), None, "", "")
    assert values(limit, "max_connections", "estimated") == (int(usable(gib) / 12_582_880), True)


def host(name):
    return f"{name}.eu-west-1.rds.amazonaws.com"


def instance(name, group="default.mysql", status="in-sync", cluster=None):
    return {
        "DBInstanceIdentifier": name,
        "DBInstanceArn": arn("rds", f"db:{name}"),
        "DBInstanceClass": "db.m5.large",
        "DBClusterIdentifier": cluster,
        "DBParameterGroups": [{"DBParameterGroupName": group, "ParameterApplyStatus": status}],
        "Engine": "mysql",
        "Endpoint": {"Address": host(f"{name}.abc")},
    }


def cluster(name, *members):
    return {
        "DBClusterIdentifier": name,
        "DBClusterArn": arn("rds", f"cluster:{name}"),
        "DBClusterParameterGroup": "fifty",
        "DBClusterMembers": [
            {"DBInstanceIdentifier": member, "IsClusterWriter": "writer" in member} for member in members
        ],
        "Engine": "aurora-mysql",
        "Endpoint": host(f"{name}.cluster-abc"),
        "ReaderEndpoint": host(f"{name}.cluster-ro-abc"),
    }


def group(limit):
    parameters = {"processes": "1", "max_connections": str(limit)}
    return {"Parameters": [{"ParameterName": name, "ParameterValue": text} for name, text in parameters.items()]}


INSTANCES = [
    instance("plain"),
    instance("tuned", "hundred"),
    instance("stale", "hundred", "pending-reboot"),
    instance("lost", "deleted"),
    instance("writer", "hundred", cluster="shop"),
    instance("reader1", cluster="shop"),
    instance("reader2", "hundred", cluster="shop"),
    instance("lone-writer", cluster="solo"),
    instance("orphan", cluster="deleted"),
]
REPLIES = {
    "DescribeDBInstances": {"DBInstances": INSTANCES},
    "DescribeDBClusters": {
        "DBClusters": [cluster("shop", "reader1", "writer", "reader2"), cluster("solo", "lone-writer"), cluster("v1")]
    },
    "DescribeDBParameters": by("DBParameterGroupName", {"hundred": group(100)}, GONE),
    "DescribeDBClusterParameters": group(50),
    "DescribeDBProxies": {
        "DBProxies": [{"DBProxyName": "pool", "DBProxyArn": "pool", "Endpoint": host("pool.proxy-abc")}]
    },
    "DescribeDBProxyEndpoints": {
        "DBProxyEndpoints": [{"DBProxyName": "pool", "Endpoint": host("ro.endpoint.proxy-abc")}]
    },
    "DescribeDBProxyTargets": {
        "Targets": [
            {"RdsResourceId": "reader1", "Type": "RDS_INSTANCE"},
            {"RdsResourceId": "shop", "Type": "TRACKED_CLUSTER"},
        ]
    },
    "DescribeDBProxyTargetGroups": {"TargetGroups": [{"ConnectionPoolConfig": {"MaxConnectionsPercent": 75}}]},
}


def scanned(endpoint, is_polled=True, downstreams=(), **changed):
    aws = CannedAws(
        ListFunctions=functions(configuration(Environment={"Variables": {"HOST": endpoint}})),
        ListEventSourceMappings=mappings(q()) if is_polled else {},
        **REPLIES | changed,
    )
    return aws.crawl(downstreams=downstreams)


def targets(*names):
    return {"DescribeDBProxyTargets": {"Targets": [{"RdsResourceId": name} for name in names]}}


@pytest.mark.parametrize(
    ("endpoint", "changed", "expected"),
    [
        pytest.param("plain.abc", {}, ("plain", 630, True), id="the default group"),
        pytest.param("tuned.abc", {}, ("tuned", 100, False), id="its own group"),
        pytest.param("stale.abc", {}, ("stale", 100, True), id="a reboot is pending"),
        pytest.param("lost.abc", {}, ("lost", "a parameter group was not found"), id="its group is gone"),
        pytest.param("orphan.abc", {}, ("orphan", "a database changed during the scan"), id="its cluster is gone"),
        pytest.param("shop.cluster-abc", {}, ("writer", 100, False), id="a cluster's writer"),
        pytest.param("shop.cluster-ro-abc", {}, ("shop", 150, False), id="its readers add up"),
        pytest.param("solo.cluster-ro-abc", {}, ("lone-writer", 50, False), id="a cluster with no reader"),
        pytest.param("v1.cluster-abc", {}, ("v1", 50, False), id="a cluster with no instance"),
        pytest.param("pool.proxy-abc", {}, ("pool", 75, False), id="a proxy of a cluster"),
        pytest.param("ro.endpoint.proxy-abc", {}, ("pool", 75, False), id="a proxy's other endpoint"),
        pytest.param("pool.proxy-abc", targets("plain"), ("pool", 472, True), id="a proxy of an instance"),
        pytest.param("pool.proxy-abc", {"DescribeDBProxyTargetGroups": {}}, ("pool", 100, False), id="no share is set"),
        pytest.param("pool.proxy-abc", targets(), ("pool", "a proxy has no target"), id="a proxy of nothing"),
        pytest.param(
            "pool.proxy-abc",
            {"DescribeDBProxyTargetGroups": DENIED},
            ("pool", "DescribeDBProxyTargetGroups was denied"),
            id="its share is denied",
        ),
        pytest.param("far.abc", {}, (host("far.abc"), "it is in another account or region"), id="not listed"),
        pytest.param(
            "plain.abc",
            {"DescribeDBInstances": DENIED},
            (host("plain.abc"), "DescribeDBInstances was denied"),
            id="denied",
        ),
    ],
)
def test_the_database_behind_an_endpoint(endpoint, changed, expected):
    (database,) = scanned(host(endpoint), **changed).databases.known()
    name, *facts = expected
    if len(facts) == 1:
        facts = [f"unread: {facts[0]}"] * 2
    assert (database.name, database.hosts, database.proxy) == (name, (host(endpoint),), name == "pool")
    assert values(database, "max_connections", "estimated") == tuple(facts)


@pytest.mark.parametrize(
    ("endpoint", "origin"),
    [
        ("shop.cluster-ro-abc", "DescribeDBClusterParameters"),
        ("stale.abc", "DescribeDBParameters, pending a reboot"),
        ("pool.proxy-abc", "DescribeDBParameters, 75% for the proxy"),
    ],
)
def test_where_a_limit_comes_from(endpoint, origin):
    assert scanned(host(endpoint)).databases.known()[0].max_connections.origin == origin


@pytest.mark.parametrize("endpoint", ["tuned.abc", "shop.cluster-ro-abc", "pool.proxy-abc"])
def test_no_limit_is_read_for_a_function_that_is_not_polled(endpoint):
    (database,) = scanned(host(endpoint), is_polled=False).databases.known()
    assert value(database.max_connections) == "unread: it was not read"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        pytest.param(Downstream(database="TUNED"), [("tuned", 100)], id="an instance"),
        pytest.param(Downstream(database="shop"), [("writer", 100)], id="a cluster"),
        pytest.param(Downstream(database="pool"), [("pool", 75)], id="a proxy"),
        pytest.param(Downstream(name="partner", limit=7), [("partner", 7)], id="its own limit"),
        pytest.param(Downstream(database="x"), [("x", "unread: no database here is called x")], id="no such database"),
        pytest.param(Downstream(name="partner", limit=7, functions=["api*"]), [], id="of other functions"),
        pytest.param(Downstream(name="partner", limit=7, tags={"team": "a"}), [], id="of other tags"),
    ],
)
def test_a_configured_downstream(entry, expected):
    inventory = scanned("", downstreams=(entry,))
    databases = [inventory.resources[used] for used in inventory.function(fn()).downstreams]
    assert [(database.name, value(database.max_connections)) for database in databases] == expected


@pytest.mark.parametrize(("waiting", "is_estimated"), [("writer", True), ("reader1", False), ("zone-b", False)])
def test_a_clusters_group_awaits_a_reboot_only_on_the_member_that_says_so(waiting, is_estimated):
    shop = cluster("shop", "reader1", "writer", "zone-b")
    for member in shop["DBClusterMembers"]:
        if member["DBInstanceIdentifier"] == waiting:
            member["DBClusterParameterGroupStatus"] = "pending-reboot"
    (database,) = scanned(host("shop.cluster-abc"), DescribeDBClusters={"DBClusters": [shop]}).databases.known()
    assert value(database.estimated) is is_estimated
