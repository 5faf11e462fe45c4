import pytest

from infrawise_py.providers.aws.rules.target_no_dlq import check
from tests.build import DENIED, consumer, expect, push, q

CASES = {
    "subscription": (consumer(push("sns", dead_letter_target=None)), "low"),
    "rule": (consumer(push("eventbridge", q(), dead_letter_target=None)), "low"),
    "has one": (consumer(push("sns")), "quiet"),
    "disabled rule": (consumer(push("eventbridge", dead_letter_target=None, active=False)), "quiet"),
    "denied": (consumer(push("sns", dead_letter_target=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_target_no_dlq(name):
    expect(check, *CASES[name])
