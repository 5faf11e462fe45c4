import pytest

from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.providers.aws.rules.undeliverable_target import check
from tests.build import (
    DENIED,
    account,
    arn,
    consumer,
    expect,
    fn,
    function,
    in_code,
    machine,
    push,
    q,
    queue,
    receiver,
    task,
    topic,
)

BUS = arn("events", "event-bus/shop")
CASES = {
    **{
        f"{kind} to {target}, which is gone": (
            account(push(kind, target), missing=[target]),
            "high",
            "no event arrives",
        )
        for kind in ("eventbridge", "scheduler", "pipe")
        for target in (machine().arn, arn("kinesis", "stream/clicks"), BUS)
    },
    **{
        f"a task to {target}, which is gone": (
            account(task(target=target), missing=[target]),
            "high",
            "whenever it runs",
        )
        for target in (fn(), q(), topic().arn, machine("inner").arn)
    },
    "a task to a bus that is gone": (account(task(target=BUS), missing=[BUS]), "high", "no event arrives"),
    "a bus that is there": (account(push("eventbridge", BUS), receiver(BUS)), "passed"),
    "a bus that was not read": (account(push("eventbridge", BUS)), "unknown"),
    "a schedule that is over": (account(push("scheduler", spent=True), missing=[fn()]), "quiet"),
    "a kind that is not checked": (account(push("eventbridge", arn("ecs", "cluster/shop"))), "quiet"),
    "an on-success destination": (
        account(function(invoke_configs=(InvokeConfig(on_success=q()),)), push("s3"), missing=[q()]),
        "high",
        "on-success destination of worker is jobs",
    ),
    "a topic under AWS's key": (
        consumer(topic(kms_key="alias/aws/sns"), push("s3", topic().arn)),
        "high",
        "customer key",
    ),
    "a disabled key, even for a role": (
        consumer(queue(kms_key="k", key_state="Disabled"), push("eventbridge", q(), uses_role=True)),
        "high",
        "disabled",
    ),
    "AWS's key": (consumer(queue(kms_key="alias/aws/sqs"), push("sns", q())), "high"),
    "a key for another service": (
        consumer(queue(kms_key="k", key_admits=("s3",)), push("sns", q())),
        "high",
        "sns.amazonaws.com",
    ),
    "deleted": (account(push("eventbridge"), missing=[fn()]), "high"),
    "admitted": (consumer(queue(kms_key="k", key_admits=("sns",)), push("sns", q())), "quiet"),
    "sends as a role": (consumer(queue(kms_key="alias/aws/sqs"), push("eventbridge", q(), uses_role=True)), "quiet"),
    "another account": (consumer(push("sns", "arn:aws:sqs:eu-west-1:222222222222:theirs")), "unknown"),
    "key policy denied": (consumer(queue(kms_key="k", key_admits=DENIED), push("sns", q())), "unknown"),
    "a key that may be granted, and a policy that another stack may attach": (
        in_code(queue(kms_key="alias/aws/sqs"), push("sns", q(), admission="no policy here", key_grantor="Role")),
        "verify",
    ),
    "a key and a policy that may both be granted": (
        in_code(queue(kms_key="alias/aws/sqs"), push("sns", q(), admission="refuses", key_grantor="A", grantor="B")),
        "verify",
    ),
    "a key that may be granted, and a policy that refuses": (
        in_code(queue(kms_key="alias/aws/sqs"), push("sns", q(), admission="refuses", key_grantor="Role")),
        "high",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_undeliverable_target(name):
    expect(check, *CASES[name])
