import pytest
from msgspec.structs import replace

from infrawise_py.providers.aws.rules.alarm_undeliverable import check
from tests.build import (
    DENIED,
    alarm,
    consumer,
    dlq,
    expect,
    in_code,
    queue,
    topic,
)

LOCKED = topic(kms_key="alias/aws/sns")
PAGER = topic("pager", kms_key="alias/aws/sns")
NEWS = topic().arn
TO_NEWS = alarm(actions=(NEWS,))
CASES = {
    "AWS's key": (consumer(LOCKED, alarm(actions=(LOCKED.arn,))), "medium", "alias/aws/sns"),
    "a key for others": (consumer(topic(kms_key="k", key_admits=("sns",)), alarm(actions=(LOCKED.arn,))), "medium"),
    "admitted": (consumer(topic(kms_key="k", key_admits=("cloudwatch",)), alarm(actions=(LOCKED.arn,))), "quiet"),
    "another action": (consumer(LOCKED, alarm(actions=(LOCKED.arn, "*"))), "quiet"),
    "a composite uses it": (consumer(LOCKED, alarm(actions=(LOCKED.arn,), relayed=True)), "quiet"),
    "no action": (consumer(alarm(actions=())), "quiet"),
    "composites denied": (consumer(LOCKED, alarm(actions=(LOCKED.arn,), relayed=DENIED)), "unknown"),
    "another action beside it": (consumer(PAGER, alarm(actions=(PAGER.arn, "*"))), "passed"),
    "a topic that is gone": (consumer(alarm(actions=(PAGER.arn,)), missing=[PAGER.arn]), "medium", "does not exist"),
    "one gone and one there": (consumer(topic(), alarm(actions=(PAGER.arn, NEWS)), missing=[PAGER.arn]), "passed"),
    "one gone and one locked": (consumer(LOCKED, alarm(actions=(PAGER.arn, NEWS)), missing=[PAGER.arn]), "medium"),
    "it is misnamed too": (consumer(LOCKED, alarm(actions=(NEWS,), misnamed=True)), "medium", "The alarm dead on dead"),
    "no subscriber": (consumer(topic(subscribers=0), TO_NEWS), "medium", "has no subscription"),
    "unconfirmed": (consumer(topic(subscribers=0, unconfirmed=2), TO_NEWS), "medium", "has been confirmed"),
    "subscribers unread": (consumer(topic(subscribers=DENIED), TO_NEWS), "unknown"),
    "unread, but locked": (consumer(topic(subscribers=DENIED, kms_key="alias/aws/sns"), TO_NEWS), "medium"),
    "code holds no subscriber": (in_code(queue(), dlq(), topic(subscribers=DENIED), TO_NEWS), "passed"),
    "a policy that refuses": (consumer(topic(), alarm(actions=(NEWS,), refused_by=(NEWS,))), "medium", "sns:Publish"),
    "a policy in doubt": (consumer(topic(), replace(TO_NEWS, policy_doubts={NEWS: DENIED})), "unknown"),
    "a topic elsewhere": (consumer(alarm(actions=("arn:aws:sns:us-east-1:1:far",))), "quiet"),
}


@pytest.mark.parametrize("name", CASES)
def test_alarm_undeliverable(name):
    expect(check, *CASES[name])
