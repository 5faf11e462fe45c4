import pytest

from infrawise_py.providers.aws.rules.dlq_not_empty import check
from tests.build import DENIED, consumer, dlq, expect, queue

CASES = {
    "one message": (consumer(dlq(depth=1)), "medium", "1 message."),
    "a backlog is no dead letter": (consumer(queue(depth=900)), "quiet"),
    "elsewhere": (consumer(queue(dlq="theirs")), "unknown"),
    "denied": (consumer(dlq(depth=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_dlq_not_empty(name):
    expect(check, *CASES[name])
