import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.failing_handler import check
from tests import canned
from tests.build import expect
from tests.weeks import (
    HOUR,
    WEEK,
    WHOLE_DAY,
    behind,
    failing_since,
    on_a_queue,
    queue_account,
    rule_account,
    steps,
)


def nightly(value):
    return lambda ago: value if ago % WHOLE_DAY == 600 else None


def rarely(errors, runs=2):
    """Has a few runs at each step, which have failed in the last hour as often as given."""
    return on_a_queue({"worker Invocations": runs, "worker Errors": lambda ago: errors(ago) if ago <= HOUR else 0})


CASES = {
    "every run": (
        on_a_queue(failing_since(120)),
        "high",
        "failed 2400 of 2400 runs (100%) since Dec 31 22:01 UTC. In the last hour it failed 1200 of 1200.",
    ),
    "half of the last hour": (on_a_queue(failing_since(30)), "high", "600 of 600"),
    "less than half of it": (on_a_queue(failing_since(25)), "medium", "500 of 500"),
    "a tenth": (on_a_queue(failing_since(300, 10)), "medium", "600 of 6000 runs (10%) since Dec 31 19:01"),
    "less than a tenth": (on_a_queue(failing_since(300, 9)), "passed"),
    "ten in an hour": (rarely(lambda ago: int(ago <= 50), runs=1), "high", "10 of 10"),
    "nine in an hour": (rarely(lambda ago: int(ago <= 45), runs=1), "passed"),
    "twenty in all": (on_a_queue(failing_since(5, 20)), "medium", "20 of 100"),
    "nineteen in all": (on_a_queue(failing_since(5, 19)), "passed"),
    "over this morning": (
        on_a_queue({"worker Errors": steps(0, (600, 100), (420, 0))}),
        "medium",
        "3600 of 12000 runs (30%) since Dec 31 14:01 UTC. The failures stopped at Dec 31 17:01 UTC.",
    ),
    "a blip this morning": (on_a_queue({"worker Errors": steps(0, (600, 100), (590, 0))}), "passed"),
    "over before the window": (on_a_queue({"worker Errors": steps(0, (WEEK, 100), (WHOLE_DAY, 0))}), "passed"),
    "after an earlier blip": (
        on_a_queue({"worker Errors": steps(1, (400, 100), (340, 1), (30, 100))}),
        "high",
        "600 of 600 runs (100%) since Dec 31 23:31",
    ),
    "getting worse": (on_a_queue({"worker Errors": steps(0, (90, 15), (40, 100))}), "high", "since Dec 31 22:31"),
    "for three days": (on_a_queue(failing_since(3 * WHOLE_DAY)), "high", "86400 of 86400", "since Dec 29 00:01"),
    "for as long as was measured": (on_a_queue({"worker Errors": 20}), "medium", "since before Dec 24 00:01"),
    "a nightly job": (
        behind(rule_account(), {"worker Invocations": nightly(3), "worker Errors": nightly(3)}),
        "medium",
        "24 of 24",
    ),
    "timeouts": (
        on_a_queue({**failing_since(40), "worker Duration": steps(500, (40, 10_000))}),
        "high",
        "these may be timeouts",
    ),
    "with dead letters": (
        on_a_queue({**failing_since(40), "dead ApproximateNumberOfMessagesVisible": steps(7, (20, 57))}),
        "high",
        "dead has grown by 50.",
    ),
    "idle": (on_a_queue({"worker Invocations": None}), Dormant.MOOT),
    "denied": (behind(queue_account(), GetMetricData=canned.DENIED), "unknown"),
}


@pytest.mark.parametrize("name", CASES)
def test_failing_handler(name):
    expect(check, *CASES[name])
