import pytest

from infrawise_py.providers.aws.rules.filter_never_matches import check
from tests.build import DENIED, arn, consumer, expect, function, mapping, notification, push, q, task

WRAPPED = push("sns", q())


def on_the_body(*senders, dead=(1, 1), state="Enabled", **fields):
    return consumer(mapping(filter_digest="a", payload_filters=dead, state=state), *senders, **fields)


CASES = {
    "the only one": (consumer(mapping(kind="dynamodb", dead_filters=(1, 1))), "high", "no record"),
    "one of two": (consumer(mapping(kind="dynamodb", dead_filters=(1, 2))), "medium", "1 of the 2"),
    "none": (consumer(mapping(kind="dynamodb", dead_filters=(0, 2))), "quiet"),
    "Kinesis": (consumer(mapping(kind="kinesis", dead_filters=(1, 1))), "quiet"),
    "unread": (consumer(mapping(kind="dynamodb", dead_filters=DENIED)), "unknown"),
    "all of two": (
        consumer(mapping(kind="dynamodb", dead_filters=(2, 2))),
        "high",
        "Every filter of worker on jobs applies",
    ),
    "two of three": (consumer(mapping(kind="dynamodb", dead_filters=(2, 3))), "medium", "jobs apply", "meant for that"),
    "one of three": (consumer(mapping(kind="dynamodb", dead_filters=(1, 3))), "medium", "jobs applies"),
    "one of one": (consumer(mapping(kind="dynamodb", dead_filters=(1, 1))), "high", "The filter of"),
    "a wildcard": (consumer(notification(dead_key_filters=("a * in its suffix",))), "high", "Take the * out"),
    "a space": (consumer(notification(dead_key_filters=("a space in its prefix",))), "high", "each space as +"),
    "a plain key filter": (consumer(notification()), "passed"),
    "an unread key filter": (consumer(notification(dead_key_filters=DENIED)), "unknown"),
    "behind the envelope": (on_the_body(WRAPPED), "medium", "Only news is known", "every message is deleted"),
    "two of three there": (on_the_body(WRAPPED, dead=(2, 3)), "medium", "jobs look in", "meant for that"),
    "on the envelope's own keys": (on_the_body(WRAPPED, dead=(0, 1)), "passed"),
    "that mapping is off": (on_the_body(WRAPPED, state="Disabled"), "quiet"),
    "raw delivery": (on_the_body(push("sns", q(), raw=True)), "passed"),
    "a raw topic too": (on_the_body(WRAPPED, push("sns", q(), arn("sns", "other"), raw=True)), "passed"),
    "a rule too": (on_the_body(WRAPPED, push("eventbridge", q())), "passed"),
    "a task too": (on_the_body(WRAPPED, task(target=q())), "passed"),
    "a function names the queue": (on_the_body(WRAPPED, function("api", references=(q(),))), "passed"),
    "no known sender": (on_the_body(), "passed"),
    "rules denied": (on_the_body(WRAPPED, gaps=["rule_targets"]), "unknown"),
    "raw delivery is unread": (on_the_body(push("sns", q(), raw=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_filter_never_matches(name):
    expect(check, *CASES[name])
