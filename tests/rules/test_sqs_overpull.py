import pytest
from msgspec.structs import replace

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.sqs_overpull import check
from tests.build import (
    DENIED,
    account,
    consumer,
    expect,
    function,
    mapping,
    queue,
)


def elsewhere(name):
    return replace(mapping(cap=None), source=f"arn:aws:sqs:eu-west-1:222222222222:{name}")


def uncapped(number):
    names = [f"q{index}" for index in range(number)]
    return account(function(reserved=3), *map(queue, names), *(mapping(name, cap=None) for name in names))


CASES = {
    "a queue in another account": (account(function(reserved=4), elsewhere("jobs")), "medium", "not in sight"),
    "a FIFO queue in another account": (account(function(reserved=4), elsewhere("a.fifo")), "verify"),
    "only its receives could tell": (account(function(reserved=5), elsewhere("jobs")), "unknown"),
    "shared with a capped mapping": (
        consumer(function(reserved=4), mapping(cap=None), mapping("b", cap=2)),
        "medium",
        "at 2, its share",
    ),
    "no room for a reservation": (
        consumer(function(reserved=1), mapping(cap=None), pool=100),
        "medium",
        "remove the reservation",
    ),
    "one receive": (consumer(function(reserved=50), mapping(cap=None), queue(receives=1)), "high", "at 50"),
    "both low": (consumer(function(reserved=4), mapping(cap=None), queue(receives=4)), "high"),
    "low reservation": (consumer(function(reserved=4), mapping(cap=None)), "medium"),
    "few receives": (consumer(function(reserved=5), mapping(cap=None), queue(receives=4)), "medium"),
    "no redrive policy": (consumer(function(reserved=4), mapping(cap=None), queue(dlq=None)), "medium"),
    "a cap cannot be 1": (consumer(function(reserved=1), mapping(cap=None)), "medium", "reservation to 2"),
    "fifo": (account(function(reserved=1), mapping("a.fifo", cap=None), queue("a.fifo", receives=1)), "verify"),
    "as AWS advises": (consumer(function(reserved=5), mapping(cap=None)), "quiet"),
    "capped": (consumer(function(reserved=2), mapping(cap=2), queue(receives=1)), "quiet"),
    "zero is function-disabled's": (consumer(function(reserved=0), mapping(cap=None)), "quiet"),
    "queue denied": (consumer(function(reserved=1), mapping(cap=None), queue(receives=DENIED)), "unknown"),
    "the whole reservation": (
        consumer(function(reserved=4), mapping(cap=None)),
        "medium",
        "at 4, the reservation.",
        "[reserved 4, maxReceiveCount 5]",
        "After 5 throttled receives",
    ),
    "two share it": (
        consumer(function(reserved=4), mapping(cap=None), mapping("b", cap=None), queue("b")),
        "medium medium",
        "at 2, its share of the reservation of 4",
    ),
    "no cap goes above 1000": (
        consumer(function(reserved=2000), mapping(cap=None), queue(receives=1), pool=5000),
        "high",
        "at 1000, its share",
    ),
    "too little is left for a cap": (
        consumer(function(reserved=4), mapping(cap=None), mapping("b", cap=3)),
        "medium",
        "Cap the mapping at 2,",
        "reservation to 5.",
        "run 5 at once. [",
    ),
    "one at a time": (consumer(function(reserved=1), mapping(cap=None)), "medium", "use one FIFO message group"),
    "ten are capped in one fix": (
        uncapped(10),
        " ".join(["medium"] * 10),
        "each of the 10 uncapped mappings",
        "to 20.",
    ),
    "eleven are not": (uncapped(11), " ".join(["medium"] * 11), "add up to 3 at most"),
    "it says that there is no policy": (
        consumer(function(reserved=4), mapping(cap=None), queue(dlq=None)),
        "medium",
        "can expire",
        "[reserved 4, no redrive policy]",
    ),
    "it says what it has not seen": (
        account(function(reserved=4), elsewhere("a.fifo")),
        "verify",
        "if the queue is FIFO and at most 4",
        "[reserved 4, queue not seen]",
    ),
    "zero keeps it dormant": (consumer(function(reserved=0), mapping(cap=None)), Dormant.SWITCHED_OFF),
    "zero with a cap": (consumer(function(reserved=0)), "passed"),
    "stopped by a reservation of 0": (consumer(function(reserved=0), mapping(cap=None)), Dormant.SWITCHED_OFF),
}


@pytest.mark.parametrize("name", CASES)
def test_sqs_overpull(name):
    expect(check, *CASES[name])
