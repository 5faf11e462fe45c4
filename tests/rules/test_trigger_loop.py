import pytest

from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.providers.aws.rules.trigger_loop import check
from tests.build import (
    DENIED,
    account,
    consumer,
    expect,
    function,
    kinesis,
    mapping,
    push,
    q,
    queue,
)

CASES = {
    "its own bucket": (consumer(push("s3", echoes=True)), "verify", "16 rounds"),
    "a DLQ leads back": (consumer(function(dead_letter_target=q())), "medium", "worker -> jobs -> worker"),
    "two queues": (account(queue(), queue("dead", dlq="jobs")), "medium"),
    "inferred": (consumer(function(references=(q(),))), "verify"),
    "through a disabled mapping": (consumer(function(dead_letter_target=q()), mapping(state="Disabled")), "quiet"),
    "it replays a stream's failures": (consumer(kinesis(on_failure=q())), "quiet"),
    "none": (consumer(), "quiet"),
    "an unread edge could close one": (consumer(function(references=DENIED)), "unknown"),
    "an unread edge that nothing leads to": (consumer(push("sns", q(), dead_letter_target=DENIED)), "quiet"),
    "edges unread": (consumer(gaps=["subscriptions"]), "unknown"),
    "an inferred loop that an unread edge could make sure": (
        consumer(function(references=(q(),), dead_letter_target=DENIED)),
        "unknown",
    ),
    "through a destination": (
        consumer(function(invoke_configs=(InvokeConfig(on_success=q()),)), push("sns")),
        "medium",
    ),
    "a destination of a function that nothing invokes asynchronously": (
        consumer(function(invoke_configs=(InvokeConfig(on_success=q()),))),
        "passed",
    ),
    "a bucket that it does not name": (consumer(push("s3")), "passed"),
    "a bucket that it names, switched off": (consumer(push("s3", echoes=True, active=False)), "passed"),
}


@pytest.mark.parametrize("name", CASES)
def test_trigger_loop(name):
    expect(check, *CASES[name])
