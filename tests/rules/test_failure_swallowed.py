import pytest

from infrawise_py.providers.aws.rules.failure_swallowed import check
from tests.build import DENIED, expect, handled, queue

CASES = {
    "with a DLQ": (handled(swallows=True, switch=False), "medium", "never reaches dead"),
    "with the switch": (handled(queue(dlq=None), swallows=True), "medium"),
    "with neither": (handled(queue(dlq=None), swallows=True, switch=False), "verify"),
    "with a destination": (handled(kind="kinesis", swallows=True, switch=False), "medium"),
    "heard": (handled(), "quiet"),
    "unread": (handled(swallows=DENIED), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_failure_swallowed(name):
    expect(check, *CASES[name])
