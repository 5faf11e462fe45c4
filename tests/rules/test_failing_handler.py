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
    every,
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


def scheduled(period, failing_for, tries=1, account=None):
    """Has a job that last ran half an hour ago, and has failed for so many of its turns."""

    def is_failing(ago):
        return ago < 30 + period * failing_for

    is_due = every(period, 30, 5)
    series = {
        "worker Invocations": lambda ago: (tries if is_failing(ago) else 1) if is_due(ago) else None,
        "worker Errors": lambda ago: tries * is_failing(ago) if is_due(ago) else None,
    }
    return behind(account or rule_account(), series)


def flapping(last, since=360):
    """Fails every run for ten minutes of each hour."""
    is_down = every(HOUR, last, 10)
    return on_a_queue({"worker Errors": lambda ago: 100 * (is_down(ago) and last - 10 < ago <= since)})


CASES = {
    "every run": (
        on_a_queue(failing_since(120)),
        "high",
        "failed 2400 of 2400 runs (100%) since Dec 31 22:01 UTC. In the last hour it failed 1200 of 1200.",
    ),
    "half of the last hour": (on_a_queue(failing_since(30)), "high", "600 of 600"),
    "for a quarter of an hour": (on_a_queue(failing_since(15)), "high", "300 of 300"),
    "for less": (on_a_queue(failing_since(10)), "medium", "200 of 200"),
    "less than half since then": (on_a_queue(failing_since(25, 49)), "medium", "245 of 500"),
    "a tenth": (on_a_queue(failing_since(300, 10)), "medium", "600 of 6000 runs (10%) since Dec 31 19:01"),
    "less than a tenth": (on_a_queue(failing_since(300, 9)), "passed"),
    "ten in an hour": (rarely(lambda ago: int(ago <= 50), runs=1), "high", "10 of 10"),
    "nine in an hour": (rarely(lambda ago: int(ago <= 45), runs=1), "passed"),
    "twenty in all": (on_a_queue(failing_since(5, 20)), "medium", "20 of 100"),
    "nineteen in all": (on_a_queue(failing_since(5, 19)), "passed"),
    "over this morning": (
        on_a_queue({"worker Errors": steps(0, (600, 100), (420, 0))}),
        "medium",
        "3600 of 3600 runs (100%) from Dec 31 14:01 UTC to Dec 31 17:01 UTC.",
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
    "an outage that good runs have diluted": (
        on_a_queue({"worker Errors": steps(1, (1200, 100), (1170, 1))}),
        "medium",
        "600 of 600 runs (100%) from Dec 31 04:01 UTC to Dec 31 04:31 UTC.",
    ),
    "and a few errors just now": (
        on_a_queue({"worker Errors": steps(0, (1200, 100), (1170, 0), (5, 12))}),
        "medium",
        "600 of 600",
    ),
    "flapping, in a lull": (flapping(45), "medium", "1200 of 6900 runs (17%) since Dec 31 18:16 UTC", "in 6 bouts"),
    "flapping, in a bout": (flapping(10), "medium", "1200 of 6200 runs (19%) since Dec 31 18:51 UTC"),
    "flapping that is over": (flapping(600, since=800), "medium", "800 of 3800", "to Dec 31 14:11 UTC"),
    "an hourly job, 18 times": (scheduled(HOUR, 18), "medium", "18 of 18 runs (100%) since Dec 31 06:31"),
    "three times": (scheduled(HOUR, 3), "medium", "3 of 3"),
    "twice": (scheduled(HOUR, 2), "passed"),
    "three nights running": (scheduled(WHOLE_DAY, 3), "medium", "3 of 3 runs (100%) since Dec 29 23:01"),
    "with its retries": (scheduled(WHOLE_DAY, 3, tries=3), "medium", "9 of 9"),
    "two nights": (scheduled(WHOLE_DAY, 2, tries=3), Dormant.MOOT),
    "one message that is tried five times": (scheduled(HOUR, 5, account=queue_account()), "passed"),
    "a steady third, with worse moments": (
        on_a_queue({"worker Errors": steps(0, (10 * HOUR, lambda ago: 55 if ago <= 20 else 35))}),
        "medium",
        "since Dec 31 14:01 UTC",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_failing_handler(name):
    expect(check, *CASES[name])
