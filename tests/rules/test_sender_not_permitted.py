import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.sender_not_permitted import check
from tests.build import (
    DENIED,
    account,
    consumer,
    expect,
    fn,
    function,
    in_code,
    push,
    q,
    queue,
    version,
)

CASES = {
    "a queue with no policy": (consumer(push("sns", q(), admission="no policy")), "high", "sns.amazonaws.com"),
    "a function that refuses": (consumer(push("eventbridge", admission="refuses")), "high", "lambda:InvokeFunction"),
    "a Deny": (consumer(push("s3", q(), admission="denies")), "high", "Narrow the Deny"),
    "an output": (consumer(push("sns", q(), admission="no policy here")), "medium", "another stack"),
    "admitted": (consumer(push("sns", q())), "quiet"),
    "a role": (consumer(push("eventbridge", admission="refuses", uses_role=True)), "quiet"),
    "disabled": (consumer(push("eventbridge", admission="refuses", active=False)), "quiet"),
    "a schedule": (consumer(push("scheduler", admission="refuses")), "quiet"),
    "gone": (account(push("sns", admission="no policy"), missing=[fn()]), "quiet"),
    "its key refuses too": (consumer(queue(kms_key="alias/aws/sqs"), push("sns", q(), admission="refuses")), "quiet"),
    "another account": (consumer(push("sns", "arn:aws:sqs:eu-west-1:222222222222:q", admission=DENIED)), "quiet"),
    "denied": (consumer(push("sns", admission=DENIED)), "unknown"),
    "a bucket, in code": (in_code(function(), push("s3", admission="no policy")), "high", "the deployment will fail"),
    "a bucket, live": (consumer(push("s3", admission="denies")), "high", "no event arrives"),
    "a topic, in code": (in_code(function(), push("sns", admission="refuses")), "high", "no event arrives"),
    "an alias": (
        consumer(version("live", 3), push("sns", qualifier="live", admission="refuses")),
        "high",
        "worker:live",
    ),
    "an unread key, live": (consumer(queue(kms_key=DENIED), push("sns", q(), admission="refuses")), "unknown"),
    "an unread key, in code": (in_code(queue(kms_key=DENIED), push("sns", q(), admission="refuses")), "high"),
    "its target is gone": (account(push("sns", admission="refuses"), missing=[fn()]), Dormant.MOOT),
}


@pytest.mark.parametrize("name", CASES)
def test_sender_not_permitted(name):
    expect(check, *CASES[name])
