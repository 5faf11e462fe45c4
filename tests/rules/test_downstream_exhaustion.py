import pytest
from msgspec.structs import replace

from infrawise_py.providers.aws.rules.downstream_exhaustion import check
from tests.build import (
    DENIED,
    HOST,
    account,
    consumer,
    database,
    expect,
    function,
    kinesis,
    mapping,
    queue,
    stream,
)


def clients(number, limit):
    functions = [function(f"f{index}", references=(HOST,)) for index in range(number)]
    mappings = [mapping(to=f"f{index}", cap=10 + index) for index in range(number)]
    return account(*functions, *mappings, queue(), database(limit))


CASES = {
    "open ramp": (consumer(function(references=(HOST,)), mapping(cap=None), database()), "high", 1250, 100, "to 80"),
    "names the others": (
        consumer(function(references=(HOST,)), function("api", references=(HOST,)), database(9)),
        "high",
        "shared with api",
    ),
    "estimated": (consumer(function(references=(HOST,)), database(9, estimated=True)), "verify"),
    "proxy": (consumer(function(references=(HOST,)), database(9, proxy=True)), "verify"),
    "exact fit": (consumer(function(references=(HOST,)), database(10)), "quiet"),
    "held by the reservation": (
        consumer(function(reserved=50, references=(HOST,)), mapping(cap=None), database()),
        "quiet",
    ),
    "limit denied": (consumer(function(references=(HOST,)), mapping(cap=None), database(DENIED)), "unknown"),
    "no limit": (consumer(function(references=(HOST,)), database(None)), "passed"),
    "five terms": (
        clients(5, limit=49),
        "high",
        "takes 49 connections, but a backlog can open 60 at one each (f4 14 + f3 13 + f2 12 + f1 11 + f0 10).",
        "Hold f4 to 7,",
        "open 35 connections",
    ),
    "six terms": (clients(6, limit=49), "high", "+ f1 11 + 1 more)."),
    "a pool in each": (
        consumer(function(references=(HOST,)), mapping(pool_size=2), database(15)),
        "high",
        "open 20 (worker 10 × 2).",
        "Hold worker to 6, so that the consumers open 12",
    ),
    "no fifth to spare": (consumer(function(references=(HOST,)), database(2)), "high", "Hold worker to 2,"),
    "no cap is low enough": (
        consumer(function(references=(HOST,)), database(1)),
        "high",
        "to 1 in all, or put RDS Proxy",
    ),
    "more functions may exist": (
        consumer(function(references=(HOST,)), database(9), gaps=["functions"]),
        "high",
        "at least 10",
        "to 9 in all",
    ),
    "a stream, held by a reservation": (
        account(function(references=(HOST,)), kinesis(), stream(shards=50), database(10)),
        "high",
        "provisioned concurrency",
    ),
    "two streams, with room for one invocation each": (
        account(
            *(function(name, references=(HOST,)) for name in "ab"),
            *(kinesis(to=to) for to in "ab"),
            stream(),
            database(2),
        ),
        "high",
    ),
    "a database that is named by the configuration": (
        account(replace(function(), downstreams={database().arn: 3}), mapping(), database(20)),
        "high",
        "10 × 3",
    ),
    "just room for the smallest cap, at 3 connections each": (
        account(replace(function(), downstreams={database().arn: 3}), mapping(), database(6)),
        "high",
        "Hold worker to 2",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_downstream_exhaustion(name):
    expect(check, *CASES[name])
