import pytest

from infrawise_py.providers.aws.rules.queue_backlog import check
from tests.build import DAY, DENIED, dlq, expect, measured, queue

CASES = {
    "past half": (measured(queue(oldest_message_age=2 * DAY + 1), dlq(oldest_message_age=13 * DAY)), "high"),
    "half": (measured(queue(oldest_message_age=2 * DAY), dlq(oldest_message_age=0)), "quiet"),
    "denied": (measured(queue(oldest_message_age=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_queue_backlog(name):
    expect(check, *CASES[name])
