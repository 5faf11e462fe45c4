import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.providers.aws.rules.dlq_missing_target import check
from tests.build import DENIED, account, arn, consumer, dlq, expect, function, kinesis, mapping, push, q, queue

GONE, GONE_TOPIC = q("gone"), arn("sns", "gone")
TO_GONE = function(invoke_configs=(InvokeConfig(on_failure=GONE),))


def without_it(*resources):
    return account(function(), dlq(), *resources, missing=[GONE, GONE_TOPIC])


CASES = {
    "deleted": (account(queue(), missing=[q("dead")]), "high", "Create dead"),
    "there": (consumer(), "quiet"),
    "only unlisted": (account(queue()), "unknown"),
    "a stream's": (without_it(kinesis(on_failure=GONE)), "high", "skipped without a trace", "Create gone again."),
    "a topic": (without_it(kinesis(on_failure=GONE_TOPIC)), "high", "or send the failures somewhere else"),
    "a disabled mapping's": (without_it(kinesis(on_failure=GONE, state="Disabled")), Dormant.SWITCHED_OFF),
    "a function's destination": (without_it(TO_GONE, push("s3")), "high", "on-failure destination of worker is gone"),
    "a function's DLQ": (without_it(function(dead_letter_target=GONE), push("s3")), "high", "dead-letter queue of"),
    "one with no known trigger": (without_it(function(dead_letter_target=GONE)), "high"),
    "one that is only polled": (
        without_it(function(dead_letter_target=GONE), mapping(), queue()),
        "verify",
        "None of its triggers uses that",
    ),
    "one whose DLQ keeps a copy": (
        without_it(function(dead_letter_target=q("dead"), invoke_configs=(InvokeConfig(on_failure=GONE),)), push("s3")),
        "verify",
        "also go to dead",
    ),
    **{
        f"that of {kind}": (without_it(push(kind, dead_letter_target=GONE)), "high", "those events are lost")
        for kind in ("sns", "eventbridge", "scheduler", "pipe")
    },
    "a schedule that is over": (
        without_it(push("scheduler", dead_letter_target=GONE, spent=True)),
        Dormant.SWITCHED_OFF,
    ),
    "the setting is unread": (without_it(push("sns", dead_letter_target=DENIED)), "unknown"),
    "another account's": (without_it(kinesis(on_failure="arn:aws:sqs:eu-west-1:222222222222:far")), "quiet"),
}


@pytest.mark.parametrize("name", CASES)
def test_dlq_missing_target(name):
    expect(check, *CASES[name])
