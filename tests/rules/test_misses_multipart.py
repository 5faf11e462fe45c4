import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.misses_multipart import check
from tests.build import DENIED, account, expect, fn, notification, push

PUT = notification(uploads="put")
CASES = {
    "a bucket": (account(PUT), "verify", "uploads takes ObjectCreated:Put", "so worker never", "s3:ObjectCreated:*"),
    "a rule": (account(push("eventbridge", uploads="put")), "verify", "takes PutObject", "the rule's pattern"),
    "all uploads": (account(notification()), "passed"),
    "no uploads": (account(notification(uploads="none")), "quiet"),
    "a rule gives the rest": (account(PUT, push("eventbridge", uploads="multipart")), "passed"),
    "a bucket gives the rest": (account(push("eventbridge", uploads="put"), notification()), "passed"),
    "a rule on that bucket": (
        account(PUT, push("eventbridge", uploads="multipart", buckets=("a", "uploads"))),
        "passed",
    ),
    "a rule on another": (account(PUT, push("eventbridge", uploads="multipart", buckets=("photos",))), "verify"),
    "that rule is off": (account(PUT, push("eventbridge", uploads="multipart", active=False)), "verify"),
    "another target gets the rest": (account(PUT, push("eventbridge", fn("other"), uploads="multipart")), "verify"),
    "another bucket has the rest": (account(PUT, notification(bucket="photos")), "verify"),
    "it is off": (account(push("eventbridge", uploads="put", active=False)), Dormant.SWITCHED_OFF),
    "a service's rule": (account(push("eventbridge", uploads="put", managed=True)), "quiet"),
    "rules denied": (account(PUT, gaps=["rule_targets"]), "unknown"),
    "a pattern is unread": (account(PUT, push("eventbridge", uploads=DENIED)), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_misses_multipart(name):
    expect(check, *CASES[name])
