"""The reductions that keep secrets out, and the estimates."""

import pytest

from infrawise_py.model.facts import unseal
from infrawise_py.providers.aws import arns
from infrawise_py.providers.aws.reasoning.connections import Engine, connection_limit
from infrawise_py.providers.aws.reasoning.filters import filter_digest
from infrawise_py.providers.aws.reasoning.references import references

HOST = "orders.abc.eu-west-1.rds.amazonaws.com"
QUEUE = "arn:aws:sqs:eu-west-1:111111111111:jobs"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (HOST.upper(), [HOST]),
        (f"jdbc:postgresql://u:p@ss@{HOST}:5432/db", [HOST]),
        (f"host={HOST} password=secret", [HOST]),
        ("g.global-abc.global.rds.amazonaws.com", ["g.global-abc.global.rds.amazonaws.com"]),
        ("https://sqs.eu-west-1.amazonaws.com/111111111111/jobs", [QUEUE]),
        (f'{{"queue": "{QUEUE}"}}', [QUEUE]),
        ("https://hooks.example.com/111111111111/token", []),
        ("a." * 100_000, []),
    ],
    ids=range(8),
)
def test_an_environment_value_is_reduced_to_what_it_names(value, expected):
    assert references([value], "111111111111", "eu-west-1") == expected


@pytest.mark.parametrize(
    ("engine", "setting", "expected"),
    [
        (Engine("mysql", "8", "db.t3.micro"), None, 60),
        (Engine("mysql", "8", "db.m5.large"), None, 630),
        (Engine("aurora-mysql", "8", "db.t3.small"), None, 45),
        (Engine("aurora-mysql", "8", "db.r4.large"), None, 1000),
        (Engine("aurora-mysql", "8", "db.r5.12xlarge"), None, 6000),
        (Engine("aurora-mysql", "8", "db.r6g.16xlarge"), None, 6000),
        (Engine("aurora-mysql", "8", "db.r6i.32xlarge"), None, 7000),
        (Engine("aurora-mysql", "8", "db.x2g.16xlarge"), None, 7000),
        (Engine("aurora-mysql", "8", "db.serverless", 1, 0.5), None, 90),
        (Engine("aurora-mysql", "8", "db.serverless", 4, 0.5), None, 135),
        (Engine("aurora-mysql", "8", "db.serverless", 128, 0.5), None, 5000),
        (Engine("postgres", "16", "db.r6g.16xlarge"), None, 5000),
        (Engine("aurora-mysql", "8", "db.t3.medium"), None, 90),
        (Engine("aurora-mysql", "8", "db.r5.large"), None, 1000),
        (Engine("aurora-postgresql", "16", "db.serverless", 64, 0.5), None, 2000),
        (Engine("sqlserver-se", "15", "db.m5.large"), None, None),
        (Engine("mysql", "8", "db.r6g.large"), "{DBInstanceClassMemory/12582880*4}", "unread"),
        (Engine("mysql", "8", "db.new.huge"), None, "unread"),
        (Engine("mysql", "8", "db.new.huge"), "250", 250),
    ],
)
def test_connection_limits(engine, setting, expected):
    assert unseal(connection_limit(engine, setting, "test", "db").max_connections, "unread") == expected


@pytest.mark.parametrize(
    ("size", "acus", "published"),
    [
        ("db.serverless", 1, 189),
        ("db.serverless", 4, 823),
        ("db.serverless", 8, 1669),
        ("db.serverless", 16, 3360),
        ("db.t4g.medium", None, 405),
        ("db.t3.large", None, 844),
        ("db.r5.large", None, 1600),
        ("db.r6g.large", None, 1722),
        ("db.r5.xlarge", None, 3300),
    ],
)
def test_an_estimate_is_a_little_under_the_figure_that_aws_publishes(size, acus, published):
    limit = connection_limit(Engine("aurora-postgresql", "16", size, acus, 1), None, "test", "db")
    assert 0.9 * published <= unseal(limit.max_connections, None) <= published


def test_filters_that_mean_the_same_have_one_digest():
    assert (
        filter_digest(['{"a": [1, 2], "b": [3]}'])
        == filter_digest(['{"b":[3],"a":[2,1]}'])
        != filter_digest(['{"a": [1]}'])
    )


@pytest.mark.parametrize(("region", "host"), [("cn-north-1", "amazonaws.com.cn"), ("eusc-de-east-1", "amazonaws.eu")])
def test_queue_urls_in_other_partitions(region, host):
    assert arns.queue_url(arns.build("sqs", region, "1", "jobs")) == f"https://sqs.{region}.{host}/1/jobs"
