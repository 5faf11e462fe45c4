import pytest

from infrawise_py.providers.aws.rules.pool_starvation import check
from tests.build import (
    DENIED,
    account,
    consumer,
    expect,
    fn,
    function,
    kinesis,
    mapping,
    stream,
)

CASES = {
    "open ramp": (consumer(mapping(cap=None), function("checkout")), "verify", "3.3 minutes", "checkout"),
    "caps reach it exactly": (consumer(mapping(cap=900), pool=900), "verify", 900),
    "one below": (consumer(mapping(cap=899), pool=900), "quiet"),
    "reserved pollers do not count": (consumer(function(reserved=5), mapping(cap=None)), "quiet"),
    "pool denied": (consumer(mapping(cap=None), pool=DENIED), "unknown"),
    "caps that leave half": (
        consumer(mapping(cap=None), mapping("b", cap=None), kinesis(), stream(shards=100)),
        "verify",
        "can scale to 2600",
        "A backlog takes",
        "in 1.5 minutes",
        "Caps of 200 each",
    ),
    "the lowest cap": (consumer(pool=4), "verify", "within seconds", "Caps of 2 each"),
    "no cap leaves half": (consumer(pool=3), "verify", "must keep running. ["),
    "only streams": (
        account(function(), kinesis(), stream(shards=9), pool=9),
        "verify",
        "Reserve concurrency",
        "must keep running. [",
    ),
    "the largest first": (
        consumer(function("big"), mapping("b", "big", cap=90), function("safe", reserved=1), pool=100),
        "verify",
        "big and worker can",
        "on all of them",
        "minutes. No change",
    ),
    "a reserved function takes nothing from a pool of 1": (consumer(function(reserved=5), pool=1), "passed"),
    "a function that is gone takes nothing": (account(mapping(cap=None), missing=[fn()]), "passed"),
}


@pytest.mark.parametrize("name", CASES)
def test_pool_starvation(name):
    expect(check, *CASES[name])
