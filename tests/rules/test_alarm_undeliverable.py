import pytest

from infrawise_py.providers.aws.rules.alarm_undeliverable import check
from tests.build import (
    DENIED,
    alarm,
    consumer,
    expect,
    topic,
)

LOCKED = topic(kms_key="alias/aws/sns")
PAGER = topic("pager", kms_key="alias/aws/sns")
CASES = {
    "AWS's key": (consumer(LOCKED, alarm(actions=(LOCKED.arn,))), "medium", "alias/aws/sns"),
    "a key for others": (consumer(topic(kms_key="k", key_admits=("sns",)), alarm(actions=(LOCKED.arn,))), "medium"),
    "admitted": (consumer(topic(kms_key="k", key_admits=("cloudwatch",)), alarm(actions=(LOCKED.arn,))), "quiet"),
    "another action": (consumer(LOCKED, alarm(actions=(LOCKED.arn, "*"))), "quiet"),
    "a composite uses it": (consumer(LOCKED, alarm(actions=(LOCKED.arn,), relayed=True)), "quiet"),
    "no action": (consumer(alarm(actions=())), "quiet"),
    "composites denied": (consumer(LOCKED, alarm(actions=(LOCKED.arn,), relayed=DENIED)), "unknown"),
    "another action beside it": (consumer(PAGER, alarm(actions=(PAGER.arn, "*"))), "passed"),
    "a topic that is gone": (consumer(alarm(actions=(PAGER.arn,)), missing=[PAGER.arn]), "passed"),
    "a topic elsewhere": (consumer(alarm(actions=("arn:aws:sns:us-east-1:1:far",))), "quiet"),
}


@pytest.mark.parametrize("name", CASES)
def test_alarm_undeliverable(name):
    expect(check, *CASES[name])
