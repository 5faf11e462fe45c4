import pytest
from msgspec.structs import replace

from infrawise_py.providers.aws.rules.sqs_overpull import check
from tests.build import DENIED, account, consumer, expect, function, mapping, queue


def elsewhere(name):
    return replace(mapping(cap=None), source=f"arn:aws:sqs:eu-west-1:222222222222:{name}")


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
}


@pytest.mark.parametrize("name", CASES)
def test_sqs_overpull(name):
    expect(check, *CASES[name])
