import pytest

from infrawise_py.model.verdicts import Dormant
from infrawise_py.providers.aws.rules.redelivery import check
from tests.build import expect
from tests.weeks import (
    FLOWING,
    failing_since,
    jobs_and_its_dlq,
    on_a_queue,
    rising,
    steps,
    week,
)


def given_back(ago, received=300, deleted=100):
    return {
        "jobs NumberOfMessagesReceived": steps(100, (ago, received)),
        "jobs NumberOfMessagesDeleted": steps(100, (ago, deleted)),
    }


def given_up(ago, each_step=20):
    """Has some of each step's 100 messages received three times, and then dead-lettered."""
    dead = steps(500, (ago, lambda at: 500 + rising(ago, each_step)(at)))
    return given_back(ago, 100 + 2 * each_step, 100 - each_step) | {"dead ApproximateNumberOfMessagesVisible": dead}


CASES = {
    "reported as failed": (
        on_a_queue(given_back(60, 400)),
        "medium",
        "4800 receives and only 1200 deletes since Dec 31 23:01 UTC, though worker is neither failing nor throttled",
        "batchItemFailures",
    ),
    "three to one": (on_a_queue(given_back(60, 301)), "medium"),
    "fewer": (on_a_queue(given_back(60, 299)), "passed"),
    "a hundred receives": (on_a_queue(given_back(50, 10, 0)), "medium", "100 receives"),
    "ninety": (on_a_queue(given_back(45, 10, 0)), "passed"),
    "a burst that is still in work": (on_a_queue(given_back(10, 5000, 0)), "passed"),
    "long jobs that are still in work": (on_a_queue(given_back(30, 500, 0), visibility=3600), "passed"),
    "errors explain it": (on_a_queue(given_back(60, 400) | failing_since(60)), Dormant.MASKED),
    "throttles explain it": (
        on_a_queue(given_back(60, 400) | {"worker Throttles": steps(0, (60, 30))}),
        Dormant.MASKED,
    ),
    "one throttle does not": (on_a_queue(given_back(60, 400) | {"worker Throttles": steps(0, (5, 1))}), "medium"),
    "nor do those of this morning": (
        on_a_queue(given_back(60, 400) | {"worker Throttles": steps(0, (600, 900), (500, 0))}),
        "medium",
    ),
    "with no reports": (on_a_queue(given_back(60, 400), mapping={"FunctionResponseTypes": []}), "medium", "may delete"),
    "by a worker": (week(FLOWING | given_back(60, 400), **jobs_and_its_dlq()).inventory, "medium", "its consumer"),
    "healthy": (on_a_queue(), "passed"),
    "none is deleted": (on_a_queue(given_back(60, 400, 0)), "medium", "4800 receives and no deletes"),
    "a fifth is dead-lettered": (
        on_a_queue(given_up(120), dead=980),
        "medium",
        "480 of 2400 messages in jobs went to dead since Dec 31 22:01 UTC, though worker is neither failing",
        "batchItemFailures",
    ),
    "a few are": (on_a_queue(given_up(120, 6), dead=644), "passed"),
    "by failing runs": (on_a_queue(given_up(120) | failing_since(120, 40), dead=980), Dormant.MASKED),
    "the DLQ holds only old ones": (
        on_a_queue(given_up(120) | {"dead ApproximateNumberOfMessagesVisible": steps(None, (60, 500))}, dead=500),
        "passed",
    ),
    "idle": (on_a_queue({"jobs NumberOfMessagesReceived": None}), Dormant.MOOT),
    "all go to the DLQ": (
        on_a_queue(given_up(120, 100) | given_back(120, 400, 0), dead=2900),
        "medium",
        "2400 messages went to dead.",
    ),
    "by a few of a busy function's runs": (
        on_a_queue(given_back(60, 400) | {"worker Invocations": 9000, "worker Errors": steps(0, (60, 40))}),
        "medium",
        "worker failed 480 runs in the last day, which may all be on this queue.",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_redelivery(name):
    expect(check, *CASES[name])


@pytest.mark.parametrize(("left", "expected"), [(19, "passed"), (20, "medium"), (21, "medium")])
def test_a_dlq_that_was_all_but_emptied_is_no_longer_reported(left, expected):
    expect(check, on_a_queue(given_up(120), dead=left), expected)


def test_what_a_dlq_held_at_its_first_point_is_not_counted():
    dead = steps(None, (65, 500), (60, lambda at: 500 + rising(60, 20)(at)))
    series = given_up(60) | {"dead ApproximateNumberOfMessagesVisible": dead}
    expect(
        check, on_a_queue(series, dead=740), "medium", "240 of 1200 messages in jobs went to dead since Dec 31 23:01"
    )
