import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.low_max_receive_count import check
from tests.build import (
    DENIED,
    account,
    consumer,
    dlq,
    expect,
    function,
    mapping,
    queue,
)

CASES = {
    "four": (consumer(queue(receives=4)), "low"),
    "five": (consumer(), "quiet"),
    "unpolled": (account(queue(receives=1), dlq()), "quiet"),
    "sqs-overpull has it": (consumer(function(reserved=9), mapping(cap=None), queue(receives=1)), "quiet"),
    "sqs-overpull may have it": (consumer(function(reserved=DENIED), mapping(cap=None), queue(receives=1)), "unknown"),
    "its mapping is off": (consumer(queue(receives=2), mapping(state="Disabled")), Dormant.SWITCHED_OFF),
    "nothing polls it": (account(queue(receives=2), dlq()), "passed"),
}


@pytest.mark.parametrize("name", CASES)
def test_low_max_receive_count(name):
    expect(check, *CASES[name])
