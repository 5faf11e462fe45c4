import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.dlq_retention import check
from tests.build import (
    DAY,
    DENIED,
    account,
    consumer,
    dlq,
    expect,
    q,
    queue,
)

CASES = {
    "used up by the retries": (consumer(dlq(retention=300)), "high", "60 × 5"),
    "below the source's": (consumer(dlq(retention=301)), "medium"),
    "equal": (consumer(dlq(retention=4 * DAY)), "low"),
    "longer": (consumer(dlq(retention=4 * DAY + 1)), "quiet"),
    "both at the maximum": (consumer(queue(retention=14 * DAY)), "quiet"),
    "fifo": (account(queue("a.fifo", dlq="b.fifo"), dlq("b.fifo", retention=60)), "quiet"),
    "denied": (consumer(dlq(retention=DENIED)), "unknown"),
    "it says how little is left": (consumer(dlq(retention=4 * DAY)), "low", "has little time left"),
    "or that nothing is": (
        consumer(dlq(retention=301)),
        "medium",
        "can expire as it arrives",
        f"[DLQ 301 s, source {4 * DAY} s]",
    ),
    "its values": (consumer(dlq(retention=299)), "high", "= 300 s", "[DLQ 299 s, retries 300 s]"),
    "the DLQ is gone": (account(queue(), missing=[q("dead")]), Dormant.MOOT),
    "the longest, behind longer retries": (consumer(queue(visibility=43_200, receives=99)), "passed"),
    "as long as the retries": (consumer(dlq(retention=300)), "high"),
    "a second longer than the retries": (consumer(dlq(retention=301)), "medium"),
}


@pytest.mark.parametrize("name", CASES)
def test_dlq_retention(name):
    expect(check, *CASES[name])
