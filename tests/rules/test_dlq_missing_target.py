import pytest

from infrawise_py.providers.aws.rules.dlq_missing_target import check
from tests.build import account, consumer, expect, q, queue

CASES = {
    "deleted": (account(queue(), missing=[q("dead")]), "high", "Create dead"),
    "there": (consumer(), "quiet"),
    "only unlisted": (account(queue()), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_dlq_missing_target(name):
    expect(check, *CASES[name])
