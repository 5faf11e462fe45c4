import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.delivery_failing import check
from tests import canned
from tests.build import arn, expect, q
from tests.weeks import (
    WHOLE_DAY,
    behind,
    rule_account,
    steps,
    topic_account,
)

FAILING = {"sale FailedInvocations": steps(None, (30, 10)), "sale Invocations": 20}
UNSENT = {"news NumberOfNotificationsFailed": steps(0, (30, 10)), "news NumberOfNotificationsDelivered": 5}
CASES = {
    "a rule": (
        behind(rule_account(), FAILING),
        "high",
        "gave up on 60 of 120 deliveries since Dec 31 23:31 UTC. They were lost, since no dead-letter queue took them.",
        "would keep the events",
    ),
    "with a DLQ": (behind(rule_account(q("dead")), FAILING), "medium", "took them", "in its attributes"),
    "with a DLQ that refuses": (
        behind(rule_account(q("dead")), FAILING | {"sale InvocationsFailedToBeSentToDlq": steps(None, (10, 10))}),
        "high",
        "[60 failed, 20 lost]",
    ),
    "with a DLQ on one target": (
        behind(rule_account(q("dead"), None), FAILING | {"sale InvocationsSentToDlq": steps(None, (30, 8))}),
        "high",
        "[60 failed, 12 lost]",
    ),
    "on a custom bus": (
        behind(
            rule_account(),
            {"shop sale FailedInvocations": steps(None, (5, 1))},
            ListRules={"Rules": [{"Name": "sale", "Arn": arn("events", "rule/shop/sale")}]},
        ),
        "high",
        "1 of 1 delivery",
    ),
    "a topic": (behind(topic_account(), UNSENT), "high", "60 of 90 deliveries"),
    "a topic that also sends mail": (behind(topic_account("email"), UNSENT), "quiet"),
    "explained by a policy": (behind(rule_account(), FAILING, GetPolicy=canned.GONE), Dormant.MASKED),
    "last week": (behind(rule_account(), {"sale FailedInvocations": steps(9, (WHOLE_DAY, None))}), "passed"),
}


@pytest.mark.parametrize("name", CASES)
def test_delivery_failing(name):
    expect(check, *CASES[name])
