import pytest

from infrawise_py.providers.aws.rules.fifo_needs_deduplication import check
from tests.build import DENIED, account, expect, push, q, queue


def sent(kind, deduplicates):
    return account(queue("a.fifo", deduplicates=deduplicates), push(kind, q("a.fifo")))


CASES = {
    "a rule": (sent("eventbridge", False), "high"),
    "a schedule": (sent("scheduler", False), "high"),
    "deduplicates": (sent("eventbridge", True), "quiet"),
    "a topic": (sent("sns", False), "quiet"),
    "a standard queue": (account(queue(deduplicates=False), push("eventbridge", q())), "quiet"),
    "denied": (sent("eventbridge", DENIED), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_fifo_needs_deduplication(name):
    expect(check, *CASES[name])
