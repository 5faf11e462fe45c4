import pytest

from infrawise_py.providers.aws.rules.expires_before_dlq import check
from tests.build import (
    DAY,
    DENIED,
    consumer,
    expect,
    queue,
)

CASES = {
    "the retention is at its most": (
        consumer(queue(visibility=43_200, receives=28, retention=14 * DAY)),
        "high",
        "to 14",
    ),
    "equal": (consumer(queue(retention=300)), "high", "= 300 s"),
    "past any retention": (consumer(queue(visibility=43_200, receives=100)), "high", "Lower maxReceiveCount to 14"),
    "just inside": (consumer(queue(retention=301)), "quiet"),
    "no policy": (consumer(queue(retention=60, dlq=None)), "quiet"),
    "denied": (consumer(queue(retention=DENIED)), "unknown"),
    "retries of 14 days": (consumer(queue(visibility=43_200, receives=28, retention=14 * DAY)), "high"),
    "retries as long as the retention": (consumer(queue(retention=300)), "high"),
    "retries a second shorter": (consumer(queue(retention=301)), "passed"),
    "fewer receives, and a longer retention": (consumer(queue(visibility=43_200, receives=30)), "high"),
}


@pytest.mark.parametrize("name", CASES)
def test_expires_before_dlq(name):
    expect(check, *CASES[name])
