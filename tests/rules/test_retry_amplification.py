import pytest

from infrawise_py.checking import engine
from infrawise_py.providers.aws.provider import AWS
from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.providers.aws.rules.retry_amplification import check
from tests.build import (
    DENIED,
    account,
    consumer,
    expect,
    fn,
    function,
    kinesis,
    mapping,
    push,
    q,
    queue,
)

CASES = {
    "a layer of two is named": (
        consumer(
            function(references=(q("b"),)),
            queue(receives=50),
            queue("b", receives=2),
            function("next"),
            mapping("b", "next"),
        ),
        "verify",
        "50 (worker) × 2 (next)",
    ),
    "ten by ten": (
        consumer(
            function(references=(q("b"),)),
            queue(receives=10),
            queue("b", receives=10),
            function("next"),
            mapping("b", "next"),
        ),
        "verify",
        "= 100",
    ),
    "ten by nine": (
        consumer(
            function(references=(q("b"),)),
            queue(receives=10),
            queue("b", receives=9),
            function("next"),
            mapping("b", "next"),
        ),
        "quiet",
    ),
    "one layer": (consumer(queue(receives=1000)), "quiet"),
    "a sender's environment unread": (
        consumer(
            function(references=DENIED),
            queue(receives=10),
            queue("b", receives=10),
            function("next"),
            mapping("b", "next"),
        ),
        "unknown",
    ),
    "an unread environment cannot reach the threshold": (
        consumer(function(references=DENIED), queue("b"), function("next"), mapping("b", "next")),
        "quiet",
    ),
    "a stale target elsewhere": (consumer(push("eventbridge", fn("gone")), missing=[fn("gone")]), "quiet"),
    "an unread layer with none before it": (consumer(function(invoke_configs=DENIED), push("sns")), "quiet"),
    "an asynchronous call's own retries": (
        consumer(
            function(references=(q("b"),), invoke_configs=(InvokeConfig(None, 1), InvokeConfig("live", 0))),
            queue(receives=1),
            push("sns"),
            queue("b", receives=50),
            function("next"),
            mapping("b", "next"),
        ),
        "verify",
        "2 (worker) × 50 (next)",
    ),
    "a stream's retries count the first try": (
        consumer(
            function(references=(q("b"),)),
            kinesis(maximum_retry_attempts=9),
            queue("b", receives=10),
            function("next"),
            mapping("b", "next"),
        ),
        "verify",
        "= 100",
    ),
    "a stream that retries without limit counts once": (
        account(
            function(references=(q(),)),
            kinesis(maximum_retry_attempts=-1),
            queue(receives=500),
            mapping(to="b"),
            function("b"),
        ),
        "passed",
    ),
    "a function that is gone, before those that multiply": (
        account(
            mapping("a", "gone"),
            *(queue(name, receives=10) for name in "ab"),
            *(mapping(name, name) for name in "ab"),
            function("a", references=(q("b"),)),
            function("b"),
            missing=[fn("gone")],
        ),
        "verify",
        "100 runs",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_retry_amplification(name):
    expect(check, *CASES[name])


def test_an_unread_layer_blocks_only_what_it_feeds_and_is_named():
    sender = function(references=(q("b"),), invoke_configs=DENIED)
    result = engine.run(
        check,
        consumer(sender, push("sns"), queue("b"), function("next"), mapping("b", "next"), function("far")),
        AWS.completed,
    )
    assert {subject: gap.reason for subject, gap in result.unknown.items()} == {
        fn("next"): "worker feeds it, and it was denied"
    }
