import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.resources import InvokeConfig
from infrawise_py.providers.aws.rules.no_subscribers import check
from tests.build import DENIED, account, event_rule, expect, function, notification, push, task, topic

EMPTY = topic(subscribers=0)
FROM_A_RULE = push("eventbridge", EMPTY.arn)
CASES = {
    "a rule sends to it": (
        account(EMPTY, FROM_A_RULE),
        "verify",
        "What nightly sends to the topic news, which has no subscription, is discarded",
    ),
    "two send to it": (account(EMPTY, notification(EMPTY.arn), task(target=EMPTY.arn)), "verify", " send to the topic"),
    "failures go there": (
        account(EMPTY, function(invoke_configs=(InvokeConfig(on_failure=EMPTY.arn),)), push("s3")),
        "verify",
        "What worker sends",
    ),
    "unconfirmed": (account(topic(subscribers=0, unconfirmed=1), FROM_A_RULE), "verify", "Confirm a subscription"),
    "one may be pending": (
        account(topic(subscribers=0, unconfirmed=DENIED), FROM_A_RULE),
        "verify",
        "which has no confirmed subscription",
    ),
    "a subscriber": (account(topic(unconfirmed=1), FROM_A_RULE), "passed"),
    "nothing sends to it": (account(EMPTY), "quiet"),
    "only an environment names it": (account(EMPTY, function(references=(EMPTY.arn,))), "quiet"),
    "its sender is off": (account(EMPTY, push("eventbridge", EMPTY.arn, active=False)), "quiet"),
    "it is gone": (account(FROM_A_RULE, missing=[EMPTY.arn]), "quiet"),
    "it is elsewhere": (account(push("eventbridge", "arn:aws:sns:us-east-1:1:far")), "quiet"),
    "its sender may be off": (account(EMPTY, push("eventbridge", EMPTY.arn, active=DENIED)), "unknown"),
    "the count is unread": (account(topic(subscribers=DENIED), FROM_A_RULE), "unknown"),
    "a rule with no target": (account(event_rule(target_count=0)), "verify", "The rule nightly is enabled"),
    "a rule with one": (account(event_rule()), "passed"),
    "a disabled rule": (account(event_rule(target_count=0, active=False)), Dormant.SWITCHED_OFF),
    "a service's rule": (account(event_rule(target_count=0, managed=True)), "quiet"),
    "its targets are unread": (account(event_rule(target_count=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_no_subscribers(name):
    expect(check, *CASES[name])
