import pytest

from infrawise_py.providers.aws.rules.sqs_overpull import check
from tests.build import DENIED, account, consumer, expect, function, mapping, queue

CASES = {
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
