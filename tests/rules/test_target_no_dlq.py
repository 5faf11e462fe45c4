import pytest
from msgspec.structs import replace

from infrawise_py.providers.aws.rules.target_no_dlq import check
from tests.build import (
    DENIED,
    account,
    consumer,
    expect,
    fn,
    push,
    q,
    queue,
)

CASES = {
    "a recurring schedule": (consumer(push("eventbridge", dead_letter_target=None, recurring=True)), "quiet"),
    "its target is gone": (account(push("sns", dead_letter_target=None), missing=[fn()]), "quiet"),
    "subscription": (consumer(push("sns", dead_letter_target=None)), "low"),
    "rule": (consumer(push("eventbridge", q(), dead_letter_target=None)), "low"),
    "has one": (consumer(push("sns")), "quiet"),
    "disabled rule": (consumer(push("eventbridge", dead_letter_target=None, active=False)), "quiet"),
    "denied": (consumer(push("sns", dead_letter_target=DENIED)), "unknown"),
    "a service's own rule": (consumer(replace(push("eventbridge", dead_letter_target=None), managed=True)), "passed"),
    "a FIFO queue's": (consumer(queue("a.fifo"), push("sns", q("a.fifo"), dead_letter_target=None)), "low"),
}


@pytest.mark.parametrize("name", CASES)
def test_target_no_dlq(name):
    expect(check, *CASES[name])
