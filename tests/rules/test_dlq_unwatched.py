import pytest

from infrawise_py.providers.aws.rules.dlq_unwatched import check
from tests.build import (
    account,
    alarm,
    consumer,
    dlq,
    expect,
    in_code,
    mapping,
    queue,
)

CASES = {
    "no action": (consumer(alarm(actions=())), "verify", "has no action"),
    "no action, in a composite": (consumer(alarm(actions=(), relayed=True)), "quiet"),
    "once for two": (account(queue(), dlq(), queue("b", dlq="c"), dlq("c")), "verify", "c and dead"),
    "the wrong metric": (consumer(alarm(metric="NumberOfMessagesSent")), "verify"),
    "an ARN as the name": (
        consumer(alarm(misnamed=True)),
        "verify",
        "meant for dead has an ARN or a URL",
        "queue's name as",
    ),
    "alarm": (consumer(), "quiet"),
    "polled": (account(queue(), dlq(), mapping("dead")), "quiet"),
    "alarms denied": (account(queue(), dlq(), gaps=["alarms"]), "unknown"),
    "in code": (in_code(queue(), dlq()), "verify"),
}


@pytest.mark.parametrize("name", CASES)
def test_dlq_unwatched(name):
    expect(check, *CASES[name])
